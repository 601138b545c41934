package postgres

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

// The planner must choose the right index, whatever the tables' statistics are.
func TestCostIsIndependentOfHistorySize(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for _, statistics := range []string{"none", "stale", "fresh"} {
		t.Run(statistics, func(t *testing.T) {
			db := server.NewDatabase(t)
			must(t, lead(t, longTimeouts(db, "other")).add(t.Context(), 100, 1))
			db.Exec(t, `ALTER TABLE sidereal.runs SET (autovacuum_enabled = off)`)
			if statistics == "stale" {
				db.Exec(t, `ANALYZE`)
			}
			options := longTimeouts(db, "a")
			options.URL += "?pool_max_conns=1"
			l := lead(t, options)
			fillHistory(t, l)
			if statistics == "fresh" {
				db.Exec(t, `ANALYZE`)
			}
			for name, call := range costlyCalls(t, l) {
				before := rowsRead(t, l)
				must(t, call())
				if n := rowsRead(t, l) - before; n > historySize/10 {
					t.Errorf("%s read %d rows", name, n)
				}
			}
			before := rowsRead(t, l)
			if _, err := l.Runs(t.Context(), store.RunFilter{}); err != nil || rowsRead(t, l)-before < historySize {
				t.Errorf("reading everything was not counted (%v)", err)
			}
		})
	}
}

func TestCostIsIndependentOfTheNumberOfPartitions(t *testing.T) {
	t.Parallel()
	const rows = 1000
	server := pgtest.Start(t)
	for _, statistics := range []string{"none", "stale", "fresh"} {
		t.Run(statistics, func(t *testing.T) {
			db := server.NewDatabase(t)
			options := longTimeouts(db, "a")
			options.URL += "?pool_max_conns=1"
			l := lead(t, options)
			must(t, l.add(t.Context(), 100, 1))
			if statistics == "stale" {
				db.Exec(t, `ANALYZE`)
			}
			must(t, l.Prune(t.Context(), store.Retention{Before: time.Now()}))
			calls := storetest.FillRows(t, l.Store, l.epoch, rows)
			if statistics == "fresh" {
				db.Exec(t, `ANALYZE`)
			}
			for name, call := range calls {
				must(t, call()) // The first call may step over the index entries of updated rows.
				before := rowsRead(t, l)
				must(t, call())
				if n := rowsRead(t, l) - before; n > rows/10 {
					t.Errorf("%s read %d rows", name, n)
				}
			}
		})
	}
}

func TestCostOfATimeRangeIsIndependentOfHistorySize(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for _, statistics := range []string{"none", "stale", "fresh"} {
		t.Run(statistics, func(t *testing.T) {
			db := server.NewDatabase(t)
			must(t, lead(t, longTimeouts(db, "other")).add(t.Context(), 100, 1))
			db.Exec(t, `ALTER TABLE sidereal.runs SET (autovacuum_enabled = off)`)
			if statistics == "stale" {
				db.Exec(t, `ANALYZE`)
			}
			options := longTimeouts(db, "a")
			options.URL += "?pool_max_conns=1"
			l := lead(t, options)
			calls := storetest.FillHistory(t, l.Store, l.epoch, historySize)
			if statistics == "fresh" {
				db.Exec(t, `ANALYZE`)
			}
			for name, call := range calls {
				before := rowsRead(t, l)
				must(t, call())
				if n := rowsRead(t, l) - before; n > historySize/10 {
					t.Errorf("%s read %d rows", name, n)
				}
			}
		})
	}
}

// The inbox is nearly always empty, so its statistics usually say that it is.
func TestCostIsIndependentOfInboxSize(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := pgtest.Start(t).NewDatabase(t)
	options := longTimeouts(db, "a")
	options.URL += "?pool_max_conns=1"
	l := lead(t, options)
	report := &store.Heartbeat{Session: 1, Join: true, Timeout: time.Hour, Lease: time.Hour, InboxLimit: 10}
	_, err := l.Sync(ctx, report)
	must(t, err)
	epoch, err := l.Elect(ctx, report.Session, report.Lease)
	must(t, err)
	fill := fmt.Sprintf(`INSERT INTO sidereal.inbox (scheduler, kind, body) SELECT 'a', 'application', '{}' FROM generate_series(1, %d)`, historySize)
	for _, sql := range []string{
		`ALTER TABLE sidereal.inbox SET (autovacuum_enabled = off)`, fill, `DELETE FROM sidereal.inbox`, `VACUUM ANALYZE sidereal.inbox`, fill,
	} {
		db.Exec(t, sql)
	}

	// A function's plan may change at its sixth call.
	for range 8 {
		before := rowsRead(t, l)
		view, err := l.Sync(ctx, report)
		must(t, err)
		decision := &store.Decision{Changes: l.Encode(&model.Changes{})}
		for _, entry := range view.Inbox {
			decision.Consumed = append(decision.Consumed, entry.ID)
		}
		must(t, l.Decide(ctx, epoch, decision))
		if n := rowsRead(t, l) - before; len(view.Inbox) != report.InboxLimit || n > historySize/10 {
			t.Errorf("taking %d inbox entries read %d rows", len(view.Inbox), n)
		}
	}
}

