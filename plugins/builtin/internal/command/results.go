package command

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/jobresult"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// saveResults sets the results in the result file. It returns sdk.Skip if the file has skip=true.
func saveResults(run *sdk.Run, read func(name string) ([]byte, error)) error {
	text, err := read(ResultFile)
	skip := false
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, ErrTooLarge):
		err = jobresult.ErrTooLarge
	case err == nil:
		skip, err = parseResults(run, string(text))
	}
	switch {
	case err != nil:
		return fmt.Errorf("the command succeeded, but left an invalid %s: %w", resultVariable, err)
	case skip:
		return sdk.Skip
	}
	return nil
}

// parseResults sets a result for each name=value line. Its errors do not quote the line, because that may be part of a secret.
func parseResults(run *sdk.Run, text string) (skip bool, err error) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		// Each program that appends to the file may write a byte order mark.
		line = strings.TrimPrefix(line, "\uFEFF")
		line = strings.TrimRight(line, "\r\n")
		name, value, isPair := strings.Cut(line, "=")
		switch {
		case strings.TrimSpace(line) == "":
		case hasNUL(line):
			err = errors.New("it has a NUL byte; write the file as UTF-8 text")
		case !isPair:
			err = errors.New("it has no =; write name=value, and encode a value that has several lines, for example as base64")
		case name != jobresult.SkipName:
			err = run.SetResult(name, value)
		case value == "true" || value == "false":
			skip = value == "true"
		default:
			err = errors.New("skip must be true or false")
		}
		if err != nil {
			return false, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return skip, nil
}
