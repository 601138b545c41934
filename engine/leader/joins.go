package leader

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// joinPage limits the due rows of joins that one step handles. Each may have 64 KiB of results.
	joinPage = 128
	// joinKeysPerRead is how many keys are collected before their rows are read, and their size is checked.
	joinKeysPerRead = 64
)

// readJoins reads the due rows of joins, and the rows that the core needs in order to handle them. Once it has read
// core.StepBytes, it leaves the other due rows for the next step.
func (r *reader) readJoins(ctx context.Context, state *core.State) error {
	until, due := state.JoinsDue(r.in.Elapsed)
	if !due {
		return nil
	}
	rows, err := r.store.DueJoins(ctx, until, joinPage+1)
	if err != nil {
		return err
	}
	reads := &core.JoinReads{}
	r.in.Joins = reads
	var keys []model.JoinKey
	asked := map[model.JoinKey]bool{}
	bytes := 0
	for i := range rows {
		row := &rows[i]
		if i == joinPage || row.WakeAt.After(until) || bytes >= core.StepBytes {
			reads.NextWake = row.WakeAt
			break
		}
		reads.Due = rows[:i+1]
		bytes += row.Size()
		needed, partitions := state.JoinNeeds(row)
		reads.Partitions = append(reads.Partitions, partitions...)
		for _, key := range needed {
			if !asked[key] {
				asked[key] = true
				keys = append(keys, key)
			}
		}
		if len(keys) < joinKeysPerRead {
			continue
		}
		size, err := r.readNearestJoins(ctx, keys)
		if err != nil {
			return err
		}
		bytes += size
		keys = nil
	}
	_, err = r.readNearestJoins(ctx, keys)
	return err
}

// readNearestJoins adds the rows next to the keys to the step's inputs, and returns their size.
func (r *reader) readNearestJoins(ctx context.Context, keys []model.JoinKey) (bytes int, err error) {
	if len(keys) == 0 {
		return 0, nil
	}
	rows, err := r.store.NearestJoins(ctx, keys...)
	for i := range rows {
		bytes += rows[i].Size()
	}
	r.in.Joins.Nearest = append(r.in.Joins.Nearest, rows...)
	return bytes, err
}
