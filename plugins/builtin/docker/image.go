package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// runInNewContainer runs the command as the main process of a container, and then removes the container.
func (a *attempt) runInNewContainer(ctx context.Context) error {
	image, err := a.findImage(ctx)
	if err != nil {
		return err
	}
	host := a.hostConfig()
	if err := a.addMounts(ctx, host); err != nil {
		return err
	}
	config, err := a.containerConfig(ctx, image, host)
	if err != nil {
		return err
	}
	return a.withContainer(ctx, config, host, func(id string) error {
		if err := a.checkLimits(ctx, id, host.Resources); err != nil {
			return err
		}
		if err := a.copyStateIn(ctx, id); err != nil {
			return fmt.Errorf("cannot create the state file: %w", err)
		}
		status, err := a.runContainer(ctx, id, a.job.Stdin, a.run.Stdout, a.run.Stderr)
		switch {
		case ctx.Err() != nil:
			return stoppedError(ctx)
		case err == nil && a.wasOutOfMemory(ctx, id, status):
			return a.memoryError(status)
		case err == nil && status == 0:
			return command.SaveFiles(a.run, a.state, func(name string) ([]byte, error) { return a.copyFileOut(context.WithoutCancel(ctx), id, name) })
		case (err != nil || status == command.NotFoundStatus) && a.job.usesDefaultShell() && a.lacksShell(ctx, id):
			return a.job.noShellError()
		case err != nil:
			return err
		case status == killedStatus && a.memoryLimit() > 0:
			// Docker can miss the kernel's notification if the container exits at once.
			return fmt.Errorf("%w (SIGKILL; probably out of memory, as the container has a limit of %s)", sdk.ExitStatus(status), a.memoryLimit())
		}
		return a.exitError(ctx, status)
	})
}

func (a *attempt) containerConfig(ctx context.Context, image *client.ImageInspectResult, host *container.HostConfig) (*container.Config, error) {
	hasStdin := a.job.Stdin != ""
	config := &container.Config{
		Image: image.ID, User: a.job.user(), Entrypoint: a.job.Entrypoint,
		// Docker's init process then signals the command's children too.
		Env:       slices.Concat([]string{"TINI_KILL_PROCESS_GROUP=1"}, a.env, command.FileVariables(stateDir)),
		OpenStdin: hasStdin, StdinOnce: hasStdin, AttachStdin: hasStdin,
	}
	// A script must not become arguments of the image's entrypoint, which might ignore them and succeed.
	if len(a.job.Entrypoint) == 0 && (a.job.Entrypoint != nil || a.job.Command.Text != "") {
		config.Entrypoint = noEntrypoint()
	}
	base := ""
	if image.Config != nil {
		base = image.Config.WorkingDir
		if a.job.Entrypoint == nil && len(a.job.Command.List) > 0 && ignoresArguments(image.Config.Entrypoint) {
			return nil, fmt.Errorf("the entrypoint of %s is a shell command, which would ignore the job's command; set entrypoint: [] under data, or write the command as text", a.job.where())
		}
	}
	var err error
	config.WorkingDir, err = a.job.workingDir(base, "")
	if err == nil && config.WorkingDir != "" && config.WorkingDir != base {
		err = a.checkWorkingDir(ctx, image.ID, config.WorkingDir, host)
	}
	if err != nil || a.job.Command.IsZero() {
		return config, err
	}
	config.Cmd, err = command.Args(a.job.Command, a.job.Shell, func() (shell.System, error) { return a.probeImage(ctx, image.ID) })
	if err == nil && a.canWrap(ctx, image.ID) {
		config.Cmd, config.Env = a.wrap(ctx, "", config.Cmd, config.Env)
	}
	return config, err
}

var argumentReference = regexp.MustCompile(`\$\{?[0-9@*]`)

// ignoresArguments detects a Dockerfile's ENTRYPOINT in shell form.
func ignoresArguments(entrypoint []string) bool {
	return len(entrypoint) == 3 && strings.HasSuffix(entrypoint[0], "sh") && entrypoint[1] == "-c" && !argumentReference.MatchString(entrypoint[2])
}

// canWrap reports whether the command is a script that Docker's init process starts, in an image that has /bin/sh.
func (a *attempt) canWrap(ctx context.Context, imageID string) bool {
	if a.job.Command.Text == "" || len(a.job.Entrypoint) > 0 || !a.job.usesInit() {
		return false
	}
	if a.job.usesDefaultShell() {
		return true
	}
	_, err := a.probeImage(ctx, imageID)
	return err == nil
}

func (j *Job) usesInit() bool { return j.Init == nil || *j.Init }

// noEntrypoint is the value that makes Docker ignore the image's entrypoint.
func noEntrypoint() []string { return []string{""} }

// memoryLimit returns 0 for no limit.
func (a *attempt) memoryLimit() Size { return cmp.Or(Size(a.run.MaxMemory), a.job.Memory) }

func (a *attempt) hostConfig() *container.HostConfig {
	memory := int64(a.memoryLimit())
	return &container.HostConfig{
		NetworkMode: container.NetworkMode(a.job.Network),
		// As PID 1, the command would ignore SIGTERM unless it had a handler.
		Init: new(a.job.usesInit()),
		// By default, a container could use as much swap again.
		Resources: container.Resources{Memory: memory, MemorySwap: memory, NanoCPUs: int64(a.job.CPUs * 1e9)},
	}
}

