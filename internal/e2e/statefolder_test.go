//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// whileFrozen suspends the engine with SIGSTOP, calls act, and resumes the engine.
func (e *engine) whileFrozen(act func()) {
	e.t.Helper()
	e.signal(syscall.SIGSTOP)
	e.until("the engine is stopped", func() bool {
		return strings.Contains(readFile(e.t, fmt.Sprintf("/proc/%d/status", e.cmd.Process.Pid)), "(stopped)")
	})
	act()
	e.signal(syscall.SIGCONT)
}

// awaitCompleteFolder waits until a state folder has all of its files.
func (s *testDir) awaitCompleteFolder(dir string) {
	s.t.Helper()
	for _, name := range []string{"sidereal.lock", ".gitignore", "last-good-config.json", "plugin-copies", "sidereal.sock"} {
		s.until(name+" exists again", func() bool {
			info, err := os.Stat(s.path(filepath.Join(dir, name)))
			return err == nil && (info.Size() > 0 || !info.Mode().IsRegular())
		})
	}
}

func TestAChangedStateFolderIsRestored(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, says string }{
		"deleted":            {"rm -r .sidereal", "sidereal.db was deleted"},
		"emptied":            {"find .sidereal -mindepth 1 -delete", "was emptied or replaced"},
		"moved":              {"mv .sidereal elsewhere", "sidereal.db was moved"},
		"replaced by a copy": {"cp -a .sidereal copy; rm -r .sidereal; mv copy .sidereal", "renamed the other database to sidereal.db.replaced-"},
		"log deleted":        {"rm .sidereal/sidereal.db-wal", "sidereal.db-wal was deleted"},
		"lock deleted":       {"rm .sidereal/sidereal.lock", "lost its lock file"},
		"socket deleted":     {"rm .sidereal/sidereal.sock", ": sidereal.sock"},
		"config emptied":     {": > .sidereal/last-good-config.json", ": last-good-config.json"},
		"copies deleted":     {"rm -r .sidereal/plugin-copies", ": plugin-copies"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, ticking+oneShot("once"))
			e := s.start()
			e.await(succeeded("once"))
			e.whileFrozen(func() {
				s.shell(c.script)
				s.expectStartFails(fmt.Sprintf("another engine (process %d)", e.cmd.Process.Pid))
			})
			e.await(event{Summary: c.says})
			s.awaitCompleteFolder(".sidereal")
			e.awaitNewRuns("tick")
			if history := s.output("runs", "once"); !strings.Contains(history, "succeeded") {
				t.Errorf("the history is lost:\n%s", history)
			}
			s.output("status")
			e.stop()
			e.never(event{Error: "changed by another program"})

			s.write("jobs.yaml", "jobs: [") // The start needs the last good config.
			e = s.start()
			e.awaitNewRuns("tick")
			e.stop()
			e.never(event{Summary: "new store"})
			e.never(event{Reason: "restored"})
			s.checkIntervalHistory("tick", tick)
			s.expectOutcome("once", "succeeded")
		})
	}
}

func TestNoCommandAdvisesASecondEngine(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	running := fmt.Sprintf("(process %d)", e.cmd.Process.Pid)
	e.whileFrozen(func() {
		s.shell("rm -r .sidereal")
		s.expectCommandFails(running, "status")
		s.expectCommandFails(running, "runs")
		s.expectCommandFails(running, "store", "backup", "backup.db")
	})
	e.await(event{Summary: "sidereal.sock"})
	s.output("stop")
	e.awaitExit(0)
	s.expectCommandFails(`start one with "sidereal run"`, "status")
}

func TestTheMemoryStoreKeepsASecondEngineOut(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "store: {type: memory}\n"+ticking)
	e := s.start()
	e.whileFrozen(func() {
		s.shell("rm -r .sidereal")
		s.expectStartFails("another engine")
	})
	s.awaitCompleteFolder(".sidereal")
	e.awaitNewRuns("tick")
	s.expectStartFails("another engine")
	e.stop()
}

