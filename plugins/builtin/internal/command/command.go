// Package command has the rules that the exec and docker plugins share: a command's
// arguments, its variables, its state and result files, and the meaning of its exit status.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Words is either a string or a list of strings.
type Words struct {
	Text string
	List []string
}

// Schema implements sdk.Schema.
func (Words) Schema() string {
	return `{"type": ["string", "array"], "minLength": 1, "minItems": 1, "items": {"type": "string"}}`
}

// UnmarshalJSON reads either form.
func (w *Words) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, &w.List)
	}
	return json.Unmarshal(data, &w.Text)
}

// IsZero reports whether the key was left out.
func (w Words) IsZero() bool { return w.Text == "" && len(w.List) == 0 }

// Args returns the program and the arguments that run a command. namedShell is the job's shell
// key. probe describes the shells of the system that the command runs on.
func Args(command, namedShell Words, probe func() (shell.System, error)) ([]string, error) {
	args := command.List
	switch {
	case len(args) > 0 && !namedShell.IsZero():
		return nil, errors.New("a command that is a list runs with no shell; remove shell, or write the command as text")
	case len(args) > 0:
	case command.Text == "":
		return nil, errors.New("the command is empty")
	case len(namedShell.List) > 0:
		args = slices.Concat(namedShell.List, []string{command.Text})
	case namedShell.Text != "":
		args = []string{namedShell.Text, "-ec", command.Text}
	default:
		var err error
		args, err = shell.Command(command.Text, probe)
		if err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(args, hasNUL) {
		return nil, errors.New("the command contains a NUL byte, which is not allowed in an argument")
	}
	return args, nil
}

// OutputWait returns how long background processes may keep a command's output open after it has succeeded.
func OutputWait(run *sdk.Run) time.Duration {
	if len(run.Event) == 0 || run.Timeout == 0 {
		return time.Minute
	}
	// A listener's default timeout is a minute too. A daemon that kept the output
	// open would cause a timeout, and each retry would repeat the alert.
	return min(run.Timeout/2, 30*time.Second)
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }

const (
	// vetoStatus is the exit status with which a veto listener vetoes a run.
	vetoStatus = 99
	// NotFoundStatus is the exit status of a shell that cannot find a command.
	NotFoundStatus = 127
	// A shell reports a command that a signal killed as 128 plus the signal's number.
	sigpipeStatus = 128 + int(syscall.SIGPIPE)
)

// ExitError returns the run's error for a command that failed with err and that exit status.
// It turns the status into a veto, or adds what the status means when it comes from a shell.
func ExitError(ctx context.Context, run *sdk.Run, command Words, status int, err error) error {
	switch {
	case status == vetoStatus && run.Veto && ctx.Err() == nil:
		return &sdk.Failure{Err: err, Veto: true}
	case status == NotFoundStatus && command.Text != "":
		return fmt.Errorf("%w (the shell's status for a command not found)", err)
	case status == sigpipeStatus:
		return fmt.Errorf("%w (SIGPIPE: a command wrote to a pipe after its reader, such as head or grep -q, had exited; "+
			"use a reader that reads all of its input, such as sed -n 1p)", err)
	}
	return err
}
