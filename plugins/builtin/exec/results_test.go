package exec_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestResultFile(t *testing.T) {
	for _, c := range []struct{ script, results, failure string }{
		{script: `true`, results: "map[] false"},
		{script: `: > "$R"`, results: "map[] false"},
		{script: `echo a=1 >> "$R"; echo 'b= x=y ' >> "$R"; printf c= >> "$R"`, results: `map["a":"1" "b":" x=y " "c":""] false`},
		{script: `printf 'a=1\na=2\n' > "$R.new"; mv "$R.new" "$R"`, results: `map["a":"2"] false`},
		{script: `printf '\357\273\277a=1\r\n\r\n \nskip=true\r\n' > "$R"`, results: `map["a":"1"] true`},
		{script: `printf 'skip=true\nskip=false\n' > "$R"`, results: "map[] false"},
		{script: `printf 'a=%65535s\na=%65535s\na=1' > "$R"`, results: `map["a":"1"] false`},
		{script: `printf 'a=1\nskip=true\n' > "$R"; exit 3`, failure: "exit status 3"},
		{script: `echo skip=true > "$R"; echo 42 > "$F"`, failure: "invalid SIDEREAL_STATE_FILE"},
		{script: `printf 'skip=true\n\nb\n' > "$R"`, failure: "invalid SIDEREAL_RESULT_FILE: line 3: it has no ="},
		{script: `echo 'a = 1' > "$R"`, failure: "line 1: a result's name must"},
		{script: `echo =1 > "$R"`, failure: "line 1: a result's name must"},
		{script: `echo skip=yes > "$R"`, failure: "skip must be true or false"},
		{script: `printf 'a=\377' > "$R"`, failure: "not UTF-8"},
		{script: `printf '\377\376a\000=\0001\000' > "$R"`, failure: "write the file as UTF-8"},
		{script: `printf 'a=%65535s\nb=' > "$R"`, failure: "line 2: the results are over the limit of 64 KiB"},
		{script: `dd if=/dev/null of="$R" bs=1 seek=9999999999`, failure: "limit of 64 KiB"},
		{script: `mkfifo "$R"`, failure: "not a regular file"},
	} {
		got := withState(t, "", "", `R=$SIDEREAL_RESULT_FILE; `+c.script)
		results := fmt.Sprintf("%q %t", got.Results, got.Skipped)
		if c.failure == "" && (got.Err != nil || results != c.results) {
			t.Errorf("%s: got %.80s, %v; want %s", c.script, results, got.Err, c.results)
		}
		if c.failure != "" && (!strings.Contains(fmt.Sprint(got.Err), c.failure) || results != "map[] false") {
			t.Errorf("%s: got %.80s, %v; want the error %q", c.script, results, got.Err, c.failure)
		}
	}
}
