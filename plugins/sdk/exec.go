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
	// defaultWaitDelay is how long a command's output may stay open after it has succeeded.
	defaultWaitDelay = time.Minute
	// leftRunningDelay gives a process that has just closed its output time to exit, before it is reported as left running.
	leftRunningDelay = 50 * time.Millisecond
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
// status 0. Exec does not return while a process survives SIGKILL.
//
// The command's CPU time and peak memory go on the run's record. If its processes
// exceed [Run.MaxMemory], they are killed with no grace period.
//
// Where cmd.Stdout or cmd.Stderr is nil, that output becomes the run's.
func (r *Run) Exec(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &command{cmd: cmd, run: r, conn: r.connOrStub()}
	if err := c.start(); err != nil {
		_ = c.stdio.close() // Nothing has been copied.
		return err
	}
	err := c.waitAndMeasure(ctx)
	c.conn.children.release(c.group)
	// This fails only if the host is gone or the run has ended.
	_ = c.conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupEnded{GroupEnded: int32(c.group)}})
	err = cmp.Or(err, c.stdio.close())
	c.logLeftRunning()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitError{exit}
	}
	return err
}

// connOrStub returns a closed connection for a Run that a test has created.
func (r *Run) connOrStub() *runConn {
	if r.conn == nil {
		return &runConn{sender: new(sender), children: new(children), grace: time.Second, ended: true}
	}
	return r.conn
}

// command is one call of Exec.
type command struct {
	cmd   *exec.Cmd
	run   *Run
	conn  *runConn
	stdio stdio
	// marker is the variable, as NAME=VALUE, that only this command's descendants have.
	marker    string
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
	c.marker = proto.CommandVar + "=" + c.conn.commandID + rand.Text()
	c.cmd.Env = append(slices.Clip(c.cmd.Env), c.marker)
	c.startedAt = time.Now()
	c.group, err = c.conn.children.start(c.cmd)
	if err != nil {
		return err
	}
	_ = c.conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupStarted{GroupStarted: int32(c.group)}})
	c.stdio.startCopying()
	return nil
}

// wait returns when the command has succeeded, or all its processes have ended.
func (c *command) wait(ctx context.Context) error {
	stopped := make(chan struct{})
	preventStop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		c.stop(ctx, proc.NewTree(c.group))
	})
	err := proc.Wait(c.cmd)
	succeeded := err == nil && ctx.Err() == nil
	if succeeded {
		c.stdio.waitForOutputs(ctx, cmp.Or(c.cmd.WaitDelay, defaultWaitDelay))
	}
	// A context is done slightly before it starts its AfterFunc, so preventStop alone could miss a cancellation.
	if ctx.Err() != nil || !preventStop() {
		<-stopped // A shell dies at once, but its children may be cleaning up.
		if succeeded {
			c.run.logLine("the command had exited with status 0, but a background process kept its output open; " +
				"to leave a daemon running, redirect its output, as in: daemon >daemon.log 2>&1 &")
		}
		return cmp.Or(err, fmt.Errorf("the command was stopped: %w", context.Cause(ctx)))
	}
	if err != nil {
		// A child may still be logging the failure, so it gets time. It must be gone before a retry starts.
		tree := proc.NewTree(c.group)
		grace, cancel := context.WithTimeout(ctx, c.conn.grace)
		defer cancel()
		if !tree.Wait(grace) {
			c.stop(ctx, tree)
		}
	}
	return err
}

// stop sends SIGTERM and then SIGKILL, and waits with no limit until the processes have exited.
func (c *command) stop(ctx context.Context, tree *proc.Tree) {
	tree.Terminate(c.conn.graceFor(context.Cause(ctx)))
	tree.Kill(context.WithoutCancel(ctx), func(left proc.Processes) {
		_ = c.conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Unkillable{Unkillable: left.String()}})
	})
}

// logLeftRunning names the processes that outlive the command.
func (c *command) logLeftRunning() {
	if !proc.MayHaveDescendants(c.group, c.marker) {
		return
	}
	tree := proc.NewTree(c.group)
	if len(tree.MembersAndDaemons(c.marker, c.startedAt)) == 0 {
		return
	}
	time.Sleep(leftRunningDelay)
	if left := tree.MembersAndDaemons(c.marker, c.startedAt); len(left) > 0 {
		c.run.logLine("left running, with any further output discarded: " + left.String())
	}
}

// logLine writes plain text to the run's log.
func (r *Run) logLine(text string) {
	switch {
	case r.conn != nil:
		fmt.Fprintln(&output{r.conn, proto.Output_LOG}, text)
	case r.Log != nil:
		r.Log.Info(text)
	}
}

// graceFor shortens the grace period after a lease has expired, so that the command
// is killed before the whole plugin is. A command that uses too much memory gets none.
func (c *runConn) graceFor(cause error) time.Duration {
	if _, ok := errors.AsType[memoryError](cause); ok {
		return 0
	}
	if expired, ok := errors.AsType[leaseExpired](cause); ok {
		return min(c.grace, expired.timeLeft/2)
	}
	return c.grace
}

// exitError is an exec.ExitError whose message gives a fatal signal's name, such as SIGKILL.
type exitError struct{ exit *exec.ExitError }

func (e exitError) Error() string { return proc.DescribeExit(e.exit.ProcessState) }
func (e exitError) Unwrap() error { return e.exit }
