//go:build linux

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// blockedJobs are a plugin job and a shell job. Both run until the file "go" exists.
const blockedJobs = `
  - {name: held, plugin: probe, at: now, data: {gate: go}}
  - name: held-command
    at: now
    command: |
      echo holding; until [ -e go ]; do sleep 0.05; done
      ` + journalScript

// startWithBlockedJobs starts an engine with heldJobs in progress.
func startWithBlockedJobs(t *testing.T, shutdownTimeout string) *engine {
	t.Helper()
	e := newTestDir(t, "scheduler: {shutdown_timeout: "+shutdownTimeout+"}\n"+ticking+blockedJobs).start()
	e.awaitEntry("held", "begin", 1)
	e.await(event{Job: "held-command", Line: "holding"})
	return e
}

func stopping() event { return event{Event: "scheduler.warning", Summary: "stopping"} }

// cancelAll stops the engine without waiting for its runs. It sends two different
// signals, because two identical signals may be delivered as one.
func (e *engine) cancelAll() {
	e.t.Helper()
	e.signal(syscall.SIGTERM)
	_ = e.cmd.Process.Signal(syscall.SIGINT) // The engine may have exited already if it had no runs.
	e.awaitExit(0)
}

func TestShutdownWaitsForRuns(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]func(pid int) error{
		"SIGTERM":              func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
		"SIGTERM to the group": func(pid int) error { return syscall.Kill(-pid, syscall.SIGTERM) },
		"SIGINT to the group":  func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := startWithBlockedJobs(t, "1h")
			e.awaitNewRuns("tick")
			must(t, send(e.cmd.Process.Pid))
			began := e.await(stopping()).Time
			e.openGate("go")
			e.awaitExit(0)
			e.await(event{Event: "scheduler.stopped"})
			e.never(event{Event: "plugin.crashed"})
			e.expectOutcome("held", "succeeded")
			e.expectOutcome("held-command", "succeeded")
			for _, r := range e.checkIntervalHistory("tick", tick) {
				if r.At.After(began) {
					t.Errorf("%+v came after the shutdown began, at %v", r, began)
				}
			}
		})
	}
}

func TestShutdownInterruptsRuns(t *testing.T) {
	t.Parallel()
	cutOff := func(e *engine) {
		e.awaitExit(0)
		e.never(event{Event: "plugin.crashed"})
		e.expectOutcome("held", "interrupted shutdown")
		e.expectOutcome("held-command", "interrupted shutdown")
	}
	t.Run("at shutdown_timeout", func(t *testing.T) {
		t.Parallel()
		e := startWithBlockedJobs(t, "200ms")
		e.signal(syscall.SIGTERM)
		cutOff(e)
	})
	t.Run("at a second signal", func(t *testing.T) {
		t.Parallel()
		e := startWithBlockedJobs(t, "1h")
		e.signal(syscall.SIGTERM)
		e.await(stopping())
		e.signal(syscall.SIGTERM)
		cutOff(e)
	})
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, header+`
  - {name: polite, plugin: probe, every: 100ms, times: 2, timeout: 300ms, data: {gate: never}}
  - {name: stubborn, at: now, timeout: 1s, command: "trap '' TERM; sleep 3600 & sleep 3600"}
`)
	e := s.start()
	for _, job := range []string{"polite", "polite", "stubborn"} {
		e.await(event{Event: "run.failed", Job: job, Reason: "timeout"})
	}
	s.until("only the engine and its two plugins are left", func() bool { return len(s.processes()) <= 3 })
	e.stop()
	s.expectOutcome("stubborn", "failed timeout")
}

func TestAsPID1(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - {name: who, at: now, command: [readlink, /proc/1/exe]}
  - {name: orphans, every: 20ms, times: 20, command: "(true &); (sleep 3600 &); exit 3"}
`)
	unshare := []string{"--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if out, err := s.command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		skipUnlessCI(t, "cannot make a PID namespace: %v: %s", err, strings.TrimSpace(string(out)))
	}
	e := s.spawn(s.command("unshare", append(unshare, built("sidereal"), "run")...)).readLog()
	e.await(loaded())
	e.await(event{Job: "who", Line: "/sidereal"})
	for range 20 {
		e.await(event{Event: "run.failed", Job: "orphans", Error: "exit status 3"})
	}
	first := process(e.cmd.Process.Pid).children()[0]
	s.until("PID 1 has reaped every orphan", func() bool { return len(first.children()) == 1 })

	must(t, syscall.Kill(int(first), syscall.SIGHUP))
	e.await(loaded())
	must(t, syscall.Kill(int(first), syscall.SIGTERM))
	e.await(event{Event: "scheduler.stopped"})
	e.awaitExit(0)
}
