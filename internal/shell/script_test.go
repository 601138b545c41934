package shell

import (
	"fmt"
	"strings"
	"testing"
)

func TestPipelines(t *testing.T) {
	for want, scripts := range map[PipelineUse][]string{
		NoPipeline: {
			`true`, `a || b`, `grep 'a|b' "c|d" \| # e | f`, `case $x in a|b) c;; esac`, `echo $((1 | 2))`, `a >| b`,
			"cat <<E\na | b\nE", "cat <<'E'\n$(a | b)\nE", `sh -c 'a | b'`, `trap "rm $tmp" EXIT`, `eval 'a b'`,
			`find . -name source`, `if a || b`,
		},
		PossiblePipeline: {`. ./lib`, `source lib`, `command . ./lib`, `a && . "$lib"`, `eval "$x"`, `eval "$(a)"`, `trap '. ./lib' EXIT`, ". ./lib\nif"},
		HasPipeline: {
			`a|b`, `a |& b`, "a |\n b", `x=$(a | b)`, "x=`a | b`", `echo "${x:-$(a | b)}"`, `f() { a | b; }`, `(a | b)`,
			`if a | b; then c; fi`, "cat <<E\n$(a | b)\nE", `a <(b | c)`, `eval 'a | b'`, `eval a \| b`, `eval "$a | b"`,
			`trap 'a | b' EXIT`, `alias x='a | b'`, `. ./lib; a | b`, `((a) | b)`, "a | b\nif",
			"a | b" + strings.Repeat(" ", maxLength),
		},
	} {
		for _, script := range scripts {
			if got := Pipelines(script); got != want {
				t.Errorf("Pipelines(%.60q) = %d, want %d", script, got, want)
			}
		}
	}
}

func TestUncheckedAndLists(t *testing.T) {
	for script, want := range map[string]string{
		"a && b\nc":                         "1:a",
		"x\na 1 &&\n b && c; d":             "2:a 1 &&\n b",
		"a | b && c; d":                     "1:a | b",
		"a || b && c; d":                    "1:a || b",
		"if t; then a && b; fi; c":          "1:a",
		"if t; then x; else a && b; fi; c":  "1:a",
		"case $x in y) a && b;; esac; c":    "1:a",
		"{ a && b; } >log; c":               "1:a",
		"for x in 1 2; do a && b; done":     "1:a",
		"x | while t; do a && b; done":      "1:a",
		"f() { a && b; c; }":                "1:a",
		"(a && b; c)":                       "1:a",
		"x=$(a && b; c)":                    "1:a",
		"[ -e x ] && { a && b; c; }":        "1:a",
		"a && b; echo $?":                   "1:a",
		"set +e; a && b; set -e; c && d; e": "1:c",

		"a && b":                               "",
		"a; b && c # comment":                  "",
		"a && b || exit; c":                    "",
		"a && b & c":                           "",
		"(a && b); c":                          "",
		"x=$(a && b); c":                       "",
		"f() { a && b; }; f; c":                "",
		"if a && b; then c; fi; d":             "",
		"if t; then a && b; fi":                "",
		"a && b; status=$?; c":                 "",
		"a && b; if [ $? = 0 ]; then c; fi":    "",
		"a && b; exit":                         "",
		"[ -e x ] && a && b; c":                "",
		"test -e x && a; [[ $x ]] && b; c":     "",
		"((x)) && a; ! b && c; d":              "",
		"a | grep -q x && b; c":                "",
		"command -v a >/dev/null && a; b":      "",
		"echo 'a && b'; cat <<E\nc && d\nE\ne": "",
	} {
		var got []string
		for _, list := range Parse(script).UncheckedAndLists(Options{Errexit: true}) {
			got = append(got, fmt.Sprintf("%d:%s", list.Line, list.Left))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestDeepNestingDoesNotOverflowTheStack(t *testing.T) {
	if Parse(strings.Repeat("(", 1<<20)).Err() == nil {
		t.Error("unclosed parentheses were accepted")
	}
	if got := Pipelines(strings.Repeat("eval ", 1000) + "'a | b'"); got != HasPipeline {
		t.Errorf("got %d", got)
	}
}

func FuzzScript(f *testing.F) {
	f.Add("a && b\neval \"`c | d`\" <<E\n${X:-$((Y))}\nE")
	f.Add("x=`a \\\\ && b; c`; sh -ec 'a | grep -q b'")
	f.Fuzz(func(t *testing.T, text string) {
		script := Parse(text)
		if script.Pipelines() == HasPipeline && Pipelines(text) != HasPipeline {
			t.Error("the shortcut missed a pipeline")
		}
		script.UncheckedAndLists(Options{Errexit: true})
		script.Variables()
		script.FindUnquoted("“")
		script.SetsPipefail()
		script.PipesToQuietGrep()
	})
}
