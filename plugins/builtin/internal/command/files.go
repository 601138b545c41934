package command

import (
	"errors"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// A command's state file and result file are in a folder that belongs to its attempt.
const (
	StateFile  = "state.json"
	ResultFile = "results"

	stateVariable  = "SIDEREAL_STATE_FILE"
	resultVariable = "SIDEREAL_RESULT_FILE"
)

// MaxFile is the largest file that is read. It is above the limits for a state and for results, because
// those do not count white space or replaced values.
const MaxFile = 16 << 20

// Errors from reading a file.
var (
	ErrNotRegular = errors.New("it is not a regular file that can be read")
	ErrTooLarge   = errors.New("it is too large")
)

// FileVariables returns the variables that have the paths of the files in dir. If dir is empty, they have
// paths that nobody can read or create, not even root.
func FileVariables(dir string) []string {
	if dir == "" {
		return []string{stateVariable + "=/dev/null/no-space-for-the-state-file", resultVariable + "=/dev/null/no-space-for-the-result-file"}
	}
	return []string{stateVariable + "=" + dir + "/" + StateFile, resultVariable + "=" + dir + "/" + ResultFile}
}

// SaveFiles keeps the state and the results that a successful command left, and returns sdk.Skip if the command had
// nothing to do. given is the state that the command started with. read returns the content of a file in the folder.
func SaveFiles(run *sdk.Run, given State, read func(name string) ([]byte, error)) error {
	if err := given.save(run, read); err != nil {
		return err
	}
	return saveResults(run, read)
}
