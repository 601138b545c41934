package leader

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// readRows reads the paged triggers and partitions that the next step needs. Each read can add to the next one: a
// trigger that is due needs its partition.
func readRows(ctx context.Context, db store.Rows, state *core.State, in *core.Inputs, now time.Time) (err error) {
	in.RowPages = state.PendingRowPages(now)
	for i := range in.RowPages {
		if err := readRowPage(ctx, db, &in.RowPages[i]); err != nil {
			return err
		}
	}
	if names := state.NeededTriggers(in); len(names) > 0 {
		in.Triggers, err = db.Triggers(ctx, names...)
		if err != nil {
			return err
		}
	}
	in.PartitionKeys = state.NeededPartitions(in)
	if len(in.PartitionKeys) > 0 {
		in.Partitions, err = db.Partitions(ctx, in.PartitionKeys...)
	}
	return err
}

func readRowPage(ctx context.Context, db store.Rows, page *core.RowPage) (err error) {
	due := store.DueFilter{Job: page.Job, After: page.After, Until: page.Until, Limit: page.Limit}
	switch {
	case page.Kind == model.TriggerRows && page.IsScan:
		after := model.TriggerName{Job: page.Job, Name: page.After.Name}
		page.Triggers, err = db.ListTriggers(ctx, store.TriggerFilter{Job: page.Job, After: after, Limit: page.Limit})
	case page.Kind == model.TriggerRows:
		page.Triggers, err = db.DueTriggers(ctx, due)
	case page.IsScan:
		var records []model.JobRecord
		records, err = db.ListPartitions(ctx, store.PartitionFilter{Job: page.Job, After: page.After.Name, Limit: page.Limit})
		for i := range records {
			_, name := model.SplitPartitionKey(records[i].Key)
			page.Partitions = append(page.Partitions, model.WakeCursor{Name: name})
		}
	default:
		page.Partitions, err = db.DuePartitions(ctx, due)
	}
	return err
}
