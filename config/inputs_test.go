package config

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
)

const typedJobs = `api: {plugins: [http]}
jobs:
  - name: bill
    plugin: http
    partition_by: customer
    inputs:
      customer: {type: integer, minimum: 1, required: true}
      plan: {type: string, enum: [free, 007], default: free}
      order:
        type: object
        required: [lines]
        additionalProperties: false
        properties:
          lines: {type: array, items: {$ref: "#/$defs/count"}}
        $defs: {count: {type: integer}}
      day: {type: [string, null], format: date}
      anything: {}
    data:
      url: https://example.com/customers/${input:customer}
      json: {id: "${input:customer}", order: "${input:order}", plan: "${input:plan}", text: "#${input:customer} ${input:order}"}
  - {name: text, plugin: http, inputs: [name], data: {url: "${env:BASE}/users/${input:name}/x"}}
`

func typedJob(t testing.TB, key string) (*Config, *Job) {
	cfg, err := parseText(typedJobs)
	must(t, err)
	return cfg, cfg.Job(key)
}

func valuesOf(t testing.TB, object string) (values input.Values) {
	must(t, json.Unmarshal([]byte(object), &values))
	return values
}

func expectError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%.100s: got %v, want %q", what, err, want)
	}
}

func TestInputsAreCheckedAgainstTheirSchemas(t *testing.T) {
	_, job := typedJob(t, "bill")
	for object, want := range map[string]string{
		`{"customer": 123456789012345678901234567890, "plan": "007", "day": null, "anything": [1]}`: "",
		`{}`:                                             `the job "bill" requires the input customer; give it a value`,
		`{"customer": "42"}`:                             `the input customer must be a whole number, not "42"; remove the quotes`,
		`{"customer": 0}`:                                `the input customer is "0"; use 1 or more`,
		`{"customer": 1e999999999}`:                      "with an exponent of more than 3 digits",
		`{"customer": "\u000042"}`:                       "contains a NUL byte",
		`{"customer": 1, "plan": "fre"}`:                 `the input plan cannot be "fre"; did you mean "free"?`,
		`{"customer": 1, "day": "soon"}`:                 "write a valid date",
		`{"customer": 1, "order": "x"}`:                  `the input order must be a map, not "x"; write it as JSON`,
		`{"customer": 1, "order": {"lines": [1, true]}}`: `the input order.lines[1] must be a whole number`,
		`{"customer": 1, "order": {"line": []}}`:         `unknown key "line" in the input order; did you mean "lines"?`,
		`{"customer": 1, "anything": ["\u0000"]}`:        "contains a NUL character",
		`{"customer": 1, "anything": ` + strings.Repeat("[", 65) + strings.Repeat("]", 65) + `}`: "nested more than 64 levels",
	} {
		expectError(t, object, job.CheckInputs(valuesOf(t, object)), want)
	}
	_, job = typedJob(t, "text")
	for object, want := range map[string]string{
		`{"name": "a/b..c"}`: "",
		`{"name": 42}`:       "the input name must be text, not 42",
		`{}`:                 "requires the input name",
		`{"name": ""}`:       "is empty",
		`{"name": "."}`:      "would lead to another path",
		`{"name": ".."}`:     "would lead to another path",
		`{"name": "a/../b"}`: "would lead to another path",
		`{"name": "..\\b"}`:  "would lead to another path",
	} {
		expectError(t, object, job.CheckInputs(valuesOf(t, object)), want)
	}
}

func TestInputsAreConvertedToTheirTypes(t *testing.T) {
	_, job := typedJob(t, "bill")
	want := `{"anything":7,"customer":42,"day":null,"order":{"lines":[1000]},"plan":"007"}`
	fromText := job.InputSchemas.FromText(map[string]string{"customer": "42", "plan": "007", "order": `{"lines": [1000]}`, "day": "null", "anything": "7"})
	if got, _ := json.Marshal(fromText); string(got) != want {
		t.Errorf("from text: got %s, want %s", got, want)
	}
	converted, err := job.ConvertInputs(valuesOf(t, `{"customer": "42", "plan": "007", "order": {"lines": [1e3]}, "day": null, "anything": 7}`))
	if got, _ := json.Marshal(converted); err != nil || string(got) != want {
		t.Errorf("stored: got %s (%v), want %s", got, err, want)
	}
	_, err = job.ConvertInputs(map[string]string{"customer": "acme"})
	expectError(t, "text for a number", err, "must be a whole number")

	_, text := typedJob(t, "text")
	converted, err = text.ConvertInputs(valuesOf(t, `{"name": 42}`))
	if err != nil || converted["name"] != "42" {
		t.Errorf("a number for text: got %q (%v)", converted, err)
	}
}

