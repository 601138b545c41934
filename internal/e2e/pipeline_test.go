//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestFailureInAPipelineFailsTheRun(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - {name: plain, at: now, command: "nosuchdump app | cat > app.sql"}
  - {name: middle, at: now, command: "true | sh -c 'exit 3' | cat; touch continued"}
  - {name: substitution, at: now, command: "x=$(false | cat)"}
  - {name: function, at: now, command: "f() { false | cat; }; f"}
  - {name: eval, at: now, command: 'eval "$SCRIPT"', env: {SCRIPT: false | cat}}
  - {name: sourced, at: now, command: ". ./library"}
  - {name: unparsable, at: now, command: "false | cat\ntouch continued\nif"}
  - {name: own-path, at: now, command: "false | true", env: {PATH: /nowhere}}
  - {name: trigger, plugin: exec, triggers: [{at: now, data: {command: false | cat}}]}
  - {name: sigpipe, at: now, command: "yes | head -n 1"}
  - {name: good, at: now, command: "echo -n 'a\\tb' | cat > good"}
  - {name: own-shell, at: now, command: "false | cat", shell: /bin/sh}
listeners:
  - {name: listener, events: [run.succeeded], match: {job: good}, retry: 1, command: "false | cat"}
`)
	s.write("library", "false | cat\n")
	e := s.start()
	for job, want := range map[string]string{
		"plain": "127", "middle": "3", "substitution": "1", "function": "1", "eval": "1", "sourced": "1",
		"unparsable": "1", "own-path": "1", "trigger": "1", "listener": "1", "sigpipe": "141 (SIGPIPE: ",
	} {
		e.await(event{Event: "run.failed", Job: job, Error: "exit status " + want})
	}
	e.await(succeeded("own-shell"))
	equal(t, "the output of echo", readFile(t, s.path("good")), "a\tb")
	if _, err := os.Stat(s.path("continued")); err == nil {
		t.Error("a script continued after its pipeline had failed")
	}
	if out, err := s.command(built("sidereal"), "try", "plain").CombinedOutput(); err == nil || !strings.Contains(string(out), "exit status 127") {
		t.Errorf("try: %v\n%s", err, out)
	}
}

// withoutPipefail returns a command that runs sidereal in a mount namespace in which
// bash cannot be executed, and /bin/sh rejects pipefail.
func (s *testDir) withoutPipefail(args ...string) *exec.Cmd {
	s.t.Helper()
	unshare := []string{"--mount"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if out, err := s.command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		skipUnlessCI(s.t, "cannot make a mount namespace: %v: %s", err, out)
	}
	s.shell(`[ -e real-sh ] || cp /bin/sh real-sh`)
	s.writeWithMode("old-sh", strings.NewReader("#!"+s.path("real-sh")+"\n[ \"$2\" != pipefail ] || exit 2\nexec '"+s.path("real-sh")+"' \"$@\"\n"), 0o755)
	const setUp = `
		for bash in /bin/bash /usr/bin/bash /usr/local/bin/bash; do
			if [ -x $bash ] && ! [ $bash -ef /bin/sh ]; then mount --bind /dev/null $bash; fi
		done
		mount --bind old-sh /bin/sh
		PATH=/usr/bin:/bin exec "$@"`
	return s.command("unshare", append(append(unshare, "sh", "-ec", setUp, "sh", built("sidereal")), args...)...)
}

func TestPipelineIsRefusedWithoutPipefail(t *testing.T) {
	t.Parallel()
	if sh, _ := filepath.EvalSymlinks("/bin/sh"); filepath.Base(sh) == "bash" {
		skipUnlessCI(t, "this needs a /bin/sh that is not bash")
	}
	const jobs = `jobs:
  - {name: piped, at: now, command: "touch ran | cat"}
  - {name: plain, at: now, command: "false || true"}
  - {name: own-shell, at: now, command: "true | cat", shell: /bin/sh}
`
	s := newTestDir(t, jobs)
	out, err := s.withoutPipefail("check").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "jobs.yaml:2:37: this command has a pipeline") || strings.Count(string(out), "install bash") != 1 {
		t.Errorf("check: %v\n%s", err, out)
	}

	e := s.spawn(s.withoutPipefail("run")).readLog()
	e.await(event{Event: "run.failed", Job: "piped", Error: "install bash"})
	e.await(succeeded("plain"))
	e.await(succeeded("own-shell"))
	if _, err := os.Stat(s.path("ran")); err == nil {
		t.Error("the refused command ran")
	}
	s.write("jobs.yaml", jobs+"  - {name: added, command: a | b}\n")
	e.signal(syscall.SIGHUP)
	e.await(rejected("install bash"))
	e.stop()

	s.write("jobs.yaml", "jobs: [{name: sourced, command: . ./library}]")
	if out, err := s.withoutPipefail("check").CombinedOutput(); err != nil || !strings.Contains(string(out), "warning: a pipeline in the text") {
		t.Errorf("check: %v\n%s", err, out)
	}
}

// The test appends a line that deletes an old dump to the README's backup job, as a user might.
func TestReadmeBackupStopsWhenTheDumpFails(t *testing.T) {
	t.Parallel()
	_, example, _ := strings.Cut(readFile(t, repository, "README.md"), "```yaml\n")
	script, _, found := strings.Cut(example, "    cron:")
	if !found {
		t.Fatal("the README has no example with a cron")
	}
	s := newTestDir(t, script+"      rm old.sql\n    env: {PATH: \"bin:/usr/bin:/bin\"}\n")
	s.writeWithMode("bin/pg_dump", strings.NewReader("#!/bin/sh\nexit 3\n"), 0o755)
	s.write("old.sql", "good")
	if out, err := s.command(built("sidereal"), "try", "backup").CombinedOutput(); err == nil || !strings.Contains(string(out), "exit status 3") {
		t.Errorf("try: %v\n%s", err, out)
	}
	equal(t, "the old dump", readFile(t, s.path("old.sql")), "good")
}
