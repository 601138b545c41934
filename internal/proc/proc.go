// Package proc starts processes, reads their output, and kills them together with
// their descendants. The plugin host and the SDK both use it.
//
// Each plugin and each command leads a session of its own, so its processes can be
// found later. A [Tree] is those processes. A [DeathSignal] has the kernel signal them
// if their supervisor dies. A [TempPrefix] lets another process remove their
// temporary files.
package proc

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// killTimeout bounds KillSession's wait. A process that is stuck in the kernel, or
// now belongs to another user, may never exit.
const killTimeout = 3 * time.Second

// Group is a process group, by its id.
type Group int

// Signal sends sig to every process in the group.
func (g Group) Signal(sig syscall.Signal) {
	_ = syscall.Kill(-int(g), sig) // It fails if there is nothing to signal.
}

// KillSession kills every process in a session except the caller, and waits briefly for
// them to exit. Unlike a Tree, it needs no list of process groups.
func KillSession(id int) {
	self := os.Getpid()
	pollFor(killTimeout, func() bool {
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

// poll reports whether done returned true before ctx ended. The interval grows over time.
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

// DescribeExit says how a process ended: "exit status 3", "killed by signal SIGKILL".
func DescribeExit(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		if name := unix.SignalName(status.Signal()); name != "" {
			return "killed by signal " + name
		}
		return fmt.Sprintf("killed by signal %d", status.Signal())
	}
	return fmt.Sprintf("exit status %d", state.ExitCode())
}

// Clock reads the monotonic clock, which all processes on the machine share.
func Clock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}
