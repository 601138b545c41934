package data

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	text    = `{"type":"string"}`
	integer = `{"type":"integer"}`
	float   = `{"type":"number"}`
	boolean = `{"type":"boolean"}`
	command = `{"oneOf":[{"type":"string"},{"type":"array","items":{"type":"string"},"minItems":1}]}`
)

func TestTypingFollowsTheSchema(t *testing.T) {
	values := from(map[string]string{"N": "010", "D": "123", "B": "yes", "R": "${env:N} $${"})
	for _, c := range []struct{ schema, typed, want string }{
		{text, "no", `"no"`},
		{text, "010", `"010"`},
		{text, "1.10", `"1.10"`},
		{text, "true", `"true"`},
		{text, "", `""`},
		{integer, "010", `10`},
		{integer, "-0x1F", `-31`},
		{integer, "0o17", `15`},
		{integer, "+1_000", `1000`},
		{integer, "1e3", `1000`},
		{integer, "123456789012345678901234567890", `123456789012345678901234567890`},
		{float, "1.10", `1.1`},
		{float, ".5", `0.5`},
		{boolean, "Off", `false`},
		{boolean, "yes", `true`},
		{`{}`, `[5, -1.5, true, 010, 1.10, 1e3, no, True, "5", ~, 9007199254740993, -]`, `[5,-1.5,true,"010","1.10","1e3","no","True","5",null,9007199254740993,"-"]`},
		{`{"items":{"type":["string","integer"]}}`, "[5, 05, 1.5, true]", `[5,"05","1.5","true"]`},
		{`{"type":"array"}`, "", `[]`},
		{`{"type":"object"}`, "", `{}`},
		{`{"type":["integer","null"]}`, "", `null`},
		{`{"items":{"type":"string"}}`, "[null, ~, NULL]", `["null","~","NULL"]`},
		{`{"items":{"type":["string","null"]}}`, "[null, ~]", `[null,null]`},
		{command, "true", `"true"`},
		{command, "[sleep, 5]", `["sleep","5"]`},
		{`{"enum":["1","2"]}`, "1", `"1"`},
		{`{"allOf":[{"minimum":1},{"$ref":"#/$defs/int"}]}`, "07", `7`},
		{`{"$ref":"#/$defs/tree"}`, "{kid: {kid: {n: 5}}}", `{"kid":{"kid":{"n":"5"}}}`},
		{`{"patternProperties":{"^n":` + integer + `},"additionalProperties":` + text + `}`, "{n: 01, s: 1}", `{"n":1,"s":"1"}`},
		{`{"prefixItems":[` + boolean + `],"items":` + text + `}`, "[on, on]", `[true,"on"]`},
		{`{"anyOf":[{"required":["b"]},{"properties":{"a":` + text + `}}]}`, "{a: 5}", `{"a":"5"}`},
		{integer, `"${env:N}"`, `10`},
		{boolean, `${env:B}`, `true`},
		{`{}`, `${env:D}`, `"123"`},
		{text, `<${env:R}> $${env:N} ${HOME}`, `"<${env:N} $${> ${env:N} ${HOME}"`},
	} {
		s, v := schemaOfX(t, c.schema), parse(t, "x: "+c.typed)
		if problems := s.Check(v, Position{}); problems != nil {
			t.Errorf("%s as %s: %v", c.typed, c.schema, problems)
		}
		if got, err := s.Render(v, values); string(got) != `{"x":`+c.want+`}` {
			t.Errorf("%s as %s = %s, %v; want %s", c.typed, c.schema, got, err, c.want)
		}
	}
}