func TestEqualNumbersNameOnePartition(t *testing.T) {
	_, job := typedJob(t, "bill")
	for _, number := range []string{"42", "42.0", "4.2e1"} {
		if got := job.PartitionOf(valuesOf(t, `{"customer": `+number+`}`)); got != "42" {
			t.Errorf("%s names the partition %q", number, got)
		}
	}
	if got := job.PartitionValue("42"); got != valuesOf(t, `{"n": 42}`)["n"] {
		t.Errorf("the partition 42 has the value %q", got)
	}
}

func renderWith(job *Job, base string, inputs input.Values) (string, error) {
	inputs = job.WithDefaultInputs(inputs)
	rendered, err := new(data.Schema).RenderWithURL(job.Data, job.URLKey(), func(ref data.Ref) (string, error) {
		if ref.Kind == data.RefEnv {
			return base, nil
		}
		if value, given := inputs[ref.Name]; given {
			return value, nil
		}
		return "", data.ErrNoValue
	})
	return string(rendered), err
}

func TestWholeInputKeepsItsType(t *testing.T) {
	_, job := typedJob(t, "bill")
	for object, want := range map[string]string{
		`{"customer": 9007199254740993}`:          `{"id":9007199254740993,"order":null,"plan":"free","text":"#9007199254740993 "}`,
		`{"customer": 1, "order": {"lines": []}}`: `{"id":1,"order":{"lines":[]},"plan":"free","text":"#1 {\"lines\":[]}"}`,
	} {
		if got, err := renderWith(job, "", valuesOf(t, object)); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %s (%v), want %s", object, got, err, want)
		}
	}
}

func TestInputInURLIsOneSegment(t *testing.T) {
	_, job := typedJob(t, "text")
	got, err := renderWith(job, "https://example.com", input.Values{"name": `a/b?c#d@e:%2e; é\${env:X}`})
	if want := `{"url":"https://example.com/users/a%2Fb%3Fc%23d%40e%3A%252e%3B%20%C3%A9%5C%24%7Benv%3AX%7D/x"}`; err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	// The environment's value is known only now, and decides where the input is.
	for base, want := range map[string]string{"": "another server", "https://": "another server", "https://example.com/?key=1": "not in the path"} {
		_, err := renderWith(job, base, input.Values{"name": "a"})
		expectError(t, base, err, want)
	}
	_, err = renderWith(job, "https://example.com", input.Values{"name": ".."})
	expectError(t, "..", err, "another path")
}

func TestSchemaChangesReachTheDigests(t *testing.T) {
	cfg, job := typedJob(t, "bill")
	for edit, wantChange := range map[[2]string]bool{
		{"minimum: 1", "minimum: 2"}:                                 true,
		{", required: true", ""}:                                     true,
		{"default: free", "default: 007"}:                            true,
		{"type: integer, minimum: 1", `minimum: 1, type: "integer"`}: false,
	} {
		next, err := parseText(strings.Replace(typedJobs, edit[0], edit[1], 1))
		must(t, err)
		edited := next.Job("bill")
		if (edited.Digest != job.Digest) != wantChange || (next.RowsDigest(edited) != cfg.RowsDigest(job)) != wantChange {
			t.Errorf("%q: want a change of both digests: %t", edit, wantChange)
		}
	}
}

func TestAddedJobsAndTriggersHaveTypedInputs(t *testing.T) {
	cfg, inFile := typedJob(t, "bill")
	var spec JobSpec
	must(t, json.Unmarshal([]byte(`{"name": "added", "plugin": "http", "inputs": `+inFile.InputSchemas.JSON()+`}`), &spec))
	job, err := cfg.CompileJob(&spec)
	must(t, err)
	if got, want := job.InputSchemas.JSON(), inFile.InputSchemas.JSON(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for object, want := range map[string]string{`{"customer": 1}`: "", `{"customer": "x"}`: "whole number", `{}`: "requires the input customer"} {
		_, err := cfg.CompileTrigger(job, &TriggerSpec{Name: "a", Every: "1h", Inputs: valuesOf(t, object)})
		expectError(t, object, err, want)
	}
}

func BenchmarkCheckInputs(b *testing.B) {
	_, job := typedJob(b, "bill")
	values := valuesOf(b, `{"customer": 42, "plan": "free"}`)
	for b.Loop() {
		must(b, job.CheckInputs(values))
	}
}
