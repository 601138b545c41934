package sdk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// pipeWait is how long a command's output may stay open after it has succeeded.
	pipeWait = time.Minute
	// exitWait lets a process that has just closed its output exit before it is called left running.
	exitWait = 50 * time.Millisecond
)

// Exec runs a command as part of the run, in place of cmd.Run. The command gets
// a session of its own. Make cmd with exec.Command, not CommandContext, which
// would kill it with no grace period.
//
// If the command succeeds, Exec waits until its output pipes have closed, for at
// most cmd.WaitDelay, or a minute if that is zero. It kills nothing. Processes
// that are left keep running, and a line of the run's output names them.
//
// If the command fails, its descendants get the grace period to finish, then
// SIGTERM and, after another grace period, SIGKILL. The error wraps an
// [exec.ExitError]. If the job returns it, the engine adds the run's last line
// of output to it.
//
// When ctx ends, the command and its descendants get SIGTERM and, after the
// grace period, SIGKILL. The call then fails even if the command exits with
// status 0. Exec does not return while a process outlasts SIGKILL.
//
// Where cmd.Stdout or cmd.Stderr is nil, that output becomes the run's.
func (r *Run) Exec(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &command{cmd: cmd, run: r, link: r.linked()}
	if err := c.start(); err != nil {
		_ = c.stdio.close() // Nothing has been copied.
		return err
	}
	err := c.wait(ctx)
	c.link.children.release(c.group)
	// This fails only if the host is gone or the run has ended.
	_ = c.link.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupEnded{GroupEnded: int32(c.group)}})
	err = cmp.Or(err, c.stdio.close())
	c.logLeftRunning()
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

// command is one call of Exec.
type command struct {
	cmd   *exec.Cmd
	run   *Run
	link  *runLink
	stdio stdio
	// mark is the variable, as NAME=VALUE, that only this command's descendants have.
	mark      string
	startedAt time.Time
	group     proc.Group
}

func (c *command) start() (err error) {
	if err := c.stdio.connect(c.cmd, c.run); err != nil {
		return err
	}
	attr := cmp.Or(c.cmd.SysProcAttr, new(syscall.SysProcAttr))
	attr.Setsid = true
	attr.Setpgid = false // A session's leader leads a group already.
	c.cmd.SysProcAttr = attr
	if c.cmd.Env == nil {
		c.cmd.Env = c.cmd.Environ()
	}
	c.mark = proto.CommandVar + "=" + c.link.commandID + rand.Text()
	c.cmd.Env = append(slices.Clip(c.cmd.Env), c.mark)
	c.startedAt = time.Now()
	c.group, err = c.link.children.start(c.cmd)
	if err != nil {
		return err
	}
	_ = c.link.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupStarted{GroupStarted: int32(c.group)}})
	c.stdio.begin()
	return nil
}

// wait returns when the command has succeeded, or all its processes have ended.
func (c *command) wait(ctx context.Context) error {
	stopped := make(chan struct{})
	uncancelled := context.AfterFunc(ctx, func() {
		defer close(stopped)
		c.stop(ctx, proc.NewFamily(c.group))
	})
	err := proc.Wait(c.cmd)
	succeeded := err == nil && ctx.Err() == nil
	if succeeded {
		c.stdio.awaitOutputs(ctx, cmp.Or(c.cmd.WaitDelay, pipeWait))
	}
	if !uncancelled() {
		<-stopped // A shell dies at once, but its children may be cleaning up.
		if succeeded {
			c.run.logLine("the command had exited with status 0, but a background process kept its output open; " +
				"to leave a daemon running, redirect its output, as in: daemon >daemon.log 2>&1 &")
		}
		return cmp.Or(err, fmt.Errorf("the command was stopped: %w", context.Cause(ctx)))
	}
	if err != nil {
		// A child may be writing the log of the failure. None may run beside a retry.
		family := proc.NewFamily(c.group)
		grace, cancel := context.WithTimeout(ctx, c.link.grace)
		defer cancel()
		if !family.Wait(grace) {
			c.stop(ctx, family)
		}
	}
	return err
}

// stop ends a family, however long that takes.
func (c *command) stop(ctx context.Context, family *proc.Family) {
	family.Terminate(c.link.graceFor(context.Cause(ctx)))
	family.Kill(context.WithoutCancel(ctx), func(left proc.Processes) {
		_ = c.link.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Unkillable{Unkillable: left.String()}})
	})
}

// logLeftRunning names the processes that outlive the command.
func (c *command) logLeftRunning() {
	if !proc.MayHaveDescendants(c.group, c.mark, c.link.children.isRunning) {
		return
	}
	family := proc.NewFamily(c.group)
	if len(family.MembersAndDaemons(c.mark, c.startedAt)) == 0 {
		return
	}
	time.Sleep(exitWait)
	if left := family.MembersAndDaemons(c.mark, c.startedAt); len(left) > 0 {
		c.run.logLine("left running, with any further output discarded: " + left.String())
	}
}

// logLine writes plain text to the run's log.
func (r *Run) logLine(text string) {
	switch {
	case r.link != nil:
		fmt.Fprintln(&output{r.link, proto.Output_LOG}, text)
	case r.Log != nil:
		r.Log.Info(text)
	}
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