func TestAStoreThatIsDeletedJustBeforeAStopIsKept(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking+oneShot("once"))
	e := s.start("--state-dir", "var/lib/state")
	e.await(succeeded("once"))
	e.whileFrozen(func() {
		s.shell("rm -r var")
		s.expectStartFails("another engine", "--state-dir", "var/lib/state")
		e.signal(syscall.SIGTERM)
	})
	e.awaitExit(0)
	if history := s.output("runs", "once", "--state-dir", "var/lib/state"); !strings.Contains(history, "succeeded") {
		t.Errorf("the history is lost:\n%s", history)
	}
}

func TestAStoreThatCannotBePutBackIsSavedAtTheStop(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking+oneShot("once"))
	s.shell("mkdir temp")
	s.env = []string{"TMPDIR=" + s.path("temp")}
	e := s.start()
	e.await(succeeded("once"))
	e.whileFrozen(func() { s.shell("rm -r .sidereal; touch .sidereal") })
	e.await(event{Event: "scheduler.error", Summary: "cannot be restored yet"})
	e.signal(syscall.SIGTERM)
	e.awaitExit(1)
	_, saved, _ := strings.Cut(strings.TrimSpace(e.stderr()), "saved its store as ")
	must(t, os.Remove(s.path(".sidereal")))
	must(t, os.Mkdir(s.path(".sidereal"), 0o700))
	must(t, os.Rename(saved, s.path(".sidereal/sidereal.db")))
	s.expectOutcome("once", "succeeded")
}

func TestTheTargetOfALinkedStateFolderIsCreatedAgain(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	s.shell("mkdir -p shared/state; ln -s shared/state .sidereal")
	e := s.start()
	e.whileFrozen(func() { s.shell("rm -r shared/state") })
	e.await(event{Summary: "written the store back"})
	s.awaitCompleteFolder("shared/state")
	e.awaitNewRuns("tick")
	e.stop()
	s.checkIntervalHistory("tick", tick)
}

func TestADeletedParentFolderIsLeftForADeploymentAndThenCreated(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start("--state-dir", "var/state")
	e.awaitNewRuns("tick")
	e.whileFrozen(func() { s.shell("rm -r var") })
	e.await(event{Event: "scheduler.error", Error: "which holds the state folder, is gone"})
	e.await(event{Summary: "written the store back"})
	s.awaitCompleteFolder("var/state")
	e.awaitNewRuns("tick")
	e.stop()
}

func TestTheStateFolderFollowsASwappedLink(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking+oneShot("once"))
	s.shell("mkdir one two; ln -s one current")
	linked := []string{"--state-dir", "current/state"}
	e := s.start(linked...)
	e.await(succeeded("once"))
	for _, release := range []string{"two", "one", "two"} {
		e.whileFrozen(func() {
			s.shell("ln -sfn " + release + " current")
			s.expectStartFails("another engine", linked...)
		})
		e.await(event{Summary: "written the store back"})
		s.awaitCompleteFolder(release + "/state")
		s.expectStartFails("another engine", "--state-dir", "one/state")
		s.expectStartFails("another engine", "--state-dir", "two/state")
		e.awaitNewRuns("tick")
	}
	e.stop()
	e = s.start(linked...)
	e.awaitNewRuns("tick")
	e.stop()
	s.env = []string{"SIDEREAL_STATE_DIR=current/state"}
	s.checkIntervalHistory("tick", tick)

	// The store in the old folder lacks the runs since the last swap.
	e = s.start("--state-dir", "one/state")
	e.await(event{Event: "fire.skipped", Job: "tick", Reason: "restored"})
	e.stop()
}

