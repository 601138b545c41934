package pluginhost_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func TestCrashFailsItsRunsAndRestarts(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		bystander := begin(t, f.plugin("exec"), data{"command": "echo $$; sleep 600"})
		victim := begin(t, p, data{"do": "wait"})

		_, err := run(t.Context(), p, data{"do": "crash"})
		wantError(t, err, true, `plugin "probe"`, "exit status 7", "last words")
		wantError(t, victim.wait(t), true, "exit status 7")
		wantText(t, f.await("crashed", 1), "last words")
		mustRun(t, p, data{})
		f.wantCount("crashed", 1)
		if len(bystander.result) > 0 {
			t.Errorf("another plugin's run ended: %v", <-bystander.result)
		}
	})
}

func TestRestartsBackOff(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("probe")
	began := time.Now()
	for range 5 {
		_, err := run(t.Context(), p, data{"do": "crash"})
		wantError(t, err, true)
	}
	if took, least := time.Since(began), (50+100+200+400)*time.Millisecond; took < least {
		t.Errorf("four restarts took %v, want at least %v", took, least)
	}
}

func TestRunIsNotFailedForAnEarlierDeath(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		for range 10 {
			pid := pidsIn(t, mustRun(t, p, data{"do": "pid"}))[0]
			must(t, syscall.Kill(pid, syscall.SIGKILL))
			for deadline := time.Now().Add(testTimeout); syscall.Kill(pid, 0) == nil && time.Now().Before(deadline); {
				time.Sleep(10 * time.Microsecond) // So as to come before the host has noticed.
			}
		}
		mustRun(t, p, data{})
	})
}

func TestNoRunIsSentTwice(t *testing.T) {
	t.Parallel()
	onBothTransports(t, func(t *testing.T, f *fixture) {
		p := f.plugin("probe")
		log := filepath.Join(t.TempDir(), "log")
		var mu sync.Mutex
		var succeeded []string
		var callers sync.WaitGroup
		for caller := range 8 {
			callers.Go(func() {
				for i := range 100 {
					req := request(data{"do": "note", "file": log})
					if caller == 0 && i%10 == 5 {
						req = request(data{"do": "crash", "file": log})
					}
					req.Run = strconv.Itoa(caller*1000 + i)
					_, err := req.send(t.Context(), p, nil)
					mu.Lock()
					if err == nil {
						succeeded = append(succeeded, req.Run)
					} else if !errors.Is(err, pluginhost.ErrCrashed) {
						t.Error(err)
					}
					mu.Unlock()
				}
			})
		}
		callers.Wait()
		times := map[string]int{}
		for _, id := range linesOf(log) {
			times[id]++
			if times[id] > 1 {
				t.Errorf("run %s ran twice", id)
			}
		}
		if slices.ContainsFunc(succeeded, func(id string) bool { return times[id] == 0 }) {
			t.Error("a run succeeded without running")
		}
		if least := 800 - 10*8; len(succeeded) < least {
			t.Errorf("%d runs succeeded, but ten crashes can spare no fewer than %d", len(succeeded), least)
		}
	})
}

func TestStoppedPluginFailsItsRunsAndIsKilled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.HealthTimeout = 3 * time.Second })
	p := f.plugin("exec")
	g := begin(t, p, data{"command": "sleep 600 & echo $PPID $$ $!; wait"})
	must(t, syscall.Kill(g.pids[0], syscall.SIGSTOP))
	wantError(t, g.wait(t), true, "did not answer a health check for 3s")
	wantGone(t, g.pids...)
	mustRun(t, p, data{"command": "true"})
	f.wantCount("crashed", 1)
}

func TestPluginThatStillSendsOutputIsNotKilled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.HealthTimeout = 3 * time.Second })
	mustRun(t, f.plugin("bare"), data{"do": "busy"})
	f.wantCount("crashed", 0)
}

func TestKilledPluginLeavesNoCommand(t *testing.T) {
	t.Parallel()
	for name, d := range map[string]data{
		"exec": {"command": "trap '' TERM; sleep 600 & echo $PPID $$ $!; wait"},
		"bare": {"do": "wait"},
	} {
		g := begin(t, newFixture(t).plugin(name), d)
		must(t, syscall.Kill(g.pids[0], syscall.SIGKILL))
		wantError(t, g.wait(t), true, "killed by signal SIGKILL")
		wantGone(t, g.pids...)
	}
}

func TestPluginThatNoLongerStarts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	broken := filepath.Join(t.TempDir(), "broken")
	f.write("flaky", wrapper(t, "if [ -e '"+broken+"' ]; then echo no licence >&2; exit 9; fi; exec"), 0o755)
	p := f.plugin("flaky")
	must(t, os.WriteFile(broken, nil, 0o600))
	_, err := run(t.Context(), p, data{"do": "crash"})
	wantError(t, err, true, "exit status 7")
	_, err = run(t.Context(), p, data{})
	wantError(t, err, true, "exit status 9", "no licence")
	must(t, os.Remove(broken))
	mustRun(t, p, data{})
	f.wantCount("crashed", 2)
}

func TestOnlyAnUnusedProcessIsStopped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.IdleTimeout = 200 * time.Millisecond })
	used := f.plugin("probe")
	pid := mustRun(t, used, data{"do": "pid"})
	f.write("unused", wrapper(t, "echo $$; exec"), 0o755)
	unused := f.plugin("unused")
	awaitGone(t, pidsIn(t, f.await("stderr=false", 1))...)
	mustRun(t, unused, data{})
	if got := mustRun(t, used, data{"do": "pid"}); got != pid {
		t.Error("a process that had served a run was stopped")
	}
	f.wantCount("crashed", 0)
}

func TestCloseEndsEverything(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("wrapped", wrapper(t, ""), 0o755)
	runs := []activeRun{
		begin(t, f.plugin("exec"), data{"command": "sleep 600 & echo $PPID $$ $!; wait"}),
		begin(t, f.plugin("probe"), data{"do": "ignore"}),
		begin(t, f.plugin("wrapped"), data{"do": "ignore"}),
	}
	must(t, syscall.Kill(runs[1].pids[0], syscall.SIGSTOP))
	p := f.plugin("probe")
	f.Close()
	for _, g := range runs {
		wantGone(t, g.pids...)
		wantError(t, g.wait(t), true, "the scheduler is stopping")
	}
	_, err := run(t.Context(), p, data{})
	wantError(t, err, true, "the scheduler is stopping")
	f.wantCount("crashed", 0)
	if left, _ := os.ReadDir(f.copyDir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// wrapper returns a script that serves the probe, after the given shell text.
func wrapper(t *testing.T, before string) []byte {
	self, err := os.Executable()
	must(t, err)
	return []byte("#!/bin/sh\n" + before + " '" + self + "' serve-plugin probe\nsleep 600\n")
}
