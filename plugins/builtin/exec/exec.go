// Package exec is the built-in plugin that runs a command.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Job is the plugin's data.
type Job struct {
	Command command.Words     `json:"command" jsonschema:"required" jsonschema_description:"A script for the shell, or a program and its arguments as a list."`
	Env     map[string]string `json:"env" jsonschema_description:"Variables to add to the environment."`
	Dir     string            `json:"dir" jsonschema_description:"The working directory. It starts at, and defaults to, the config's folder. ~ is the user's home."`
	Stdin   string            `json:"stdin" jsonschema_description:"Text for the command's standard input."`
	Shell   command.Words     `json:"shell" jsonschema_description:"The shell and its options as a list, or a shell to run with -ec. Default: /bin/sh."`
	User    *string           `json:"user" jsonschema_description:"USER or USER:GROUP to run as, by name or number."`
	// Data reaches the command as SIDEREAL_DATA_<KEY>.
	Data sdk.Rest `json:"-"`
}

// Run runs the command.
func (j *Job) Run(ctx context.Context, run *sdk.Run) error {
	cmd, err := j.command(ctx, run)
	if err != nil {
		return err
	}
	files, err := newRunFiles(run, cmd.SysProcAttr.Credential)
	if errors.Is(err, syscall.EPERM) && j.User != nil {
		return j.notRootError()
	} else if err != nil {
		return fmt.Errorf("create the state file: %w", err)
	}
	defer files.remove()
	cmd.Env = append(cmd.Env, command.FileVariables(files.dir)...)
	cmd.WaitDelay = command.OutputWait(run)
	err = run.Exec(ctx, cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return command.ExitError(ctx, run, j.Command, exit.ExitCode(), err)
	} else if err != nil {
		return j.explain(err, cmd)
	}
	return files.save(run)
}

func (j *Job) command(ctx context.Context, run *sdk.Run) (*exec.Cmd, error) {
	args, err := command.Args(j.Command, j.Shell, shell.Local)
	if err != nil {
		return nil, err
	}
	var runAs account
	if j.User != nil {
		runAs, err = lookUpAccount(ctx, *j.User)
		if err != nil {
			return nil, err
		}
	}
	cmd := &exec.Cmd{Args: args, SysProcAttr: &syscall.SysProcAttr{Credential: runAs.credential}}
	cmd.Dir, err = j.workingDir(run, runAs)
	if err != nil {
		return nil, err
	}
	if j.Stdin != "" {
		cmd.Stdin = strings.NewReader(j.Stdin)
	}
	variables, err := command.Variables(run, j.Env, j.Data)
	if err != nil {
		return nil, err
	}
	// Of two variables with one name, the later one is used.
	cmd.Env = slices.Concat(runAs.environment(), []string{"PWD=" + cmd.Dir}, variables)
	cmd.Path, err = lookPath(args[0], cmd.Dir, cmd.Env)
	return cmd, err
}

// workingDir expands ~ as the command's own shell would.
func (j *Job) workingDir(run *sdk.Run, runAs account) (string, error) {
	dir := j.Dir
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		home := cmp.Or(j.Env["HOME"], runAs.home, os.Getenv("HOME"))
		if home == "" { // A service manager may set none.
			me, err := user.LookupId(strconv.Itoa(os.Geteuid()))
			if err != nil {
				return "", fmt.Errorf("cannot run in %s: this user has no home; set HOME under env, or change dir", dir)
			}
			home = me.HomeDir
		}
		dir = filepath.Join(home, dir[1:])
	}
	if filepath.IsAbs(dir) {
		return dir, nil
	}
	return filepath.Abs(filepath.Join(run.Dir, dir))
}

// lookPath finds a program as a shell would: in the job's own PATH, from its own directory.
func lookPath(program, dir string, env []string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	search := ""
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, nil
		}
	}
	if strings.Contains(program, " ") {
		return "", fmt.Errorf("program %q not found; in a list, each argument is an item of its own", program)
	}
	return "", fmt.Errorf("program %q not found in PATH (%s); give its path, or set PATH under env", program, search)
}

// explain adds the likely cause and a remedy to a command's error.
func (j *Job) explain(err error, cmd *exec.Cmd) error {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if !ok || cmd.Process != nil {
		return err
	}
	// A failed start does not say which of its steps failed.
	if info, statErr := os.Stat(cmd.Dir); statErr != nil || !info.IsDir() {
		return fmt.Errorf("cannot run in %s: there is no such folder; create it, or change dir", cmd.Dir)
	}
	remedy := ""
	switch {
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("program %q not found from %s; if it is a script, check its #! line too", cmd.Path, cmd.Dir)
	case errors.Is(err, syscall.EPERM) && j.User != nil:
		return j.notRootError()
	case errors.Is(err, syscall.EACCES):
		remedy = "; check that it is executable, and that its user may enter " + cmd.Dir
	case errors.Is(err, syscall.EAGAIN):
		remedy = "; the limit on processes has been reached, so raise it (ulimit -u, TasksMax or --pids-limit) or use a smaller pool"
	case errors.Is(err, syscall.ENOEXEC):
		remedy = "; a script needs a #! line"
	case errors.Is(err, syscall.E2BIG):
		remedy = "; an argument is too long (Linux allows 128 KiB), or all of them are with the variables, so pass the text as stdin"
	}
	return fmt.Errorf("cannot start %s: %w%s", cmd.Path, pathErr.Err, remedy)
}

func (j *Job) notRootError() error {
	return fmt.Errorf("cannot run as user %q: only a scheduler that runs as root can change user", *j.User)
}
