// Package proc holds what both the host and the SDK need to start processes,
// read their output, and end them with their descendants.
package proc

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// killWait bounds EndSession's wait for killed processes: one that is stuck in the
// kernel, or has become another user's, may never go.
const killWait = 3 * time.Second

// Group is a process group, by its id.
type Group int

// Signal sends sig to every process in the group.
func (g Group) Signal(sig syscall.Signal) {
	_ = syscall.Kill(-int(g), sig) // It fails if there is nothing to signal.
}

// End kills the group's family, and waits a moment for it to go.
func (g Group) End() { NewFamily(g).End() }

// EndSession kills every process in a session but the caller, and waits a
// moment for them to go. That finds the groups that were never reported.
func EndSession(id int) {
	self := os.Getpid()
	pollFor(killWait, func() bool {
		ended := true
		for _, pid := range allPIDs() {
			if session, err := unix.Getsid(pid); err != nil || session != id || pid == self {
				continue
			}
			if p, ok := inspect(pid); ok && !p.zombie {
				_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just exited.
				ended = false
			}
		}
		return ended
	})
}

// poll reports whether done returned true before ctx ended. It asks less often as time passes.
func poll(ctx context.Context, done func() bool) bool {
	for began := time.Now(); !done(); {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(time.Millisecond+time.Since(began)/4, time.Second)):
		}
	}
	return true
}

func pollFor(limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return poll(ctx, done)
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
