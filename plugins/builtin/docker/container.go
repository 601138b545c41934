package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// keepAliveInterval keeps a proxy from closing the helper's connection as idle, which would kill the command.
const keepAliveInterval = 20 * time.Second

// killedStatus is the exit status of a command that SIGKILL ended.
const killedStatus = 137

// runInRunningContainer runs the command as an exec.
func (a *attempt) runInRunningContainer(ctx context.Context) error {
	id, err := a.findTarget(ctx)
	if err != nil {
		return err
	}
	inspected, err := a.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return fmt.Errorf("cannot inspect %s: %w", a.job.where(), err)
	}
	target := &inspected.Container
	h := &helper{attempt: a, container: id}
	defer h.close()
	missing, err := h.ask(ctx, "missing_tools")
	switch {
	case err != nil && !a.lacksShell(ctx, id):
		return fmt.Errorf("cannot run a command in %s: %w", a.job.where(), err)
	case err != nil && a.job.usesDefaultShell():
		return fmt.Errorf("%w. A timeout or a cancellation cannot kill a command in such a container", a.job.noShellError())
	case err != nil:
		return h.runUnsupervised(ctx, target, shell.Default)
	case missing != "":
		return h.runUnsupervised(ctx, target, strings.Join(strings.Fields(missing), ", "))
	}
	return h.runSupervised(ctx, target)
}

func (a *attempt) lacksShell(ctx context.Context, id string) bool {
	_, err := a.docker.ContainerStatPath(ctx, id, client.ContainerStatPathOptions{Path: shell.Default})
	return cerrdefs.IsNotFound(err) && a.exists(ctx, id)
}

// exists tells a missing file from a missing container. Docker reports both in the same way.
func (a *attempt) exists(ctx context.Context, id string) bool {
	_, err := a.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	return err == nil
}

// isRunning is false if the container has stopped or is gone. It is true if Docker does not answer.
func (a *attempt) isRunning(ctx context.Context, id string) bool {
	inspected, err := a.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return !cerrdefs.IsNotFound(err)
	}
	return inspected.Container.State.Running && !inspected.Container.State.Restarting
}

// execOptions describes the command. It uses the helper's shell, if there is one, to learn about the container.
func (h *helper) execOptions(ctx context.Context, target *container.InspectResponse) (client.ExecCreateOptions, error) {
	options := client.ExecCreateOptions{User: h.job.user(), AttachStdin: h.job.Stdin != "", AttachStdout: true, AttachStderr: true}
	var err error
	options.Cmd, err = command.Args(h.job.Command, h.job.Shell, func() (shell.System, error) {
		output, err := h.ask(ctx, shell.ProbeScript)
		return shell.ParseProbe(output), err
	})
	if err != nil {
		return options, err
	}
	options.WorkingDir, err = h.findWorkingDir(ctx, target.Config.WorkingDir)
	if err != nil {
		return options, err
	}
	options.Env = slices.Concat(h.env, command.FileVariables(h.dir))
	// Some shells drop the variables whose names they cannot use. A command that is a list must get them.
	wouldLoseVariables := h.job.Command.Text == "" && slices.ContainsFunc(slices.Concat(target.Config.Env, h.env), hasUnusualName)
	if h.watching && !wouldLoseVariables {
		options.Cmd, options.Env = h.wrap(ctx, h.wrapperSetup(), options.Cmd, options.Env)
	}
	return options, nil
}

func hasUnusualName(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return !syntax.ValidName(name)
}

func (h *helper) findWorkingDir(ctx context.Context, base string) (string, error) {
	if h.job.Dir == "" || h.conn == nil {
		return h.job.workingDir(base, "")
	}
	home, err := h.ask(ctx, `printf %s "$HOME"`)
	if err != nil {
		return "", err
	}
	dir, err := h.job.workingDir(base, home)
	if err != nil {
		return "", err
	}
	missing, err := h.ask(ctx, "[ -d "+shell.SingleQuote(dir)+" ] || echo missing")
	if missing != "" {
		return "", h.job.noFolderError(dir)
	}
	return dir, err
}

// execution is an exec that has been started.
type execution struct {
	// ended is closed when the exec has ended and all its output is copied, or when that cannot be determined.
	ended  chan struct{}
	status int
	err    error
}

