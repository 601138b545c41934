package exec_test

import (
	"encoding/json"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/exec"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// do runs a job from a config in dir. rest is the JSON of its other keys.
func do(t *testing.T, dir, fields, rest string) (stdout string, err error) {
	t.Helper()
	var job exec.Job
	if err := json.Unmarshal([]byte(fields), &job); err != nil {
		t.Fatal(err)
	}
	if rest != "" {
		if err := json.Unmarshal([]byte(rest), &job.Data); err != nil {
			t.Fatal(err)
		}
	}
	var out, errOut strings.Builder
	at := time.Date(2027, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600))
	err = job.Run(t.Context(), &sdk.Run{
		ID: "r1", Job: "g/j", Partition: "acme", Trigger: "every 2s", Attempt: 2, Dir: dir,
		ScheduledAt: at.Add(250 * time.Millisecond), PreviousAt: at, Stdout: &out, Stderr: &errOut,
	})
	return out.String(), err
}

// configDir has a script, bin/tool, and some files that cannot be run.
func configDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "bin"), 0o700)
	}
	for name, file := range map[string]struct {
		text string
		mode os.FileMode
	}{"bin/tool": {"#!/bin/sh\necho tool \"$@\"", 0o700}, "plain": {"", 0o600}, "headless": {"true", 0o700}} {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(file.text), file.mode)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCommands(t *testing.T) {
	dir := configDir(t)
	t.Setenv("HOME", dir+"/bin")
	for _, c := range []struct{ fields, rest, want string }{
		{`{"command": "echo a; echo b >&2"}`, "", "a"},
		{`{"command": ["echo", "$(id)", "a  b"]}`, "", "$(id) a  b"},
		{`{"command": "pwd"}`, "", dir},
		{`{"command": ["printenv", "PWD"], "dir": "bin"}`, "", dir + "/bin"},
		{`{"command": "pwd", "dir": "/"}`, "", "/"},
		{`{"command": "pwd", "dir": "~"}`, "", dir + "/bin"},
		{`{"command": "pwd", "dir": "~/bin", "env": {"HOME": "` + dir + `"}}`, "", dir + "/bin"},
		{`{"command": ["./tool", "x"], "dir": "bin"}`, "", "tool x"},
		{`{"command": ["tool"], "env": {"PATH": "bin"}}`, "", "tool"},
		{`{"command": "echo \"$A\"", "env": {"A": "$(id) \"'\n."}}`, "", "$(id) \"'\n."},
		{`{"command": "cat; echo end"}`, "", "end"},
		{`{"command": "cat", "stdin": "in\n"}`, "", "in"},
		{`{"command": "echo unread", "stdin": "` + strings.Repeat("x", 1<<20) + `"}`, "", "unread"},
		{`{"command": "x", "shell": "bin/tool"}`, "", "tool -ec x"},
		{`{"command": "false; echo on", "shell": ["sh", "-c"]}`, "", "on"},
		{`{"command": "echo $SIDEREAL_JOB,$SIDEREAL_PARTITION,$SIDEREAL_TRIGGER,$SIDEREAL_RUN,$SIDEREAL_ATTEMPT"}`, "", "g/j,acme,every 2s,r1,2"},
		{`{"command": "echo $SIDEREAL_SCHEDULED_AT $SIDEREAL_PREVIOUS_AT"}`, "", "2027-03-01T09:00:00.250Z 2027-03-01T09:00:00Z"},
		{
			`{"command": "env | grep ^SIDEREAL_DATA_ | LC_ALL=C sort"}`,
			`{"a-b": "x y", "Dir": 1.10, "list": [1,{"k":"v"}], "none": null, "on": true}`,
			"SIDEREAL_DATA_A_B=x y\nSIDEREAL_DATA_DIR=1.10\nSIDEREAL_DATA_LIST=[1,{\"k\":\"v\"}]\nSIDEREAL_DATA_NONE=\nSIDEREAL_DATA_ON=true",
		},
	} {
		if got, err := do(t, dir, c.fields, c.rest); err != nil || got != c.want+"\n" {
			t.Errorf("%.80s: got %q, %v; want %q", c.fields, got, err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	dir := configDir(t)
	for _, c := range []struct{ fields, rest, want string }{
		{`{"command": "exit 3"}`, "", "exit status 3"},
		{`{"command": "false; true"}`, "", "exit status 1"},
		{`{"command": "kill -KILL $$"}`, "", "killed by signal SIGKILL"},
		{`{"command": "no-such-program"}`, "", "exit status 127 (the shell's status for a command not found)"},
		{`{"command": ["no-such-program"]}`, "", `program "no-such-program" not found in PATH`},
		{`{"command": ["echo hello"]}`, "", "each argument is an item of its own"},
		{`{"command": ["./absent"]}`, "", `program "./absent" not found from ` + dir},
		{`{"command": ["./plain"]}`, "", "check that it is executable"},
		{`{"command": ["./headless"]}`, "", "needs a #! line"},
		{`{"command": "true", "dir": "absent"}`, "", "cannot run in " + dir + "/absent: there is no such folder"},
		{`{"command": "true", "dir": "~draft"}`, "", "cannot run in " + dir + "/~draft:"},
		{`{"command": ""}`, "", "the command is empty"},
		{`{"command": ["true"], "shell": "bash"}`, "", "runs with no shell"},
		{`{"command": "true\u0000"}`, "", "NUL byte"},
		{`{"command": "true", "env": {"A=B": ""}}`, "", `"A=B" cannot name a variable`},
		{`{"command": "true", "user": ""}`, "", "user is empty"},
		{`{"command": "true", "user": "no-such-user"}`, "", `no user "no-such-user"`},
		{`{"command": "true", "user": "0:no-such-group"}`, "", `no group "no-such-group"`},
		{`{"command": "true"}`, `{"a-b": 1, "A_b": 2}`, `"A_b" and "a-b" would both be SIDEREAL_DATA_A_B`},
		{`{"command": "true"}`, `{"größe": 1}`, `"größe" cannot name a variable`},
		{`{"command": "true"}`, `{"a": "\u0000"}`, "SIDEREAL_DATA_A would contain a NUL byte"},
		{`{"command": "true"}`, `{"a": "` + strings.Repeat("x", 128<<10) + `"}`, "SIDEREAL_DATA_A is too long"},
		{`{"command": "` + strings.Repeat("x", 3<<20) + `"}`, "", "an argument is too long"},
	} {
		if _, err := do(t, dir, c.fields, c.rest); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.fields, err, c.want)
		}
	}
}

func TestUser(t *testing.T) {
	got, err := do(t, "/", `{"command": "echo $(id -u) $(id -G) $USER $PWD", "dir": "~/tmp", "user": "54321:54322"}`, "")
	if os.Geteuid() != 0 {
		if err == nil || !strings.Contains(err.Error(), "runs as root") {
			t.Errorf("got %q, %v", got, err)
		}
	} else if got != "54321 54322 54321 /tmp\n" {
		t.Errorf("got %q, %v", got, err)
	}

	me, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil || me.Gid != strconv.Itoa(os.Getegid()) {
		return // There is no name to ask for.
	}
	if got, err := do(t, "/", `{"command": "echo $HOME", "user": "`+me.Username+`"}`, ""); got != me.HomeDir+"\n" {
		t.Errorf("as oneself, got %q, %v", got, err)
	}
}