func TestCheckExplains(t *testing.T) {
	const plan = `{"items":{"properties":{"date":{"description":"The day."},"task":{}},"required":["date"],"additionalProperties":false}}`
	for _, c := range []struct{ schema, typed, want string }{
		{integer, "five", `f:1:4: x must be a whole number, not "five"; write it in digits, such as 5`},
		{integer, `"5"`, `f:1:4: x must be a whole number, not "5"; remove the quotes`},
		{integer, "1e999999999", `f:1:4: x must be a whole number, not "1e999999999"; write it in digits, such as 5`},
		{command, "{a: b}", `f:1:4: x must be text or a list, not a map; put it in quotes if it is meant as text`},
		{command, "[]", `f:1:4: x has 0 items; give it at least 1 item`},
		{command, "[a, [b]]", `f:1:8: x[1] must be text, not a list; put it in quotes if it is meant as text`},
		{`{"enum":["GET","POST"]}`, "psot", `f:1:4: x cannot be "psot"; did you mean "POST"?`},
		{`{"maximum":2.5}`, "3", `f:1:4: x is "3"; use 2.5 or less`},
		{`{"format":"email"}`, "me", `f:1:4: x is "me"; write a valid email`},
		{plan, "[{date: a}, {taks: b}]", `f:1:16: x[1] is missing the key "date"; add it (The day)` + "\n" +
			`f:1:17: unknown key "taks" in x[1]; did you mean "task"?`},
		{`{"properties":{"a":{"propertyNames":{"pattern":"^k"}},"b":{}}}`, "{a: {z: 1}, b: {k: 1}}", `f:1:9: the key "z" is not allowed in x.a; make it match ^k`},
		{`{"type":"object"}`, "${env:A}", `f:1:4: x must be a map, not the value of "${env:A}"; write it as key: value`},
		{`{"items":` + integer + `}`, `["${env:A}", b]`, `f:1:17: x[1] must be a whole number, not "b"; write it in digits, such as 5`},
		// Not validated until the run.
		{`{"enum":["a"]}`, "${env:A}", ""},
		{`{"anyOf":[` + integer + `,{"type":"array"}]}`, "${env:A}", ""},
		{`{"uniqueItems":true}`, `["${run:run}", "${run:run}"]`, ""},
		{`{"if":{"properties":{"a":{"const":"b"}}},"else":{"required":["c"]}}`, `{a: "${env:A}"}`, ""},
	} {
		var got []string
		for _, p := range schemaOfX(t, c.schema).Check(parse(t, "x: "+c.typed), Position{}) {
			got = append(got, p.Error())
		}
		if got := strings.Join(got, "\n"); got != c.want {
			t.Errorf("%s as %s:\n got %s\nwant %s", c.typed, c.schema, got, c.want)
		}
	}
}

func TestCheckOfNoDataPointsAtTheJob(t *testing.T) {
	problems := mustCompile(t, `{"required":["url"]}`).Check(nil, Position{"jobs.yaml", 3, 5})
	if len(problems) != 1 || problems[0].Error() != `jobs.yaml:3:5: data is missing the key "url"; add it` {
		t.Error(problems)
	}
}

func TestRenderErrorsNameTheReferenceAndNotItsValue(t *testing.T) {
	values := from(map[string]string{"S": "hunter2", "BAD": "hunter2\xff", "BIG": strings.Repeat("hunter2", 200_000)})
	for _, c := range []struct{ schema, name, want string }{
		{integer, "S", "must be a whole number"},
		{`{"enum":["hunter3"]}`, "S", "cannot be"},
		{`{"pattern":"^x"}`, "S", "match ^x"},
		{`{"format":"date"}`, "S", "valid date"},
		{text, "BAD", "not UTF-8"},
		{text, "BIG", "1 MiB"},
		{text, "UNSET", "not set"},
	} {
		ref := "${env:" + c.name + "}"
		_, err := schemaOfX(t, c.schema).Render(parse(t, "x: "+ref), values)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), ref) {
			t.Errorf("%s as %s: %.200v", ref, c.schema, err)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	other := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(other, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, schema := range []string{`{`, `{"type":"text"}`, `{"$ref":"file://` + other + `"}`, `{"allOf":[{"$ref":"#"}]}`} {
		if _, err := CompileSchema([]byte(schema)); err == nil {
			t.Errorf("%s compiled", schema)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	s := mustCompile(b, `{"properties":{"command":`+command+`,"env":{"additionalProperties":`+text+`}},"required":["command"]}`)
	v := parse(b, `{command: pg_dump app, env: {PGPASSWORD: "${env:P}"}}`)
	for b.Loop() {
		if problems := s.Check(v, Position{}); problems != nil {
			b.Fatal(problems)
		}
	}
}