const historySize = 5000

func second(n event.RunID) time.Time { return time.Unix(int64(n), 0).UTC() }

func retention() store.Retention {
	return store.Retention{MaxRuns: historySize, Before: second(1), Newest: 10}
}

// fillHistory gives job a many records, and then as many requests.
func fillHistory(t *testing.T, l *leader) {
	changes := model.Changes{Jobs: []model.JobRecord{{Key: "a"}}}
	for id := event.RunID(1); id <= 2*historySize; id++ {
		run := model.Run{ID: id, Job: "a", ScheduledAt: second(id), LastAt: second(id), Status: model.Succeeded, FinishedAt: second(id)}
		if id > historySize {
			run.Status = model.Queued
			run.FinishedAt = time.Time{}
			run.DueAt = second(id)
			run.Key = id.String()
		}
		changes.Runs = append(changes.Runs, run)
	}
	must(t, l.Commit(t.Context(), l.epoch, &changes))
	l.ledger.LastRun = 2 * historySize
	must(t, l.Prune(t.Context(), retention()))
}

func costlyCalls(t *testing.T, l *leader) map[string]func() error {
	ctx := t.Context()
	late := event.RunID(historySize * 3 / 2)
	runs := func(filter store.RunFilter) func() error {
		filter.Limit = 5
		return func() error { _, err := l.Runs(ctx, filter); return err }
	}
	return map[string]func() error{
		"Load":   func() error { _, err := l.Load(ctx); return err },
		"Queued": func() error { _, err := l.Queued(ctx, "a", model.QueueCursor{DueAt: second(late)}, 5); return err },
		"Keyed":  func() error { _, err := l.Keyed(ctx, store.JobKey{Job: "a", Key: late.String()}); return err },
		"Withdraw": func() error {
			return l.Commit(ctx, l.epoch, &model.Changes{Withdrawn: []event.RunID{late + 5}, ForgottenJobs: []string{"b"}})
		},
		"free a key": func() error {
			return l.Commit(ctx, l.epoch, &model.Changes{FreedKeys: []model.RequestKey{{Job: "a", Key: (late + 6).String(), Run: late + 6}}})
		},
		"Commit and Prune":        func() error { return errors.Join(l.add(ctx, 3, 10), l.Prune(ctx, retention())) },
		"Prune by size":           func() error { return l.Prune(ctx, store.Retention{MaxSize: 301 * (historySize - 2)}) },
		"a job, at a time":        runs(store.RunFilter{Job: "a", From: second(historySize / 2), Until: second(historySize/2 + 1)}),
		"a job, in progress then": runs(store.RunFilter{Job: "a", Since: second(historySize / 2), Until: second(historySize / 2), Started: true}),
		"all":                     runs(store.RunFilter{Before: late}),
		"failed":                  runs(store.RunFilter{Status: model.Failed}),
		"a job":                   runs(store.RunFilter{Job: "a", Before: historySize / 2}),
		"a job, failed":           runs(store.RunFilter{Job: "a", Status: model.Failed}),
		"a job, queued":           runs(store.RunFilter{Job: "a", Status: model.Queued}),
		"another job":             runs(store.RunFilter{Job: "b"}),
		"another, started":        runs(store.RunFilter{Job: "b", Started: true}),
		"requests at a time":      runs(store.RunFilter{Job: "a", Status: model.Queued, From: second(late), Until: second(late + 1)}),
		"since":                   runs(store.RunFilter{Since: second(late)}),
		"started since":           runs(store.RunFilter{Since: second(late), Started: true}),
	}
}

// rowsRead counts the rows and index entries that the store's one connection has read.
func rowsRead(t *testing.T, l *leader) (n int) {
	_, err := l.pool.Exec(t.Context(), `SELECT pg_stat_force_next_flush()`)
	if sqlState(err) == "42883" {
		t.Skip("counting rows needs PostgreSQL 15")
	}
	must(t, err)
	must(t, l.pool.QueryRow(t.Context(),
		`SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'sidereal'::regnamespace`).Scan(&n))
	return n
}
