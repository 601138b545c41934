package proc

import (
	"os/exec"
	"syscall"
	"testing"
)

// startSession starts a command in a session of its own, and kills it when the test ends.
func startSession(t *testing.T, cmd *exec.Cmd) Group {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // The test may have waited for it already.
		_ = cmd.Wait()
	})
	return Group(cmd.Process.Pid)
}

func deathSignalFor(t *testing.T, group Group) *DeathSignal {
	t.Helper()
	d, err := NewDeathSignal()
	if err != nil {
		t.Fatal(err)
	}
	d.SetGroup(group)
	return d
}

func TestReusedDeathSignalKillsOnlyItsNewGroup(t *testing.T) {
	for len(idlePipes) > 0 {
		idle := <-idlePipes
		idle.Close()
	}
	released := exec.Command("sleep", "600")
	first := deathSignalFor(t, startSession(t, released))
	first.SetSignal(syscall.SIGUSR1)
	first.Cancel()

	tracked := exec.Command("sleep", "600")
	second := deathSignalFor(t, startSession(t, tracked))
	if second.ends != first.ends || len(idlePipes) > 0 {
		t.Error("the pipe was not reused")
	}
	second.Close()
	wantExit(t, tracked, "killed by signal SIGKILL")

	Group(released.Process.Pid).Signal(syscall.SIGTERM)
	wantExit(t, released, "killed by signal SIGTERM")
}

func wantExit(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	_ = cmd.Wait() // The exit status is checked below.
	if got := DescribeExit(cmd.ProcessState); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
