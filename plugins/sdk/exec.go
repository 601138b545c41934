package sdk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Exec runs a command as part of the run, in place of cmd.Run. The command gets
// a process group of its own, and nothing in that group outlives the call, the
// plugin or the engine. When ctx ends the group gets SIGTERM and, after the
// grace period, SIGKILL. Make cmd with exec.Command, not CommandContext, which
// would kill it with no grace.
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

	link := r.link
	if link == nil {
		link = &runLink{sender: new(sender), children: new(children), grace: time.Second, ended: true}
	}
	err := link.exec(ctx, cmd, pipes)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitError{exit}
	} else if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

func (l *runLink) exec(ctx context.Context, cmd *exec.Cmd, pipes []*proc.Pipe) error {
	// This covers the command from its fork until start has its group in hand.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	proc.DieWithThread(cmd.SysProcAttr)

	group, release, err := l.children.start(cmd)
	if err != nil {
		return err
	}
	defer release()
	terminated := make(chan struct{})
	uncancelled := context.AfterFunc(ctx, func() {
		defer close(terminated)
		terminate(group, l.grace)
	})
	// These fail only if the host is gone or the run has ended.
	_ = l.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupStarted{GroupStarted: int32(group)}})
	for _, pipe := range pipes {
		pipe.Begin()
	}
	err = cmd.Wait()
	if !uncancelled() {
		<-terminated // A shell dies at once, but its children may be tidying up.
	}
	group.End()
	_ = l.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupEnded{GroupEnded: int32(group)}})
	return err
}

func terminate(group proc.Group, grace time.Duration) {
	// A stopped process could not tidy up, and would get SIGHUP when the leader died.
	group.Signal(syscall.SIGCONT)
	group.Signal(syscall.SIGTERM)
	group.Wait(time.Now().Add(grace))
	group.Signal(syscall.SIGKILL)
}

// exitError names a fatal signal as people know it.
type exitError struct{ exit *exec.ExitError }

func (e exitError) Error() string { return proc.Ending(e.exit.ProcessState) }
func (e exitError) Unwrap() error { return e.exit }
