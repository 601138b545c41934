package output

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// These lines of the Log stream say that a run waits for processes that cannot
// be killed. They are in the output because every node of a cluster can read that.
const (
	// UnkillablePrefix is followed by the names of the processes.
	UnkillablePrefix = "waiting for processes that cannot be killed: "
	// UnkillableEnded ends the wait.
	UnkillableEnded = "no longer waiting for processes that cannot be killed"
)

// Unkillable returns the names of the processes that a run in progress waits
// for because they cannot be killed, or "".
func Unkillable(stored []byte) string {
	for _, line := range slices.Backward(Decode(stored)) {
		if line.Stream != event.Log {
			continue
		}
		if line.Text == UnkillableEnded {
			break
		}
		if processes, ok := strings.CutPrefix(line.Text, UnkillablePrefix); ok {
			return processes
		}
	}
	return ""
}
