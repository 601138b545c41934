// Package proc holds what both the host and the SDK need so that a process
// leaves nothing behind: no child, no unread output.
package proc

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// killWait bounds the wait for killed processes: one that is stuck in the
// kernel, or has become another user's, may never go.
const killWait = 3 * time.Second

// Group is a process group, by its id.
type Group int

// Signal sends sig to every process in the group.
func (g Group) Signal(sig syscall.Signal) {
	_ = syscall.Kill(-int(g), sig) // It fails if there is nothing to signal.
}

// Wait waits until no process of the group is running, or until the deadline.
func (g Group) Wait(deadline time.Time) { poll(deadline, g.isGone) }

func (g Group) isGone() bool {
	return syscall.Kill(-int(g), 0) != nil || len(running(unix.Getpgid, int(g))) == 0
}

// End kills the group, and waits until it is gone.
func (g Group) End() {
	if syscall.Kill(-int(g), syscall.SIGKILL) == nil {
		g.Wait(time.Now().Add(killWait))
	}
}

// EndSession kills every process in a session but the caller, and waits until
// they are gone. That finds the groups that nobody has heard of.
func EndSession(id int) {
	poll(time.Now().Add(killWait), func() bool {
		left := running(unix.Getsid, id)
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just exited.
		}
		return len(left) == 0
	})
}

// running lists the other processes whose group or session is id.
func running(idOf func(pid int) (int, error), id int) []int {
	self := os.Getpid()
	return slices.DeleteFunc(allPIDs(), func(pid int) bool {
		if got, err := idOf(pid); err != nil || got != id || pid == self {
			return true
		}
		_, alive := parentOf(pid)
		return !alive
	})
}

func poll(deadline time.Time, done func() bool) {
	pause := 200 * time.Microsecond
	for !done() && time.Now().Before(deadline) {
		time.Sleep(pause)
		pause = min(2*pause, 50*time.Millisecond)
	}
}

// Ending says how a process ended: "exit status 3", "killed by signal SIGKILL".
func Ending(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		if name := unix.SignalName(status.Signal()); name != "" {
			return "killed by signal " + name
		}
		return fmt.Sprintf("killed by signal %d", status.Signal())
	}
	return fmt.Sprintf("exit status %d", state.ExitCode())
}

// Clock reads a clock that all processes of the machine share, and nobody sets.
func Clock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}
