//go:build linux

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// expectCommandFails runs a sidereal command, and checks that it exits with status 1 and prints the given text.
func (s *testDir) expectCommandFails(why string, args ...string) {
	s.t.Helper()
	cmd := s.command(built("sidereal"), args...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), why) {
		s.t.Errorf("sidereal %v ended with %v, want status 1 and %q:\n%s", args, cmd.ProcessState, why, out)
	}
}

func TestMovingToPostgreSQL(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	before := ticking + oneShot("once")
	f.write("jobs.yaml", before)
	e := f.start()
	e.await(succeeded("once"))
	e.awaitNewRuns("tick")
	f.expectCommandFails("where to copy to", "store", "copy")
	f.write("jobs.yaml", "scheduler: {name: fleet}\n"+defaultStore+before)
	f.expectCommandFails("stop it before the copy", "store", "copy")
	e.stop()
	f.server.Stop()
	f.expectCommandFails("connection refused", "store", "copy")
	f.server.Resume(t)
	if said := f.output("store", "copy"); !strings.Contains(said, "copied 2 jobs") {
		t.Errorf("store copy printed %q", said)
	}
	f.output("store", "copy")
	f.expectCommandFails("pg_dump", "store", "backup", "backup.db")

	e = f.start()
	e.awaitNewRuns("tick")
	e.stop()
	e.never(event{Summary: "new store"})
	f.checkIntervalHistory("tick", tick)
	f.expectOutcome("once", "succeeded")

	f.write("jobs.yaml", before)
	f.expectStartFails("retired")
}

func TestMigratingForAnUnprivilegedRole(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	role := f.server.NewRole(t, f.db)
	f.env = []string{"STORE_URL=" + role.URL()}
	script := f.output("store", "migrate", "--print")
	f.write("jobs.yaml", "scheduler: {name: fleet}\n"+defaultStore+ticking)
	f.expectCommandFails("store migrate --print", "store", "migrate")

	// The GRANT statements are in the script's comments.
	f.db.Exec(t, script)
	for line := range strings.Lines(script) {
		if strings.HasSuffix(line, "the_role;\n") {
			f.db.Exec(t, strings.Replace(line[2:], "the_role", role.User, 1))
		}
	}
	if said := f.output("store", "migrate"); !strings.Contains(said, "up to date") {
		t.Errorf("store migrate printed %q", said)
	}
	e := f.start()
	e.awaitNewRuns("tick")
	e.stop()
	e.never(event{Event: "scheduler.error"})
}

func TestABackupOfALiveStoreRuns(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking+oneShot("once"))
	s.expectCommandFails("there is no store", "store", "backup", "backup.db")
	e := s.start()
	e.await(succeeded("once"))
	must(t, os.Mkdir(s.path("restored"), 0o700))
	s.output("store", "backup", "restored/sidereal.db")
	s.expectCommandFails("choose another name", "store", "backup", "restored/sidereal.db")
	e.stop()

	e = s.start("--state-dir", "restored")
	e.awaitNewRuns("tick")
	e.stop()
	e.never(event{Summary: "new store"})
	e.never(event{Event: "run.started", Job: "once"})
}

func TestAFullDiskStopsRunsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	must(t, os.Mkdir(s.path("disk"), 0o700))
	unshare := []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=128m none disk && exec "$@"`, "sh"}
	if out, err := s.command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("cannot mount a small disk: %v: %s", err, out)
		}
		t.Skipf("cannot mount a small disk: %v: %s", err, out)
	}
	e := s.spawn(s.command("unshare", append(unshare, built("sidereal"), "run", "--state-dir", "disk")...)).readLog()
	e.awaitNewRuns("tick")

	// The open handle keeps the tmpfs readable after the engine has exited.
	disk, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root%s", e.cmd.Process.Pid, s.path("disk")))
	must(t, err)
	defer disk.Close()
	filler, err := disk.Create("filler")
	must(t, err)
	defer filler.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	full := e.await(event{Event: "scheduler.error", Summary: "nothing starts", Error: "free some space"})
	e.until("more scheduled times have passed", func() bool { return time.Since(full.Time) > 4*tick })
	for _, started := range e.all(event{Event: "run.started"}) {
		if started.At.After(full.Time) {
			t.Errorf("a run started on a full disk: %v", started)
		}
	}
	must(t, filler.Truncate(0))
	e.await(event{Summary: "can be written again"})
	e.awaitNewRuns("tick")
	e.stop()
	database, err := disk.ReadFile("sidereal.db")
	must(t, err)
	s.write(".sidereal/sidereal.db", string(database))
	s.checkIntervalHistory("tick", tick)
}

func TestACorruptStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	e.awaitNewRuns("tick")
	e.stop()
	const path, page = ".sidereal/sidereal.db", 4096
	whole := readFile(t, s.path(path))
	for why, content := range map[string]string{
		"the file is damaged":     whole[:page] + string(bytes.Repeat([]byte{0xa5}, len(whole)-page)),
		"its header is destroyed": strings.Repeat("x", 100) + whole[100:],
		"restore it":              whole[:len(whole)/2],
	} {
		s.overwrite(path, content)
		s.expectStartFails(why)
		if readFile(t, s.path(path)) != content {
			t.Errorf("the engine wrote to a store that it refused with %q", why)
		}
	}
}
