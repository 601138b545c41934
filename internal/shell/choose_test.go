package shell

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommand(t *testing.T) {
	both := System{ShHasPipefail: true, Bash: "/x/bash"}
	onlyBash := System{Bash: "/x/bash"}
	for _, c := range []struct {
		script string
		system System
		want   string
	}{
		{"a | b", both, "/bin/sh -o pipefail -ec a | b"},
		{". ./lib", both, "/bin/sh -o pipefail -ec . ./lib"},
		{"a | b", onlyBash, "/x/bash --posix"},
		{". ./lib", onlyBash, "/x/bash --posix"},
		{"a || b", onlyBash, "/bin/sh -ec a || b"},
		{". ./lib", System{}, "/bin/sh -ec . ./lib"},
	} {
		args, err := Command(c.script, func() (System, error) { return c.system, nil })
		if got := strings.Join(args, " "); err != nil || !strings.HasPrefix(got, c.want) {
			t.Errorf("%q on %+v: got %q, %v; want %q", c.script, c.system, got, err, c.want)
		}
	}
	if _, err := Command("a | b", func() (System, error) { return System{}, nil }); !errors.Is(err, ErrNoPipefail) {
		t.Errorf("with neither shell: got %v", err)
	}
	failing := func() (System, error) { return System{}, os.ErrPermission }
	if _, err := Command("a | b", failing); !errors.Is(err, os.ErrPermission) {
		t.Errorf("after a failed probe: got %v", err)
	}
	if _, err := Command("true", failing); err != nil {
		t.Errorf("a script with no pipeline needs no probe, but got %v", err)
	}
}

func writeScript(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

// The expected outputs are those of dash.
func TestBashKeepsTheMeaningOfAScript(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs bash")
	}
	home := t.TempDir()
	startup := filepath.Join(home, ".bashrc")
	writeScript(t, startup, "echo start-up file")
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CDPATH=/usr",
		"BASH_ENV=" + startup, "ENV=" + startup, "SSH_CLIENT=x",
		"SHELLOPTS=noexec", "BASHOPTS=nullglob", "BASH_FUNC_cat%%=() { echo function; }",
	}
	for script, want := range map[string]string{
		`echo 'a\tb' | cat`:                                     "a\tb\n",
		`echo -n 'a\tb' c | cat`:                                "a\tb c",
		`IFS=:; echo -n a b; echo -n; echo`:                     "a b\n",
		`set -u; echo; echo -n %s -n`:                           "\n%s -n",
		`echo {a,b} no-such-file*`:                              "{a,b} no-such-file*\n",
		`echo '\u0022 \\u0022 \\\x41 \E \101 \0101 \" &'`:       `\u0022 \u0022 \\x41 \E A A \" &` + "\n",
		`echo 'a\cb'; echo -e c`:                                "a-e c\n",
		`readonly IFS text=1 end=2 c=3; echo $text $end $c`:     "1 2 3\n",
		`readonly LC_ALL=C; echo '\x41' '' a`:                   `\x41  a` + "\n",
		`(set -x; echo a) 2>&1 | grep -c -e local -e case || :`: "0\n",
		`cd bin`:                          "/usr/bin\n",
		`echo $#; env | sed -n /^POSIX/p`: "0\n",
		"# comment\necho a":               "a\n",
	} {
		args := bashCommand(bash, script)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = home
		cmd.Env = env
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", script, got, err, want)
		}
	}
}

func TestProbe(t *testing.T) {
	dir := t.TempDir()
	sh, bash, calls := filepath.Join(dir, "sh"), filepath.Join(dir, "bash"), filepath.Join(dir, "calls")
	p := prober{sh: sh, bashPaths: []string{bash}}
	expect := func(want System) {
		t.Helper()
		if got, err := p.probe(); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}

	writeScript(t, sh, "kill -KILL $$")
	if _, err := p.probe(); err == nil {
		t.Error("a shell that was killed counted as an answer")
	}
	writeScript(t, sh, "echo call >> '"+calls+"'; exit 2")
	expect(System{})
	writeScript(t, bash, "")
	expect(System{Bash: bash})
	if got, _ := os.ReadFile(calls); string(got) != "call\n" {
		t.Errorf("the shell must be started once, but its log is %q", got)
	}

	writeScript(t, sh, `test "$1 $2" = "-o pipefail"`)
	p = prober{sh: sh}
	expect(System{ShHasPipefail: true})
}
