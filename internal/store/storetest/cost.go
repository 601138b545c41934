package storetest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// FillRows gives one job a number of paged triggers and partitions. Each partition has a state, a success, a retry and a
// queued request. FillRows returns the calls whose cost must not depend on that number.
func FillRows(tb testing.TB, s store.Store, epoch store.Epoch, rows int) map[string]func() error {
	w := &rowsWorkload{subject: &subject{TB: tb, store: s, epoch: epoch}}
	// Every record is old, and is kept because it is among its partition's newest.
	keep := store.Retention{Before: at(dayMillis), Newest: 10, MaxRuns: 5, MaxSize: 1 << 30}
	w.create(rows, rows)
	w.run(rows, rows, keep)
	var changes model.Changes
	for n := 1; n <= rows; n++ {
		for i, status := range []model.Status{model.Retrying, model.Queued} {
			changes.Runs = append(changes.Runs, inPartition(record((i+1)*rows+n, rowsJob, status, n), w.customer(n)))
		}
		changes.UserStates = append(changes.UserStates, model.UserState{Job: model.PartitionKey(rowsJob, w.customer(n)), JSON: []byte("{}")})
	}
	w.commit(changes)
	w.prune(keep)

	success := w.runs(store.RunFilter{Job: rowsJob, Status: model.Succeeded, Limit: 1})[0]
	ctx := tb.Context()
	customer := w.customer(rows / 2)
	key := model.PartitionKey(rowsJob, customer)
	name := model.TriggerName{Job: rowsJob, Name: "daily-" + customer}
	middle := model.WakeCursor{At: at(dayMillis + rows/2)}
	calls := map[string]func() error{
		"Load":                  func() error { return errorOf(s.Load(ctx)) },
		"Triggers":              func() error { return errorOf(s.Triggers(ctx, name)) },
		"Partitions":            func() error { return errorOf(s.Partitions(ctx, key)) },
		"Queued of a partition": func() error { return errorOf(s.Queued(ctx, key, model.QueueCursor{}, 5)) },
		"Queued of the job":     func() error { return errorOf(s.Queued(ctx, rowsJob, model.QueueCursor{}, 5)) },
		"Prune when idle":       func() error { return s.Prune(ctx, keep) },
		"Prune by size": func() error {
			smaller := keep
			smaller.MaxSize = int64(rows-2) * pruning.RecordBytes(&success)
			return s.Prune(ctx, smaller)
		},
		"forget a partition and Prune": func() error {
			forget := model.Changes{ForgottenJobs: []string{model.PartitionKey(rowsJob, w.customer(rows))}, ForgottenPositions: []model.TriggerID{1}}
			return errors.Join(s.Commit(ctx, epoch, &forget), s.Prune(ctx, keep))
		},
	}
	for _, filter := range []store.DueFilter{{Until: at(0)}, {After: middle, Until: at(99 * dayMillis)}, {After: middle, Until: at(0)}, {After: middle, Until: middle.At}} {
		filter.Job = rowsJob
		filter.Limit = 5
		calls[fmt.Sprintf("due rows %+v", filter)] = func() error {
			return errors.Join(errorOf(s.DueTriggers(ctx, filter)), errorOf(s.DuePartitions(ctx, filter)))
		}
	}
	for _, filter := range []store.TriggerFilter{{After: name}, {Job: rowsJob, After: name}, {Job: rowsJob, Prefix: name.Name}, {Job: rowsJob, Partition: customer}} {
		filter.Limit = 5
		calls[fmt.Sprintf("ListTriggers %+v", filter)] = func() error { return errorOf(s.ListTriggers(ctx, filter)) }
	}
	for _, filter := range []store.PartitionFilter{{After: customer}, {Prefix: customer}, {Unhealthy: true}} {
		filter.Job = rowsJob
		filter.Limit = 5
		calls[fmt.Sprintf("ListPartitions %+v", filter)] = func() error { return errorOf(s.ListPartitions(ctx, filter)) }
	}
	from := at(rows / 2)
	until := at(rows/2 + 1)
	for what, filter := range map[string]store.RunFilter{
		"the job":                    {},
		"the job, retrying":          {Status: model.Retrying},
		"the job, queued at a time":  {Status: model.Queued, From: from, Until: until},
		"the job, ended lately":      {Status: model.Succeeded, From: at(rows - 1)},
		"a trigger":                  {Trigger: name.Name},
		"a trigger at a time":        {Trigger: name.Name, From: from, Until: until},
		"a trigger that succeeded":   {Trigger: name.Name, Status: model.Succeeded},
		"a partition":                {Partition: &customer},
		"a partition at a time":      {Partition: &customer, From: from, Until: until},
		"a partition that succeeded": {Partition: &customer, Status: model.Succeeded},
		"no partition":               {Partition: new("")},
	} {
		filter.Job = rowsJob
		filter.Limit = 5
		calls["Runs of "+what] = func() error { return errorOf(s.Runs(ctx, filter)) }
	}
	calls["Runs of another job"] = func() error { return errorOf(s.Runs(ctx, store.RunFilter{Job: "other", Limit: 5})) }
	return calls
}

// FillHistory commits a record for each of many hours. It returns the searches of all jobs by time whose cost must not
// depend on that number.
func FillHistory(tb testing.TB, s store.Store, epoch store.Epoch, hours int) map[string]func() error {
	(&subject{TB: tb, store: s, epoch: epoch}).put(hourlyHistory(hours)...)
	hour := func(n int) time.Time { return at(n * hourMillis) }
	calls := map[string]func() error{}
	for what, filter := range map[string]store.RunFilter{
		"an old range":                  {From: hour(100), Until: hour(120)},
		"the successes of an old range": {From: hour(100), Until: hour(120), Status: model.Succeeded},
		"an old range with few records": {From: hour(100), Until: hour(102)},
		"the oldest hours":              {Until: hour(20)},
		"the newest hours":              {From: hour(hours - 2)},
		"all but the newest hours":      {Until: hour(hours - 20)},
		"a later page of a large range": {From: hour(1), Before: id(hours / 2)},
		"a range that is in the future": {From: hour(2 * hours)},
	} {
		filter.Limit = 5
		calls["Runs of "+what] = func() error { return errorOf(s.Runs(tb.Context(), filter)) }
	}
	return calls
}

func errorOf[T any](_ T, err error) error { return err }
