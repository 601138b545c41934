package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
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

// save keeps the new state that a successful command left.
func (s State) save(run *sdk.Run, read func(name string) ([]byte, error)) error {
	text, err := read(StateFile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.IsEmpty():
		return nil // The state was empty, so clearing it and keeping it are the same.
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("it is gone; write {} to clear it")
	case errors.Is(err, ErrTooLarge):
		err = errors.New("it is far over the limit of 1 MiB; keep large things in a file of their own")
	case err == nil && !bytes.Equal(text, s):
		err = run.State.Save(json.RawMessage(text))
	}
	if err != nil {
		return fmt.Errorf("the command succeeded, but left an invalid %s: %w", stateVariable, err)
	}
	return nil
}
