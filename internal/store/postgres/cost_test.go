package postgres

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

// forEachKindOfStatistics runs a test with no statistics, with those of a nearly empty store, and with current ones.
// The planner must choose the right index in each case. The test calls analyze once it has filled the store.
func forEachKindOfStatistics(t *testing.T, test func(t *testing.T, l *leader, analyze func())) {
	server := pgtest.Start(t)
	for _, statistics := range []string{"none", "stale", "fresh"} {
		t.Run(statistics, func(t *testing.T) {
			db := server.NewDatabase(t)
			must(t, lead(t, longTimeouts(db, "other")).add(t.Context(), 100, 1))
			db.Exec(t, `ALTER TABLE sidereal.runs SET (autovacuum_enabled = off)`)
			if statistics == "stale" {
				db.Exec(t, `ANALYZE`)
			}
			test(t, leadWithOneConnection(t, db), func() {
				if statistics == "fresh" {
					db.Exec(t, `ANALYZE`)
				}
			})
		})
	}
}

// leadWithOneConnection returns a leader whose work readCounter can count.
func leadWithOneConnection(t *testing.T, db pgtest.Database) *leader {
	options := longTimeouts(db, "a")
	options.URL += "?pool_max_conns=1"
	return lead(t, options)
}

func expectFewRowsRead(t *testing.T, l *leader, calls map[string]func() error, limit int) {
	t.Helper()
	for name, call := range calls {
		before := rowsRead(t, l)
		must(t, call())
		if n := rowsRead(t, l) - before; n > limit {
			t.Errorf("%s read %d rows", name, n)
		}
	}
}

func TestCostIsIndependentOfHistorySize(t *testing.T) {
	t.Parallel()
	forEachKindOfStatistics(t, func(t *testing.T, l *leader, analyze func()) {
		fillHistory(t, l)
		analyze()
		expectFewRowsRead(t, l, costlyCalls(t, l), historySize/10)
		before := rowsRead(t, l)
		if _, err := l.Runs(t.Context(), store.RunFilter{}); err != nil || rowsRead(t, l)-before < historySize {
			t.Errorf("reading everything was not counted (%v)", err)
		}
	})
}

func TestCostIsIndependentOfTheNumberOfPartitions(t *testing.T) {
	t.Parallel()
	const rows = 1000
	forEachKindOfStatistics(t, func(t *testing.T, l *leader, analyze func()) {
		must(t, l.Prune(t.Context(), store.Retention{Before: time.Now()}))
		calls := storetest.FillRows(t, l.Store, l.epoch, rows)
		analyze()
		for name, call := range calls {
			must(t, call()) // The first call may step over the index entries of updated rows.
			expectFewRowsRead(t, l, map[string]func() error{name: call}, rows/10)
		}
	})
}

func TestCostOfATimeRangeIsIndependentOfHistorySize(t *testing.T) {
	t.Parallel()
	forEachKindOfStatistics(t, func(t *testing.T, l *leader, analyze func()) {
		calls := storetest.FillHistory(t, l.Store, l.epoch, historySize)
		analyze()
		expectFewRowsRead(t, l, calls, historySize/10)
	})
}

func TestCostOfATakeoverIsIndependentOfRecentRuns(t *testing.T) {
	t.Parallel()
	const rows = 1000
	forEachKindOfStatistics(t, func(t *testing.T, l *leader, analyze func()) {
		ctx := t.Context()
		// The first commit starts a run for each trigger. The second ends the runs, and gives every row a later wake time.
		for day, status := range []model.Status{model.Running, model.Succeeded} {
			var changes model.Changes
			for i := 1; i <= rows; i++ {
				job := fmt.Sprint("job", i%2)
				name := fmt.Sprint(i)
				paging := &model.Paging{WakeAt: time.Date(2030, 1, 1+day, 0, 0, 0, 0, time.UTC)}
				changes.Runs = append(changes.Runs, model.Run{ID: event.RunID(i), Job: job, Status: status})
				changes.Jobs = append(changes.Jobs, model.JobRecord{Key: model.PartitionKey(job, name), Paging: paging})
				changes.Positions = append(changes.Positions,
					model.Position{ID: model.TriggerID(i), Job: job, Name: name, Added: &config.TriggerSpec{}, Paging: paging})
			}
			must(t, l.Commit(ctx, l.epoch, &changes))
		}
		analyze()
		must(t, l.Prune(ctx, store.Retention{}))
		due := store.DueFilter{Job: "job1", Until: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), Limit: 5}
		expectFewRowsRead(t, l, map[string]func() error{
			"Load":          func() error { _, err := l.Load(ctx); return err },
			"DueTriggers":   func() error { _, err := l.DueTriggers(ctx, due); return err },
			"DuePartitions": func() error { _, err := l.DuePartitions(ctx, due); return err },
		}, rows/10)
	})
}

// An insert tries each page that the free space map wrongly lists as having room.
func TestCostOfANewTriggerIsIndependentOfEarlierUpdates(t *testing.T) {
	t.Parallel()
	const rows, maxPages = 5000, 20
	db := pgtest.Start(t).NewDatabase(t)
	l := leadWithOneConnection(t, db)
	db.Exec(t, `ALTER TABLE sidereal.positions SET (autovacuum_enabled = off)`)
	// Rows of this size leave room in each page for a smaller one.
	paged := make([]model.Position, rows)
	for i := range paged {
		paged[i] = model.Position{
			ID: model.TriggerID(i + 1), Job: "a", Name: fmt.Sprint(i), Schedule: strings.Repeat("x", 400),
			Added: &config.TriggerSpec{}, Paging: &model.Paging{},
		}
	}
	for day := range 2 {
		for i := range paged {
			paged[i].Paging.WakeAt = time.Date(2030, 1, 1+day, 0, 0, 0, 0, time.UTC)
		}
		must(t, l.Commit(t.Context(), l.epoch, &model.Changes{Positions: paged}))
		if day == 0 {
			db.Exec(t, `VACUUM sidereal.positions`)
		}
	}

	const pagesRead = `SELECT pg_stat_get_blocks_fetched('sidereal.positions'::regclass)`
	// A connection inserts into its previous page until that is full, and only then uses the map.
	for id := model.TriggerID(rows + 1); id <= rows+100; id++ {
		before := readCounter(t, l, pagesRead)
		must(t, l.Commit(t.Context(), l.epoch, &model.Changes{Positions: []model.Position{{ID: id, Job: "b"}}}))
		if n := readCounter(t, l, pagesRead) - before; n < 1 || n > maxPages {
			t.Fatalf("inserting one trigger read %d pages", n)
		}
	}
}

// The inbox is nearly always empty, so its statistics usually say that it is.
func TestCostIsIndependentOfInboxSize(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := pgtest.Start(t).NewDatabase(t)
	l := leadWithOneConnection(t, db)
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
func rowsRead(t *testing.T, l *leader) int {
	return readCounter(t, l, `SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'sidereal'::regnamespace`)
}

// readCounter runs a query of PostgreSQL's statistics, once they include the work of the store's one connection.
func readCounter(t *testing.T, l *leader, query string) (n int) {
	_, err := l.pool.Exec(t.Context(), `SELECT pg_stat_force_next_flush()`)
	if sqlState(err) == "42883" {
		t.Skip("counting rows needs PostgreSQL 15")
	}
	must(t, err)
	must(t, l.pool.QueryRow(t.Context(), query).Scan(&n))
	return n
}
