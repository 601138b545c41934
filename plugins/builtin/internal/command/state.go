package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	// StateVariable is the variable that has the path of the state file.
	StateVariable = "SIDEREAL_STATE_FILE"
	// MaxStateFile is above the limit for a state, because that limit does not count white space.
	MaxStateFile = 16 << 20
	// NoStateFile is a path that nobody can read or create, not even root.
	NoStateFile = "/dev/null/no-space-for-the-state-file"
)

// Errors from reading a state file.
var (
	ErrStateNotRegular = errors.New("it is not a regular file")
	ErrStateTooLarge   = errors.New("it is far over the limit of 1 MiB; keep large things in a file of their own")
)

// State is the content of the state file when the command starts. It is one line of JSON.
type State []byte

// LoadState returns the job's state.
func LoadState(run *sdk.Run) (State, error) {
	var text json.RawMessage
	if err := run.State.Load(&text); err != nil {
		return nil, err
	}
	var line bytes.Buffer
	if err := json.Compact(&line, text); err != nil {
		return nil, err
	}
	return append(line.Bytes(), '\n'), nil
}

// IsEmpty reports whether the job has no state.
func (s State) IsEmpty() bool { return string(s) == "{}\n" }

// Save keeps the new state that a successful command left. read returns the file's content.
func (s State) Save(run *sdk.Run, read func() ([]byte, error)) error {
	text, err := read()
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.IsEmpty():
		return nil // The state was empty, so clearing it and keeping it are the same.
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("it is gone; write {} to clear it")
	case err == nil && !bytes.Equal(text, s):
		err = run.State.Save(json.RawMessage(text))
	}
	if err != nil {
		return fmt.Errorf("the command succeeded, but left an invalid %s: %w", StateVariable, err)
	}
	return nil
}