// startExec starts an exec. Ending ctx does not affect it.
func (a *attempt) startExec(ctx context.Context, id string) (*execution, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	attached, err := a.docker.ExecAttach(ctx, id, client.ExecAttachOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot start the command in %s: %w", a.job.where(), err)
	}
	e := &execution{ended: make(chan struct{})}
	go func() {
		defer close(e.ended)
		defer attached.Close()
		if err := copyStreams(&attached.HijackedResponse, a.job.Stdin, a.run.Stdout, a.run.Stderr); err != nil {
			a.run.Log.Warn("the rest of the output is lost", "error", err)
		}
		e.status, e.err = a.docker.waitForExec(ctx, id)
	}()
	return e, nil
}

// execError returns the run's error for an execution that has ended, or nil if it succeeded.
func (a *attempt) execError(ctx context.Context, e *execution, containerID string) error {
	switch {
	case ctx.Err() != nil:
		return stoppedError(ctx)
	case e.err == nil && e.status == 0:
		return nil
	case errors.Is(e.err, errExecGone) || !a.isRunning(ctx, containerID):
		return fmt.Errorf("%s stopped during the run", a.job.where())
	case e.err != nil:
		return fmt.Errorf("the command has no exit status: %w", e.err)
	case e.status == killedStatus:
		return fmt.Errorf("%w (SIGKILL; the container may have stopped or run out of memory, or the connection to Docker was lost)", sdk.ExitStatus(e.status))
	}
	return a.exitError(ctx, e.status)
}

// runSupervised runs the command, and does not return while a failed or cancelled command has processes.
func (h *helper) runSupervised(ctx context.Context, target *container.InspectResponse) error {
	if err := h.prepare(ctx); err != nil {
		return fmt.Errorf("cannot prepare the run in %s: %w", h.job.where(), err)
	}
	if h.dir == "" && !h.state.IsEmpty() {
		return fmt.Errorf("cannot create the state file: /dev/shm, /tmp and /var/tmp are all full or read-only in %s", h.job.where())
	}
	options, err := h.execOptions(ctx, target)
	if err != nil {
		return err
	}
	created, err := h.docker.ExecCreate(ctx, target.ID, options)
	if err != nil {
		return fmt.Errorf("cannot start the command in %s: %w", h.job.where(), err)
	}
	e, err := h.startExec(ctx, created.ID)
	if err != nil {
		return err
	}
	h.await(ctx, e)
	failure := h.execError(ctx, e, target.ID)
	if failure == nil {
		return h.finishSuccess(context.WithoutCancel(ctx))
	}
	// If this fails, the folder stays, and so the job's next run ends the processes.
	if err := h.finishFailure(ctx, e); err != nil && h.isRunning(context.WithoutCancel(ctx), target.ID) {
		h.run.Log.Warn("cannot end the command's processes", "error", err)
	}
	return failure
}

// await returns when the execution or ctx has ended.
func (h *helper) await(ctx context.Context, e *execution) {
	keepAlive := time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()
	for {
		select {
		case <-e.ended:
			return
		case <-ctx.Done():
			return
		case <-keepAlive.C:
			_, _ = h.ask(context.WithoutCancel(ctx), ":") // The next request tries again.
		}
	}
}

func (h *helper) finishSuccess(ctx context.Context) error {
	var outcome error
	if h.dir != "" {
		outcome = command.SaveFiles(h.run, h.state, func(name string) ([]byte, error) { return h.readFile(ctx, name) })
	}
	left, err := h.ask(ctx, "list_processes; finish")
	if left != "" {
		h.run.Log.Info("left running; unless their output is redirected, printing can end them with SIGPIPE", "processes", strings.ReplaceAll(strings.TrimSpace(left), "\n", ", "))
	}
	if err != nil {
		h.run.Log.Warn("cannot remove the state file", "error", err)
	}
	return outcome
}

// finishFailure ends the processes of a command that has failed or been cancelled.
func (h *helper) finishFailure(ctx context.Context, e *execution) error {
	uncancelled := context.WithoutCancel(ctx)
	// After a failure, a child may still be logging it, so it gets time.
	exited, err := h.waitForProcesses(uncancelled, h.run.Grace(ctx), ctx.Done())
	if err == nil && !exited {
		err = h.stop(uncancelled, h.run.Grace(ctx))
	}
	// Docker may start the command only now, if the run was cancelled at its very start.
	for err == nil {
		select {
		case <-e.ended:
			_, err = h.ask(uncancelled, "kill_all; finish")
			return err
		case <-time.After(pollInterval):
			_, err = h.ask(uncancelled, "kill_all")
		}
	}
	return err
}