func TestAnEngineStopsWhenItsPathLeadsToAnotherEngine(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"sqlite", "memory"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, "store: {type: "+store+"}\n"+ticking)
			s.shell("mkdir one two; ln -s one current")
			first := s.start("--state-dir", "current/state")
			first.awaitNewRuns("tick")
			var second *engine
			first.whileFrozen(func() {
				second = s.start("--state-dir", "two/state")
				second.awaitNewRuns("tick")
				s.shell("ln -sfn two current")
			})
			first.awaitExit(1)
			if said := first.stderr(); !strings.Contains(said, fmt.Sprintf("another engine (process %d)", second.cmd.Process.Pid)) {
				t.Errorf("the first engine printed: %s", said)
			}
			if saved, _ := filepath.Glob(s.path("two/state/sidereal.db.saved-*")); store == "sqlite" && len(saved) != 1 {
				t.Errorf("the first engine saved %v", saved)
			}
			second.awaitNewRuns("tick")
			s.output("status", "--state-dir", "two/state")
			second.stop()
			for _, earlier := range first.all(event{Event: "run.started"}) {
				for _, later := range second.all(event{Event: "run.started"}) {
					if earlier.At.Equal(later.At) {
						t.Errorf("both engines ran %v", earlier.At)
					}
				}
			}
		})
	}
}

func TestAnEngineStopsWhenABackupIsCopiedOverItsStore(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	e.awaitNewRuns("tick")
	s.output("store", "backup", "backup.db")
	e.awaitNewRuns("tick")
	e.whileFrozen(func() { s.shell("cp backup.db .sidereal/sidereal.db") })
	e.await(event{Event: "scheduler.error", Error: "sidereal.db was overwritten"})
	e.awaitExit(1)

	e = s.start()
	e.await(event{Event: "fire.skipped", Job: "tick", Reason: "restored"})
	e.awaitNewRuns("tick")
	e.stop()
}

func TestAPluginStartsAgainAfterItsCopyIsDeleted(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs: [{name: work, plugin: probe, at: now}]`)
	e := s.start()
	e.await(succeeded("work"))
	for i, script := range []string{
		// This empties the copy, so only the original plugin file is usable.
		`f=$(echo .sidereal/plugin-copies/*/sidereal-plugin-probe); chmod u+w "$f"; : > "$f"`,
		// This deletes the copy and the original, so only the engine's open file is left.
		`rm -r .sidereal/plugin-copies plugins`,
	} {
		// The engine restarts a crashed plugin at once, and a running program's file cannot be written.
		pid := s.awaitEntry("work", "end", i+1).PID
		e.whileFrozen(func() {
			must(t, syscall.Kill(pid, syscall.SIGKILL))
			s.until("the script succeeds", func() bool { return s.command("sh", "-c", script).Run() == nil })
		})
		e.await(event{Event: "plugin.crashed"})
		s.output("trigger", "work")
		e.await(succeeded("work"))
	}
	e.stop()
}

func TestGitIgnoresTheStateFolder(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	if s.command("git", "init").Run() != nil {
		skipUnlessCI(t, "git is not installed")
	}
	e := s.start()
	e.awaitNewRuns("tick")
	if status := s.shell("git status --porcelain --untracked-files=all"); strings.Contains(status, ".sidereal") || !strings.Contains(status, "jobs.yaml") {
		t.Errorf("git status says:\n%s", status)
	}
	e.stop()
}

func TestANodeRestoresItsStateFolder(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	f.write("jobs.yaml", "scheduler: {name: fleet}\n"+defaultStore+ticking)
	f.server.Stop()
	e := f.launch()
	e.await(event{Summary: "waiting for the database"})
	f.shell("rm -r .sidereal")
	f.expectStartFails("another engine")
	f.server.Resume(t)
	e.await(event{Summary: "was deleted or moved"})
	e.awaitNewRuns("tick")
	f.awaitCompleteFolder(".sidereal")

	e.whileFrozen(func() {
		f.shell("rm -r .sidereal")
		f.expectStartFails("another engine")
	})
	e.await(event{Summary: "was deleted or moved"})
	f.awaitCompleteFolder(".sidereal")
	f.output("status")
	e.awaitNewRuns("tick")
	e.stop()
	f.checkIntervalHistory("tick", tick)
}
