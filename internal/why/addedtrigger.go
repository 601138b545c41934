package why

import (
	"context"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// selectTriggerPartition limits a question about an added trigger to that trigger's partition, which has the runs, the
// pause and the health that matter to it.
func (e *explainer) selectTriggerPartition(ctx context.Context, key string) error {
	i := slices.IndexFunc(e.job.Triggers, func(t model.TriggerView) bool { return t.Label == e.trigger && t.Partition != "" })
	// The trigger may have had another partition in the past, so a question about a past time searches them all.
	if i < 0 || e.partition != "" || !e.from.IsZero() && e.from.Before(e.job.Triggers[i].Previous) {
		return nil
	}
	e.selectPartition(key, e.job.Triggers[i].Partition)
	return e.loadJob(ctx, key)
}
