package why

import (
	"context"
	"errors"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// selectTriggerPartition limits a question about an added trigger to that trigger's partition, which has the runs, the
// pause and the health that matter to it. query is the query that gave the whole job's view.
func (e *explainer) selectTriggerPartition(ctx context.Context, query model.Query) error {
	i := slices.IndexFunc(e.job.Triggers, func(t model.TriggerView) bool { return t.Label == e.trigger && t.Partition != "" })
	// The trigger may have had another partition in the past. So all records are searched, unless there are very many.
	searchAll := !e.from.IsZero() && e.job.PagedTriggers() == 0
	if i < 0 || e.partition != "" || searchAll {
		return nil
	}
	query.Partition = e.job.Triggers[i].Partition
	answer, err := e.AskJob(ctx, query)
	if refusal, ok := errors.AsType[*model.Refusal](err); ok && refusal.Kind == model.NotFound {
		// The partition does not exist until it has had a run.
		e.History = partitionHistory{e.History, query.Job, query.Partition}
		e.job.Runs = nil
		e.job.Unfinished = 0
		e.job.Rows = nil
		return nil
	}
	if err != nil {
		return err
	}
	e.selectPartition(query.Job, query.Partition)
	e.scheduler = answer
	e.job = &e.scheduler.Jobs[0]
	return nil
}