// withContainer creates a container, calls use with its id, and removes it.
func (a *attempt) withContainer(ctx context.Context, config *container.Config, host *container.HostConfig, use func(id string) error) error {
	config.Labels = a.labels()
	config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	host.LogConfig.Type = "none" // Docker's log would keep the output with its secrets unmasked.
	// Docker would finish creating the container even if the request were cancelled.
	ctx = context.WithoutCancel(ctx)
	created, err := a.docker.ContainerCreate(ctx, client.ContainerCreateOptions{Name: a.newName(), Config: config, HostConfig: host})
	if err != nil {
		if strings.Contains(err.Error(), "bind source path does not exist") {
			err = fmt.Errorf("%w; create it on the Docker host, or correct volumes", err)
		}
		return fmt.Errorf("cannot create a container from %s: %w", a.job.where(), err)
	}
	release := a.run.OnExit(func() { _ = a.docker.remove(ctx, created.ID) }) // After an error, the next run removes it.
	defer release()
	err = use(created.ID)
	if err := a.docker.remove(ctx, created.ID); err != nil {
		a.run.Log.Warn("cannot remove the container; the next run tries again", "error", err)
	}
	return err
}

// checkLimits is needed because Docker drops a limit that the kernel cannot enforce, with only a warning.
func (a *attempt) checkLimits(ctx context.Context, id string, wanted container.Resources) error {
	if wanted.Memory == 0 && wanted.NanoCPUs == 0 {
		return nil
	}
	inspected, err := a.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return fmt.Errorf("cannot check the container's limits: %w", err)
	}
	if got := inspected.Container.HostConfig; got.Memory != wanted.Memory || got.NanoCPUs != wanted.NanoCPUs {
		return errors.New("this Docker Engine cannot enforce the job's memory or CPU limit; enable the cgroup controllers that docker info warns about, or remove the limit")
	}
	return nil
}

// runContainer starts a container, and returns its exit status when all its output is copied.
// When ctx ends, the container gets SIGTERM and, after the grace period, SIGKILL.
func (a *attempt) runContainer(ctx context.Context, id, stdin string, stdout, stderr io.Writer) (int, error) {
	attached, err := a.docker.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: stdin != "", Stdout: true, Stderr: true})
	if err != nil {
		return 0, fmt.Errorf("cannot attach to the container: %w", err)
	}
	defer attached.Close()
	uncancelled := context.WithoutCancel(ctx)
	if _, err := a.docker.ContainerStart(uncancelled, id, client.ContainerStartOptions{}); err != nil {
		return 0, fmt.Errorf("cannot start a container from %s: %w", a.job.where(), err)
	}
	exited := make(chan struct{})
	defer close(exited)
	defer context.AfterFunc(ctx, func() { a.stopContainer(uncancelled, id, a.run.Grace(ctx), exited) })()
	if err := copyStreams(&attached.HijackedResponse, stdin, stdout, stderr); err != nil {
		a.run.Log.Warn("the rest of the output is lost", "error", err)
	}
	return a.waitForContainer(uncancelled, id)
}

// waitForContainer returns the exit status. It reconnects, because a proxy may close a connection that is idle.
func (a *attempt) waitForContainer(ctx context.Context, id string) (int, error) {
	for {
		wait := a.docker.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
		select {
		case result := <-wait.Result:
			if result.Error != nil && result.Error.Message != "" {
				return 0, fmt.Errorf("the container has no exit status: %s", result.Error.Message)
			}
			return int(result.StatusCode), nil
		case err := <-wait.Error:
			if !a.exists(ctx, id) {
				return 0, fmt.Errorf("the container has no exit status: %w", err)
			}
			a.run.Log.Warn("the connection to Docker was closed, so the rest of the output is lost")
			time.Sleep(time.Second)
		}
	}
}

func (a *attempt) stopContainer(ctx context.Context, id string, grace time.Duration, exited <-chan struct{}) {
	signal := "SIGTERM"
	wait := grace
	for {
		_, _ = a.docker.ContainerKill(ctx, id, client.ContainerKillOptions{Signal: signal}) // It may have exited. If not, the loop tries again.
		select {
		case <-exited:
			return
		case <-time.After(wait):
		}
		signal = "SIGKILL"
		wait = time.Second
	}
}

// wasOutOfMemory reports whether the kernel killed any of the container's processes for lack of memory.
func (a *attempt) wasOutOfMemory(ctx context.Context, id string, status int) bool {
	if status == 0 && a.memoryLimit() == 0 {
		return false
	}
	inspected, err := a.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	return err == nil && inspected.Container.State.OOMKilled
}

func (a *attempt) memoryError(status int) error {
	cause := "out of memory"
	if limit := a.memoryLimit(); limit > 0 {
		cause += ": the container reached its limit of " + limit.String()
	}
	return sdk.MemoryExceeded(fmt.Errorf("%s (%w)", cause, sdk.ExitStatus(status)))
}

// imageShells caches a shell.System for each image id.
var imageShells sync.Map

// probeImage finds an image's shells, by running a container.
func (a *attempt) probeImage(ctx context.Context, imageID string) (shell.System, error) {
	if system, ok := imageShells.Load(imageID); ok {
		return system.(shell.System), nil
	}
	config := &container.Config{Image: imageID, Entrypoint: noEntrypoint(), Cmd: []string{shell.Default, "-c", shell.ProbeScript}}
	var output strings.Builder
	err := a.withContainer(ctx, config, &container.HostConfig{NetworkMode: "none"}, func(id string) error {
		status, err := a.runContainer(ctx, id, "", &output, io.Discard)
		switch {
		case err != nil && a.lacksShell(ctx, id):
			return a.job.noShellError()
		case err == nil && status != 0:
			return fmt.Errorf("cannot tell whether /bin/sh in %s has pipefail: it exited with status %d", a.job.where(), status)
		}
		return err
	})
	system := shell.ParseProbe(output.String())
	if err == nil {
		imageShells.Store(imageID, system)
	}
	return system, err
}
