package secret

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseEnvFile(t *testing.T) {
	for text, want := range map[string]string{
		"# note\nexport A = \"x y\" # note\nB='$A'\nC=${A}z": "map[A:x y B:$A C:x yz]",
		"A=\"1\r\n2\"\r\nB=${UNSET:-3}\r\n":                  "map[A:1\n2 B:3]",
		"A=$(date)\nB=`date`\nSET":                           "map[A:$(date) B:`date` SET:set]",
		"# caf\xe9\nA=1":                                     "map[A:1]",
		"A=1\n\nB=\"hunter2\nC=3\n":                          "the quote on line 3 is never closed",
		"# note\nA=1\nhunter2!\n":                            "line 3 is not of the form NAME=value",
		"A=1\nB=hunter2${A%/}\n":                             "the value on line 2 has a ${",
		"A=${UNSET:?hunter2}":                                "it requires the variable UNSET",
		"A=1\nB=hunter2\xe9":                                 "line 2 is not UTF-8",
		"A=1\rB=hunter2\r":                                   "line 1 has a carriage return",
		"A=\"\n# say \"hunter2!\"\n\"":                       `line 2 is not of the form NAME=value; if a " ends`,
		"=hunter2":                                           "a line has no name",
	} {
		variables, err := ParseEnvFile(text, func(name string) (string, bool) { return "set", name == "SET" })
		got := fmt.Sprint(variables)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestEnvFileWarnsOfAnUnsetVariable(t *testing.T) {
	for text, wantLine := range map[string]int{
		"# $hunter2\nA='$hunter2'\nPASSWORD=pa$hunter2": 3,
		"A=\"${hunter2}\"":                       1,
		"A=$B\nB=1":                              1,
		"A=1\nB=$A\nC=${D:-x}$$D\nD\nE=\"\\$D\"": 0,
	} {
		k := New()
		k.read = func(string) (string, error) { return text, nil }
		files, err := k.ReadEnvFiles(t.Context(), "/", []string{".env"}, func(string) (string, bool) { return "", false })
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(files.Warnings, "\n")
		isRight := got == ""
		if wantLine > 0 {
			isRight = strings.HasPrefix(got, fmt.Sprintf("line %d of the env_file .env", wantLine))
		}
		if !isRight || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %q, want a warning for line %d", text, got, wantLine)
		}
	}
}
