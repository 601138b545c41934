package data

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestMerge(t *testing.T) {
	render := func(v *Value) string {
		out, err := mustCompile(t, "").Render(v, nil)
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	for _, c := range []struct{ base, over, want string }{
		{"", "", `{}`},
		{"a: 1", "", `{"a":1}`},
		{"", "a: 1", `{"a":1}`},
		{"a: {b: 1, c: 2}", "{a: {c: 3, d: 4}, e: 5}", `{"a":{"b":1,"c":3,"d":4},"e":5}`},
		{"a: [1, 2]", "a: [3]", `{"a":[3]}`},
		{"a: {b: 1}", "a: 2", `{"a":2}`},
		{"a: {b: 1}", "a: {}", `{"a":{"b":1}}`},
	} {
		base := parse(t, c.base)
		before := render(base)
		if got := render(Merge(base, parse(t, c.over))); got != c.want {
			t.Errorf("%q under %q = %s, want %s", c.base, c.over, got, c.want)
		}
		if render(base) != before {
			t.Errorf("merging changed %q", c.base)
		}
	}
	base := parse(t, "a: {b: 1}")
	if Merge(base, parse(t, "c: 2")).Get("a") != base.Get("a") || base.Get("z").Get("z") != nil {
		t.Error("an untouched subtree is not shared, or a missing key is not nil")
	}
}

func TestNearest(t *testing.T) {
	options := []string{"command", "cron", "at", "env", "reports", "timeout", "times"}
	for word, want := range map[string]string{
		"comand": "command", "reprots": "reports", "CRON": "cron", "corn": "cron", "timout": "timeout",
		"time": "times", "banana": "", "x": "", "": "", strings.Repeat("a", 1<<20): "",
	} {
		if got, ok := Nearest(word, options); got != want || ok != (want != "") {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
}

func TestRefs(t *testing.T) {
	for text, want := range map[string]string{
		"a ${env:A} ${file:/x y/z} ${run:job}": "[${env:A} ${file:/x y/z} ${run:job}]",
		"${env:A:-}${env:B:-http://x:-y}":      "[${env:A:-} ${env:B:-http://x:-y}]",
		"${input:a} ${event:error}":            "[${input:a} ${event:error}]",
		"${file:2027/key}":                     "[${file:2027/key}]",
		"${HOME:-${env:A}}":                    "[${env:A}]",
		"$${env:A} $${evn:":                    "[]",
		"${NAME} ${NAME:-x} ${NAME:0:3} ${":    "[]",
		"${file:-x} ${env:=x} ${run:?} ${env:+x} ${file:1} ${file:0:3} ${file: -3} ${file:$i} ${file::2} ${file:i:1}": "[]",
		"${file%.txt} ${line:start} ${ENV:-dev} ${input:-x}":                                                          "[]",
	} {
		if refs, err := Refs(text); err != nil || fmt.Sprint(refs) != want {
			t.Errorf("Refs(%q) = %v, %v; want %s", text, refs, err, want)
		}
	}
	for text, want := range map[string]string{
		"${env:A":            "not closed",
		"${evn:A}":           `did you mean "env"?`,
		"${ENV:A}":           `did you mean "env"?`,
		"${run:jbo}":         `did you mean "job"?`,
		"${input:a-b}":       "not a valid input name",
		"${event:summry}":    `did you mean "summary"?`,
		"${inputs:a}":        `did you mean "input"?`,
		"${env:}":            "not a valid variable name",
		"${env: A}":          "not a valid variable name",
		"${file:}":           "not a path",
		"${file:a:-b}":       "cannot have a default",
		"${env:A:-${env:B}}": "cannot be nested",
		"${file:${HOME}/a}":  "cannot be nested",
	} {
		_, err := Refs(text)
		if p, ok := errors.AsType[Problem](err); !ok || p.Remedy == "" || !strings.Contains(p.Error(), want) {
			t.Errorf("Refs(%q): %v, want a Problem with %q", text, err, want)
		}
	}
}
