package exec

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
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
		args = []string{"/bin/sh", "-ec", j.Command.Text}
	}
	if slices.ContainsFunc(args, hasNUL) {
		return nil, errors.New("the command holds a NUL byte, which no argument can carry")
	}
	return args, nil
}

// explainStatus adds what an exit status means when it comes from a shell.
func (j *Job) explainStatus(exit *exec.ExitError) error {
	if j.Command.Text != "" && exit.ExitCode() == 127 {
		return fmt.Errorf("%w (the shell's status for a command not found)", exit)
	}
	return exit
}
