//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// afterExit is a shell loop with which a background child waits until its parent command has exited.
const afterExit = `while kill -0 $$ 2>/dev/null; do sleep 0.01; done`

// pidIn waits for a command to write a process id to the named file, and returns the id.
func (s *testDir) pidIn(name string) (pid int) {
	s.t.Helper()
	s.until(name+" contains a process id", func() bool {
		text, _ := os.ReadFile(s.path(name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 1
	})
	return pid
}

func TestRunLastsUntilItsChildrenCloseThePipes(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `
jobs:
  - name: dump
    command: |
      (`+afterExit+`; sleep 0.1; echo whole > copy; echo copied) &
`)
	e := s.start()
	s.output("trigger", "dump")
	e.await(succeeded("dump"))
	if got := readFile(t, s.path("copy")); got != "whole\n" {
		t.Errorf("the copy contains %q", got)
	}
	e.await(event{Event: "run.output", Job: "dump", Line: "copied"})
	e.stop()
}

func TestProcessesLeftBySuccessOutliveTheEngine(t *testing.T) {
	t.Parallel()
	starters := map[string]string{"child": "", "group": "env -i timeout 600", "daemon": "setsid"}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		jobs := "jobs:\n"
		for name, starter := range starters {
			jobs += fmt.Sprintf("  - {name: %s, command: '%s sh work %[1]s >/dev/null 2>&1 & echo $! > %[1]s.pid'}\n", name, starter)
		}
		s := newTestDir(t, jobs)
		s.write("work", `until [ -e gate ]; do sleep 0.01; done; echo done > "$1"`)
		defer s.openGate("gate")
		e := s.start()
		for name := range starters {
			s.output("trigger", name)
			e.await(succeeded(name))
			if line := e.await(event{Job: name, Line: "left running"}).Line; !strings.Contains(line, fmt.Sprintf("(pid %d)", s.pidIn(name+".pid"))) {
				t.Errorf("%s: the line is %q", name, line)
			}
		}
		plugins := process(e.cmd.Process.Pid).children()
		e.signal(signal)
		<-e.exited
		for _, plugin := range plugins {
			s.awaitGone(int(plugin))
		}
		s.openGate("gate")
		s.awaitNoProcess()
		for name := range starters {
			if _, err := os.Stat(s.path(name)); err != nil {
				t.Errorf("after %v, the %s did not finish its work", signal, name)
			}
		}
	}
}

func TestChildrenOfAFailedCommandGetTheGracePeriod(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `
jobs:
  - name: logs
    kill_grace: 1h
    command: |
      (`+afterExit+`; sleep 0.1; echo "FATAL: no such database" >&2) &
      exit 3
  - name: lingers
    kill_grace: 200ms
    command: |
      sh -c 'trap "" TERM; echo $$ > pid; exec sleep 600' &
      until [ -s pid ]; do sleep 0.01; done
      exit 4
`)
	e := s.start()
	s.output("trigger", "logs")
	s.output("trigger", "lingers")
	const cause = "exit status 3: FATAL: no such database"
	e.await(event{Event: "job.failing", Job: "logs", Summary: cause})
	if got := s.output("why", "logs"); !strings.Contains(got, cause) {
		t.Errorf("sidereal why printed %q", got)
	}
	e.await(event{Event: "run.failed", Job: "lingers", Error: "exit status 4"})
	if left := process(s.pidIn("pid")); left.link("exe") != "" {
		t.Errorf("%v outlived its failed run", left)
	}
	e.stop()
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		skipUnlessCI(t, "only root can run a command as another user")
	}
}

// An engine without CAP_KILL gets EPERM when it signals another user's process.
// This simulates a non-root engine whose job uses sudo.
func TestUnkillableWorkCountsAsRunning(t *testing.T) {
	t.Parallel()
	needRoot(t)
	const work = `echo $PPID > plugin; mkfifo up
		timeout 600 setpriv --reuid=54321 sh -c 'echo $$; exec sleep 600' > up &
		read pid < up; echo $pid > pid`
	for name, c := range map[string]struct {
		then string
		// end is how the test ends the run. event and reason are the expected outcome.
		end, event, reason string
	}{
		"cancelled":     {then: "echo ready; wait", end: "cancel", event: "run.cancelled"},
		"failed":        {then: "echo ready; exit 3", event: "run.failed", reason: "error"},
		"plugin killed": {then: "echo ready; wait", end: "kill", event: "run.failed", reason: "crash"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, fmt.Sprintf("jobs: [{name: a, every: 200ms, kill_grace: 10ms, command: %q}, {name: clock, every: 300ms, command: 'true'}]", "[ ! -e pid ] || exit 0; "+work+"; "+c.then))
			e := s.spawn(s.command("setpriv", "--bounding-set=-kill", "--inh-caps=-kill", built("sidereal"), "run")).readLog()
			e.await(event{Job: "a", Line: "ready"})
			sleep, err := os.FindProcess(s.pidIn("pid"))
			must(t, err)
			defer func() { _ = sleep.Kill() }() // The process has usually exited already.
			switch c.end {
			case "cancel":
				s.output("cancel", "a")
			case "kill":
				must(t, syscall.Kill(s.pidIn("plugin"), syscall.SIGKILL))
			}
			named := fmt.Sprintf("(pid %d)", sleep.Pid)
			e.await(event{Event: "scheduler.warning", Job: "a", Summary: named})
			s.until("sidereal why names the process", func() bool { return strings.Contains(s.output("why", "a"), named+". It counts as running") })
			for range 3 { // This outlasts the host's deadline for a plugin that ignores a cancellation.
				e.awaitNewRuns("clock")
			}
			if c.end != "kill" && process(s.pidIn("plugin")).link("exe") == "" {
				t.Error("the plugin was replaced while it was correctly waiting for the process")
			}
			if started := e.all(event{Event: "run.started", Job: "a"}); len(started) != 1 {
				e.fatalf("%d runs have started", len(started))
			}
			e.never(event{Event: c.event, Job: "a"})

			must(t, sleep.Kill())
			e.await(event{Event: c.event, Job: "a", Reason: c.reason})
			e.await(succeeded("a"))
			e.stop()
		})
	}
}

func TestAListenerThatLeavesADaemonSucceeds(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `
jobs: [{name: a, at: startup, command: exit 1}]
listeners:
  - {name: alert, events: [job.failing], timeout: 6s, command: 'until [ -e gate ]; do sleep 0.05; done &'}
`)
	defer s.openGate("gate")
	e := s.start()
	e.await(event{Job: "alert", Line: "left running"})
	e.await(succeeded("alert"))
	e.never(event{Event: "run.retrying", Job: "alert"})
	s.openGate("gate")
	e.stop()
}

func TestACancelledRunSaysThatOnlyABackgroundProcessWasLeft(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs: [{name: a, at: startup, command: '(`+afterExit+`; sleep 0.2; echo exited; exec sleep 600) &'}]`)
	e := s.start()
	e.await(event{Job: "a", Line: "exited"})
	s.output("cancel", "a")
	e.await(event{Job: "a", Line: "a background process kept its output open"})
	e.stop()
}
