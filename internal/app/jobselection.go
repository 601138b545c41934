package app

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// pageSize is the number of jobs or records that validation reads at a time.
	pageSize = 500
	// maxSelectedKeys limits a selection by key, because each key needs its own query.
	maxSelectedKeys = 20
)

// jobSelection lists the job keys that validation reads from the engine. The empty key stands for all jobs.
type jobSelection []string

var allJobs = jobSelection{""}

// affectedJobs selects the jobs whose added definition or added triggers an edit could break.
func affectedJobs(active, next *config.Config) jobSelection {
	diff := config.Compare(active, next)
	if diff.RecompileJobs || diff.RecompileTriggers {
		return allJobs
	}
	var keys jobSelection
	for _, job := range slices.Concat(diff.Changed, diff.Removed) {
		keys = append(keys, job.Key)
		keys = append(keys, job.RenamedFrom...)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	if len(keys) > maxSelectedKeys {
		return allJobs
	}
	return keys
}

// each calls visit with each selected job that meets a condition.
func (s jobSelection) each(ctx context.Context, scheduler engine.Scheduler, only model.Condition, pageTimeout time.Duration, visit func(*model.JobView) error) error {
	for _, key := range s {
		query := model.Query{Job: key, List: true, Only: only, Limit: pageSize}
		err := eachJob(ctx, scheduler, query, pageTimeout, func(view *model.JobView) error {
			if key != "" && view.Key != key {
				return nil // The key contains a glob character, and matches another job too.
			}
			return visit(view)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachJob calls visit with each job on each page of a listing.
func eachJob(ctx context.Context, scheduler engine.Scheduler, query model.Query, pageTimeout time.Duration, visit func(*model.JobView) error) error {
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		answer, err := scheduler.Ask(pageCtx, query)
		cancel()
		if err != nil {
			return err
		}
		if answer.Refusal != nil {
			return answer.Refusal
		}
		for i := range answer.Jobs {
			if err := visit(&answer.Jobs[i]); err != nil {
				return err
			}
			query.After = answer.Jobs[i].Key
		}
		if !answer.More {
			return nil
		}
	}
}
