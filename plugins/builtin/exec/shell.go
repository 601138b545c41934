package exec

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// args returns the program and the arguments that run the command.
func (j *Job) args() ([]string, error) {
	args := j.Command.List
	switch {
	case len(args) > 0 && (j.Shell.Text != "" || len(j.Shell.List) > 0):
		return nil, errors.New("a command that is a list runs with no shell; remove shell, or write the command as text")
	case len(args) > 0:
	case j.Command.Text == "":
		return nil, errors.New("the command is empty")
	case len(j.Shell.List) > 0:
		args = slices.Concat(j.Shell.List, []string{j.Command.Text})
	case j.Shell.Text != "":
		args = []string{j.Shell.Text, "-ec", j.Command.Text}
	default:
		var err error
		args, err = shell.Command(j.Command.Text, shell.Local)
		if err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(args, hasNUL) {
		return nil, errors.New("the command contains a NUL byte, which is not allowed in an argument")
	}
	return args, nil
}

// A shell reports a command that a signal killed as 128 plus the signal's number.
const (
	notFoundStatus = 127
	sigpipeStatus  = 128 + int(syscall.SIGPIPE)
)

// explainStatus adds what an exit status means when it comes from a shell.
func (j *Job) explainStatus(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case !ok:
		return err
	case exit.ExitCode() == notFoundStatus && j.Command.Text != "":
		return fmt.Errorf("%w (the shell's status for a command not found)", err)
	case exit.ExitCode() == sigpipeStatus:
		return fmt.Errorf("%w (SIGPIPE: a command wrote to a pipe after its reader, such as head or grep -q, had exited; "+
			"use a reader that reads all of its input, such as sed -n 1p)", err)
	}
	return err
}
