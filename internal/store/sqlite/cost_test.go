package sqlite

import (
	"errors"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

// instructions returns how many SQLite has run on the store's connections since the last call.
func (s *Store) instructions() int {
	s.writerLock <- struct{}{}
	defer func() { <-s.writerLock }()
	total := 0
	for _, c := range append([]*conn{s.writer.conn}, s.idle...) {
		for _, stmt := range c.statements {
			total += stmt.Status(sqlite3.STMTSTATUS_VM_STEP, true)
		}
	}
	return total
}

// A query that steps through the records takes several instructions for each.
func TestCostIsIndependentOfHistorySize(t *testing.T) {
	const records = 5000
	ctx := t.Context()
	instant := time.Unix(records, 0).UTC()
	l := lead(t, newPath(t))
	changes := model.Changes{Jobs: []model.JobRecord{{Key: "a"}}}
	for id := range event.RunID(records) {
		ended := instant.Add(-time.Duration(records-id) * time.Minute)
		changes.Runs = append(changes.Runs,
			model.Run{ID: 1 + id, Job: "a", Status: model.Queued, DueAt: instant, ScheduledAt: instant, LastAt: instant},
			model.Run{ID: 1 + id + records, Job: "a", Status: model.Succeeded, FinishedAt: ended, ScheduledAt: ended, LastAt: ended})
	}
	must(t, l.Commit(ctx, l.epoch, &changes))
	l.last = 2 * records
	keep := store.Retention{MaxRuns: records, Before: instant.Add(-records * time.Minute), Newest: 10, MaxSize: 1 << 30}
	must(t, l.Prune(ctx, keep))

	earlier := instant.Add(-records / 2 * time.Minute)
	later := instant.Add(time.Hour)
	runs := func(filter store.RunFilter) func() error {
		return func() error { _, err := l.Runs(ctx, filter); return err }
	}
	for name, call := range map[string]func() error{
		"Load": func() error { _, err := l.Load(ctx); return err },
		"Queued": func() error {
			_, err := l.Queued(ctx, "a", model.QueueCursor{DueAt: instant, Run: records / 2}, 5)
			return err
		},
		"Runs": func() error { _, err := l.Runs(ctx, store.RunFilter{Before: records, Limit: 5}); return err },
		"Runs of a job": func() error {
			_, err := l.Runs(ctx, store.RunFilter{Job: "a", Before: records + 3, Limit: 5})
			return err
		},
		"Runs that failed":               runs(store.RunFilter{Status: model.Failed}),
		"Runs of a job that failed":      runs(store.RunFilter{Job: "a", Status: model.Failed}),
		"Runs of a job that are queued":  runs(store.RunFilter{Job: "a", Status: model.Queued, Limit: 5}),
		"Requests at a time":             runs(store.RunFilter{Job: "a", Status: model.Queued, From: later, Until: later.Add(time.Second)}),
		"Runs started since":             runs(store.RunFilter{Since: later, Started: true}),
		"Runs of a job at a time":        runs(store.RunFilter{Job: "a", From: earlier, Until: earlier.Add(time.Second)}),
		"Runs of a job in progress then": runs(store.RunFilter{Job: "a", Since: earlier, Until: earlier, Started: true}),
		"Prune by size":                  func() error { return l.Prune(ctx, store.Retention{MaxSize: 301 * (records - 2)}) },
		"Prune when idle":                func() error { return l.Prune(ctx, keep) },
		"Commit and Prune":               func() error { return errors.Join(l.add(2, 10), l.Prune(ctx, keep)) },
	} {
		l.instructions()
		must(t, call())
		if n := l.instructions(); n == 0 || n > records/2 {
			t.Errorf("%s took %d instructions", name, n)
		}
	}
}

func TestCostIsIndependentOfTheNumberOfPartitions(t *testing.T) {
	const rows = 2000
	l := lead(t, newPath(t))
	for name, call := range storetest.FillRows(t, l.Store, l.epoch, rows) {
		l.instructions()
		must(t, call())
		if n := l.instructions(); n == 0 || n > 2*rows {
			t.Errorf("%s took %d instructions", name, n)
		}
	}
}

func TestCostOfATimeRangeIsIndependentOfHistorySize(t *testing.T) {
	const records = 5000
	l := lead(t, newPath(t))
	for name, call := range storetest.FillHistory(t, l.Store, l.epoch, records) {
		l.instructions()
		must(t, call())
		if n := l.instructions(); n == 0 || n > records/2 {
			t.Errorf("%s took %d instructions", name, n)
		}
	}
}
