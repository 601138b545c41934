//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// startWithOwnMounts starts an engine in a mount namespace with a small /dev/shm. It first runs
// the given shell script there. The test folder is a separate mount, so that it stays writable.
func (s *testDir) startWithOwnMounts(before string, args ...string) *engine {
	s.t.Helper()
	script := `mount -t tmpfs -o size=8m none /dev/shm; mount --bind "$PWD" "$PWD"; cd "$PWD"` + "\n" + before + "\n" + `exec "$@"`
	unshare := []string{"--map-root-user", "--mount", "sh", "-ec", script, "sh"}
	if out, err := s.command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		skipUnlessCI(s.t, "unshare cannot make a mount namespace here: %v: %s", err, out)
	}
	e := s.spawn(s.command("unshare", slices.Concat(unshare, []string{built("sidereal"), "run"}, args)...)).readLog()
	e.await(event{Event: "scheduler.started"})
	return e
}

func TestPluginStartsWhenTMPDIRCannotBeWritten(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs: [{name: a, every: 100ms, command: "true"}]`)
	// The state folder's path is too long for the plugin's socket.
	e := s.startWithOwnMounts("mkdir -p /dev/shm/t; mount -t tmpfs -o ro none /dev/shm/t; export TMPDIR=/dev/shm/t", "--state-dir", strings.Repeat("d", 70))
	e.await(succeeded("a"))
	e.stop()
}

func TestCommandsRunWhenTemporaryFoldersAreFull(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `
jobs:
  - name: count
    command: |
      echo "state $(cat "$SIDEREAL_STATE_FILE")"
      echo "{\"by\": \"$SIDEREAL_RUN\"}" > "$SIDEREAL_STATE_FILE.new"
      mv "$SIDEREAL_STATE_FILE.new" "$SIDEREAL_STATE_FILE"
  - {name: alert, command: "true"}
  - {name: first, command: 'echo "{\"a\": 1}" > "$SIDEREAL_STATE_FILE"'}
  - {name: fill, command: 'cat /dev/zero >> /dev/shm/cache || true'}
  - {name: lock, command: 'for dir in /tmp /var/tmp; do mount --rbind $dir $dir; mount -o remount,bind,ro $dir; done'}
`)
	e := s.startWithOwnMounts("export TMPDIR=/tmp")
	run := func(job, outcome, cause string) {
		t.Helper()
		s.output("trigger", job)
		e.await(event{Event: outcome, Job: job, Error: cause})
	}
	run("count", "run.succeeded", "")
	run("fill", "run.succeeded", "")
	run("fill", "run.succeeded", "") // This fills the space that the previous run's state file freed.
	run("count", "run.succeeded", "")
	e.await(event{Job: "count", Line: `state {"by":`})

	run("lock", "run.succeeded", "")
	run("alert", "run.succeeded", "")
	run("count", "run.failed", "every temporary folder is full or read-only")
	run("first", "run.failed", "no-space-for-the-state-file")
	e.stop()
}

func TestBurstAtTheProcessLimitSparesOtherRuns(t *testing.T) {
	t.Parallel()
	needRoot(t) // The limit counts all of a user's processes, so the engine needs a user of its own.
	const limit = 100
	s := newTestDir(t, `
thread_pools: {burst: {size: 100}}
jobs:
  - {name: backup, command: 'mkfifo gate; echo ready; read line < gate'}
  - {name: burst, pool: burst, overlap: allow, command: [sleep, "600"]}
`)
	uid := 1_000_000 + os.Getpid()
	must(t, os.Chown(s.dir, uid, uid))
	for _, dir := range []string{filepath.Dir(s.dir), binDir} {
		must(t, os.Chmod(dir, 0o755))
	}
	s.env = []string{"GOMAXPROCS=4"}
	e := s.spawn(s.command("setpriv", "--reuid="+strconv.Itoa(uid), "--regid="+strconv.Itoa(uid), "--clear-groups", "--pdeathsig=KILL",
		"prlimit", fmt.Sprint("--nproc=", limit), built("sidereal"), "run")).readLog()
	e.await(event{Event: "scheduler.started"})
	s.output("trigger", "backup")
	e.await(event{Job: "backup", Line: "ready"})

	_, err := s.client().TriggerMany(t.Context(), slices.Repeat([]client.TriggerRequest{{Job: "burst"}}, limit))
	must(t, err)
	e.await(event{Event: "run.failed", Job: "burst", Error: "the limit on processes has been reached"})
	s.overwrite("gate", "go on\n")
	e.await(succeeded("backup"))
	s.output("stop", "--now")
	e.awaitExit(0)
	e.never(event{Event: "plugin.crashed"})
	e.never(event{Reason: "crash"})
}
