package why

import (
	"context"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// addUnkillable adds a sentence to an answer about a run in progress, or about a
// time that overlaps one, if that run waits for processes that cannot be killed.
func (in *inquiry) addUnkillable(ctx context.Context, why client.Why) (client.Why, error) {
	if why.Cause != client.CauseRunning && why.Cause != client.CauseOverlap {
		return why, nil
	}
	const maxChecked = 10
	for i := range min(len(in.job.Runs), maxChecked) {
		id := in.job.Runs[i].ID
		stored, err := in.History.Output(ctx, id)
		if err != nil {
			return why, err
		}
		if processes := output.Unkillable(stored); processes != "" {
			why.Summary += fmt.Sprintf(" Run %s has processes that cannot be killed: %s. It counts as running until they end, or until you kill them as root.", id, processes)
			break
		}
	}
	return why, nil
}
