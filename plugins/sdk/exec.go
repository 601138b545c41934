package sdk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// markVar tells the processes of one command from those of another.
const markVar = "SIDEREAL_COMMAND_ID"

// Exec runs a command as part of the run, in place of cmd.Run. The command gets
// a process group of its own, and nothing in that group outlives the call, the
// plugin or the engine. When ctx ends the group, and descendants that have left
// it, get SIGTERM and, after the grace period, SIGKILL; the call then fails even
// if the command exits with status 0. Make cmd with exec.Command, not
// CommandContext, which would kill it with no grace.
//
// Where cmd.Stdout or cmd.Stderr is nil, that output becomes the run's. If the
// command fails, the error wraps an [exec.ExitError].
func (r *Run) Exec(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var pipes []*proc.Pipe
	for _, route := range []struct {
		from *io.Writer
		to   io.Writer
	}{{&cmd.Stdout, r.Stdout}, {&cmd.Stderr, r.Stderr}} {
		if *route.from != nil || route.to == nil {
			continue
		}
		pipe, err := proc.NewPipe(route.to)
		if err != nil {
			return err
		}
		defer pipe.Finish()
		*route.from = pipe.Child
		pipes = append(pipes, pipe)
	}
	// A background child may hold a pipe that os/exec has made, as for cmd.Stdin.
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, time.Second)
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = !cmd.SysProcAttr.Setsid, 0

	err := r.linked().exec(ctx, cmd, pipes)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitError{exit}
	}
	return err
}

// linked stands in for the host in a Run that a test has made.
func (r *Run) linked() *runLink {
	if r.link == nil {
		return &runLink{sender: new(sender), children: new(children), grace: time.Second, ended: true}
	}
	return r.link
}

func (l *runLink) exec(ctx context.Context, cmd *exec.Cmd, pipes []*proc.Pipe) error {
	// This covers the command from its fork until start has its group in hand.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	proc.DieWithThread(cmd.SysProcAttr)

	mark := markVar + "=" + rand.Text()
	if cmd.Env == nil {
		cmd.Env = cmd.Environ()
	}
	cmd.Env = append(slices.Clip(cmd.Env), mark)
	group, release, err := l.children.start(cmd)
	if err != nil {
		return err
	}
	defer release()
	family := proc.NewFamily(group, mark)
	terminated := make(chan struct{})
	uncancelled := context.AfterFunc(ctx, func() {
		defer close(terminated)
		family.Terminate(l.graceFor(context.Cause(ctx)))
	})
	// These fail only if the host is gone or the run has ended.
	_ = l.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupStarted{GroupStarted: int32(group)}})
	for _, pipe := range pipes {
		pipe.Begin()
	}
	if err = cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	switch {
	case !uncancelled():
		<-terminated // A shell dies at once, but its children may be tidying up.
		if err == nil {
			err = fmt.Errorf("the command was stopped: %w", context.Cause(ctx))
		}
	case err != nil:
		family.End() // A retry may follow.
	default:
		group.End() // Looking further would cost more than a short command does.
	}
	_ = l.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupEnded{GroupEnded: int32(group)}})
	return err
}

// graceFor lets a command end before a lease's end would take the whole process.
func (l *runLink) graceFor(cause error) time.Duration {
	if expired, ok := errors.AsType[leaseExpired](cause); ok {
		return min(l.grace, expired.left/2)
	}
	return l.grace
}

// exitError names a fatal signal as people know it.
type exitError struct{ exit *exec.ExitError }

func (e exitError) Error() string { return proc.Ending(e.exit.ProcessState) }
func (e exitError) Unwrap() error { return e.exit }
