package exec_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/exec"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

// withState runs a script that has the state file's path in $F, and checks that nothing is left there.
func withState(t *testing.T, user, state, script string) sdktest.Result {
	t.Helper()
	job := &exec.Job{Dir: "/", Command: command.Words{Text: `F=$SIDEREAL_STATE_FILE; echo "$F"; ` + script}}
	if user != "" {
		job.User = &user
	}
	got := sdktest.Run(t.Context(), job, sdktest.Given{State: state})
	var path string
	path, got.Stdout, _ = strings.Cut(got.Stdout, "\n")
	if _, err := os.Lstat(filepath.Dir(path)); err == nil {
		t.Errorf("%s: the folder of %q is still there (%v)", script, path, got.Err)
	}
	return got
}

func TestStateFile(t *testing.T) {
	const old = `{"n":1}`
	for _, c := range []struct{ before, script, after, failure string }{
		{"", `test "$(cat "$F")" = {}`, "{}", ""},
		{old, `test "$(cat "$F")" = '{"n":1}'`, old, ""},
		{old, `ls -ld "${F%/*}" | grep -q ^drwx------; ls -l "$F" | grep -q ^-rw-------`, old, ""},
		{old, `echo '{ "n": 2 }' > "$F"`, `{"n":2}`, ""},
		{old, `sed s/1/2/ "$F" > "$F.new"; touch "$F.litter"; mv "$F.new" "$F"`, `{"n":2}`, ""},
		{old, `printf '{%2000000s}' > "$F"`, "{}", ""},
		{old, `echo {} > "$F"; exit 1`, old, "exit status 1"},
		{old, `echo 42 > "$F"`, old, "SIDEREAL_STATE_FILE: save the job's state: it is not a JSON object"},
		{old, `echo {} >> "$F"`, old, "it is not JSON"},
		{old, `printf '{"a":"\377"}' > "$F"`, old, "not UTF-8"},
		{old, `: > "$F"`, old, "it is empty"},
		{old, `printf '{"a":"%1048576s"}' > "$F"`, old, "limit of 1 MiB"},
		{old, `dd if=/dev/null of="$F" bs=1 seek=9999999999`, old, "limit of 1 MiB"},
		{old, `rm "$F"; mkfifo "$F"`, old, "not a regular file"},
		{old, `rm "$F"`, old, "it is gone"},
		{"", `rm "$F"`, "{}", ""},
	} {
		got := withState(t, "", c.before, c.script)
		if got.State != c.after || (got.Err == nil) != (c.failure == "") || got.Err != nil && !strings.Contains(got.Err.Error(), c.failure) {
			t.Errorf("%s: got %.80s, %v; want %s, %q", c.script, got.State, got.Err, c.after, c.failure)
		}
	}
}

func TestStateFileOfAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	const user = "54321:54322"
	if got := withState(t, user, `{"n":1}`, `sed s/1/2/ "$F" > "$F.new"; mv "$F.new" "$F"`); got.State != `{"n":2}` {
		t.Errorf("got %+v", got)
	}
	ours := filepath.Join(t.TempDir(), "ours.json")
	if err := os.WriteFile(ours, []byte(`{"n":3}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := withState(t, user, "", `ln -sf '`+ours+`' "$F"`); got.Err == nil || !strings.Contains(got.Err.Error(), "does not belong") {
		t.Errorf("with a link to a file that the user cannot read, got %+v", got)
	}
}

func TestRunVariables(t *testing.T) {
	const text = "\"it's\" $(id) ${file:/x}\n."
	full := sdk.Run{
		Inputs: map[string]string{"user-id": text, "none": ""}, Recovering: true, LastSuccessAt: time.Unix(60, 0),
		WatchFile: "/in/\xff" + text, Event: json.RawMessage(`{"event":"job.failing"}`), TraceParent: "00-ab-cd-01",
	}
	for _, c := range []struct {
		run        sdk.Run
		name, want string
	}{
		{full, "SIDEREAL_INPUT_USER_ID", text},
		{full, "SIDEREAL_INPUT_NONE", ""},
		{full, "SIDEREAL_RECOVERING", "true"},
		{full, "SIDEREAL_LAST_SUCCESS_AT", "1970-01-01T00:01:00Z"},
		{full, "SIDEREAL_WATCH_FILE", "/in/\xff" + text},
		{full, "SIDEREAL_EVENT", `{"event":"job.failing"}`},
		{full, "TRACEPARENT", "00-ab-cd-01"},
		{sdk.Run{}, "SIDEREAL_RECOVERING", "false"},
		{sdk.Run{}, "SIDEREAL_LAST_SUCCESS_AT", ""},
	} {
		job := &exec.Job{Command: command.Words{List: []string{"printenv", c.name}}}
		if got := sdktest.Run(t.Context(), job, sdktest.Given{Run: c.run}); got.Stdout != c.want+"\n" {
			t.Errorf("%s is %q (%v), want %q", c.name, got.Stdout, got.Err, c.want)
		}
	}
}

func TestValuesThatNoVariableCarries(t *testing.T) {
	for want, run := range map[string]sdk.Run{
		"SIDEREAL_INPUT_A would contain a NUL byte": {Inputs: map[string]string{"a": "\x00"}},
		"SIDEREAL_INPUT_A is too long":              {Inputs: map[string]string{"a": strings.Repeat("x", 128<<10)}},
		"SIDEREAL_EVENT is too long":                {Event: []byte(strings.Repeat("1", 128<<10))},
		`the inputs "A" and "a" would both be`:      {Inputs: map[string]string{"a": "", "A": ""}},
	} {
		got := sdktest.Run(t.Context(), new(exec.Job), sdktest.Given{Data: `{"command": "true"}`, Run: run})
		if got.Err == nil || !strings.Contains(got.Err.Error(), want) {
			t.Errorf("got %v, want %q", got.Err, want)
		}
	}
}
