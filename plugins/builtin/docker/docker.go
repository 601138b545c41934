// Package docker is the built-in plugin that runs a command in a container.
//
// With the container key, the command is an exec in a running container. Docker cannot signal an
// exec, so a helper shell in the same container does that. With the image key, the command is the
// main process of a new container.
//
// Neither ends with the plugin's process. So all work is marked with the attempt's id, and each
// run first ends the work of attempts that the scheduler says have ended.
package docker

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Job is the plugin's data.
type Job struct {
	Container *string `json:"container" jsonschema:"minLength=1" jsonschema_description:"The running Compose service or container to run the command in."`
	Project   string  `json:"project" jsonschema_description:"With container: the Compose project of the service. Default: the scheduler's own project."`

	Image      *string  `json:"image" jsonschema:"minLength=1" jsonschema_description:"The image of a new container to run the command in."`
	Pull       string   `json:"pull" jsonschema:"enum=missing,enum=always,enum=never" jsonschema_description:"With image: when to pull it. Default: missing."`
	Entrypoint []string `json:"entrypoint" jsonschema_description:"With image: replaces the image's entrypoint. An empty list removes it."`
	Volumes    []string `json:"volumes" jsonschema_description:"With image: mounts, each as VOLUME:PATH or /HOST/PATH:PATH, with an optional :ro."`
	Network    string   `json:"network" jsonschema_description:"With image: the network to join."`
	Memory     Size     `json:"memory" jsonschema_description:"With image: the memory limit, such as 512M."`
	CPUs       float64  `json:"cpus" jsonschema:"minimum=0.01,maximum=10000" jsonschema_description:"With image: the CPU limit, such as 0.5."`
	Init       *bool    `json:"init" jsonschema_description:"With image: false makes the command PID 1, in place of Docker's init process."`

	Command command.Words     `json:"command" jsonschema_description:"A script for the shell, or a program and its arguments as a list."`
	Env     map[string]string `json:"env" jsonschema_description:"Variables to add to the container's environment."`
	Dir     string            `json:"dir" jsonschema_description:"The working directory. It starts at, and defaults to, the container's own."`
	Stdin   string            `json:"stdin" jsonschema_description:"Text for the command's standard input."`
	Shell   command.Words     `json:"shell" jsonschema_description:"The shell and its options as a list, or a shell to run with -ec. Default: /bin/sh."`
	User    *string           `json:"user" jsonschema:"minLength=1" jsonschema_description:"USER or USER:GROUP to run as, by name or number. Default: the container's user."`
	// Data reaches the command as SIDEREAL_DATA_<KEY>.
	Data sdk.Rest `json:"-"`
}

// markerVariable has the attempt's id. It identifies the command's processes in a container.
const markerVariable = "SIDEREAL_COMMAND_ID"

// attempt is one call of Run.
type attempt struct {
	job    *Job
	run    *sdk.Run
	docker *engine
	env    []string
	state  command.State
}

// Run runs the command.
func (j *Job) Run(ctx context.Context, run *sdk.Run) error {
	if err := j.check(run); err != nil {
		return sdk.Permanent(err)
	}
	env, err := command.Variables(run, j.Env, j.Data)
	if err != nil {
		return err
	}
	state, err := command.LoadState(run)
	if err != nil {
		return err
	}
	docker, err := connect(ctx)
	if err != nil {
		return err
	}
	defer docker.Close()
	a := &attempt{job: j, run: run, docker: docker, env: append(env, markerVariable+"="+run.AttemptID), state: state}
	defer a.reportStopping(ctx)()
	if err := a.removeLeftoverContainers(ctx); err != nil {
		return err
	}
	if j.Image != nil {
		return a.runInNewContainer(ctx)
	}
	return a.runInRunningContainer(ctx)
}

// check refuses a setting that would be ignored. The config has the same rules, to report them with a line number.
func (j *Job) check(run *sdk.Run) error {
	hasImageKeys := j.Pull != "" || j.Entrypoint != nil || len(j.Volumes) > 0 || j.Network != "" || j.Memory != 0 || j.CPUs != 0 || j.Init != nil
	switch {
	case (j.Container == nil) == (j.Image == nil):
		return errors.New("give the job either container or image")
	case j.Container != nil && (hasImageKeys || run.MaxMemory > 0):
		return errors.New("pull, entrypoint, volumes, network, memory, max_memory, cpus and init apply only to a new container; remove them, or use image")
	case j.Image != nil && j.Project != "":
		return errors.New("project applies only to container; remove it")
	}
	return nil
}

// reportStopping makes the engine wait for the work to end if ctx ends, until done is called.
func (a *attempt) reportStopping(ctx context.Context) (done func()) {
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		stopped := a.run.Stopping(ctx, "the command in "+a.job.where())
		<-finished
		stopped()
	})
	return func() {
		stop()
		close(finished)
	}
}

// where names the container in messages.
func (j *Job) where() string {
	if j.Image != nil {
		return fmt.Sprintf("the image %q", *j.Image)
	}
	return fmt.Sprintf("the container %q", *j.Container)
}

// user returns "" for the container's default user.
func (j *Job) user() string {
	if j.User == nil {
		return ""
	}
	return *j.User
}

// workingDir returns an absolute path, or "" for the container's default. base is that default.
// home is the user's home folder, or "" if it is unknown.
func (j *Job) workingDir(base, home string) (string, error) {
	dir := j.Dir
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		if own, ok := j.Env["HOME"]; ok {
			home = own
		}
		if home == "" {
			return "", fmt.Errorf("cannot run in %s: the home folder in %s is unknown; set HOME under env, or change dir", dir, j.where())
		}
		dir = path.Join(home, dir[1:])
	}
	if dir == "" || path.IsAbs(dir) {
		return dir, nil
	}
	return path.Join("/", base, dir), nil
}

// fatalSignals maps Docker's exit status for a command that a signal killed to the signal's name on Linux.
var fatalSignals = map[int]string{132: "SIGILL", 134: "SIGABRT", 135: "SIGBUS", killedStatus: "SIGKILL", 139: "SIGSEGV", 143: "SIGTERM"}

// exitError returns the run's error for an exit status other than 0.
func (a *attempt) exitError(ctx context.Context, status int) error {
	if signal, ok := fatalSignals[status]; ok {
		return fmt.Errorf("%w (%s)", sdk.ExitStatus(status), signal)
	}
	return command.ExitError(ctx, a.run, a.job.Command, status, sdk.ExitStatus(status))
}

func stoppedError(ctx context.Context) error {
	return fmt.Errorf("the command was stopped: %w", context.Cause(ctx))
}

func (j *Job) usesDefaultShell() bool { return j.Command.Text != "" && j.Shell.IsZero() }

func (j *Job) noFolderError(dir string) error {
	return fmt.Errorf("cannot run in %s: %s has no such folder; create it, or change dir", dir, j.where())
}

func (j *Job) noShellError() error {
	return fmt.Errorf("%s has no /bin/sh, so it cannot run a command that is text; write the command as a list", j.where())
}
