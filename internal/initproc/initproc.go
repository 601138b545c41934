// Package initproc lets sidereal run as PID 1, as it does in a container.
//
// PID 1 inherits every orphan and must reap it. But a process that waits for any
// child also takes the exit statuses that os/exec is waiting for. So PID 1 only
// reaps and forwards signals, and the real program runs as its child.
package initproc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// Supervise starts this program again with the same arguments, passes signals
// on to it, and reaps orphans until it ends. It returns the program's exit
// status, or 128+n if signal n ended it.
func Supervise() (exitCode int, err error) {
	signals := make(chan os.Signal, 16)
	exits := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	defer signal.Stop(signals)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)

	child, err := start()
	if err != nil {
		return 1, fmt.Errorf("start the program under its init process: %w", err)
	}
	for {
		select {
		case received := <-signals:
			// The pid cannot have been reused, because only this loop reaps the child.
			_ = syscall.Kill(child, received.(syscall.Signal))
		case <-exits:
			if code, ended, err := reap(child); ended {
				return code, err
			}
		}
	}
}

func start() (pid int, err error) {
	program, err := os.Executable()
	if err != nil {
		return 0, err
	}
	return syscall.ForkExec(program, os.Args, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{uintptr(syscall.Stdin), uintptr(syscall.Stdout), uintptr(syscall.Stderr)},
		// In its own session the child gets a terminal's Ctrl-C, or a signal to
		// our group, only from us. Unlike a background group, it can still read
		// and write the terminal.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
}

// reap collects every process that has exited, since one SIGCHLD may stand for many.
func reap(child int) (exitCode int, ended bool, err error) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 1, true, fmt.Errorf("wait for the program: %w", err)
		case pid == 0:
			return 0, false, nil
		case pid == child && status.Signaled():
			return 128 + int(status.Signal()), true, nil
		case pid == child:
			return status.ExitStatus(), true, nil
		}
	}
}
