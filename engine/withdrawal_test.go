package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

// skippedPages can fail every read of skipped records but the first.
type skippedPages struct {
	store.Store
	failsAfterFirst bool
	reads           int
}

func (s *skippedPages) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	if filter.Status == model.Skipped {
		s.reads++
	}
	if s.failsAfterFirst && s.reads > 1 {
		return nil, errDown
	}
	return s.Store.Runs(ctx, filter)
}

// The jump leaves two pages of records, and the engine crashes before it has read both.
func TestAllFutureRecordsAreWithdrawnAndTheirTimesRun(t *testing.T) {
	const minutes = 600
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := sqlite.Open(ctx, t.TempDir()+"/sidereal.db")
	must(err)
	defer db.Close()
	cfg := parse(t, `jobs: [{name: slow, command: x, cron: "* * * * *", overlap: skip}]`)
	start := time.Date(2027, 1, 4, 0, 0, 30, 0, time.UTC)
	ahead, takes := start.AddDate(0, 0, 3), 70*time.Second
	pages := &skippedPages{Store: db}
	node := &virtual.Node{Name: "test", Store: pages, Now: start}
	node.Work = func(*model.Start) (time.Duration, model.Result) { return takes, model.Result{Status: model.Succeeded} }
	future := func(status model.Status) []model.Run {
		records, err := db.Runs(ctx, store.RunFilter{Status: status, From: ahead.Add(time.Minute)})
		must(err)
		return records
	}

	must(node.Start(ctx, cfg))
	must(node.RunUntil(ctx, start))
	node.Now = ahead
	must(node.RunUntil(ctx, ahead.Add(minutes*time.Minute)))
	if got := len(future(model.Skipped)); got < minutes/2-1 {
		t.Fatalf("the jump left only %d skipped records", got)
	}

	node.Now = start
	pages.failsAfterFirst = true
	must(node.RunUntil(ctx, start.Add(time.Second)))
	if len(future(model.Skipped)) == 0 {
		t.Fatal("the crash came after the last page")
	}
	node.Crash()
	pages.failsAfterFirst = false
	must(node.Start(ctx, cfg))
	must(node.RunUntil(ctx, start.Add(2*time.Second)))
	if left := future(model.Skipped); len(left) > 0 {
		t.Fatalf("%d future records are left", len(left))
	}

	takes = 0
	node.Stall(ahead.Sub(node.Now))
	must(node.RunUntil(ctx, ahead.Add(minutes*time.Minute)))
	runs := map[time.Time]int{}
	for _, record := range future(model.Succeeded) {
		runs[record.ScheduledAt]++
	}
	for at := ahead.Truncate(time.Minute).Add(2 * time.Minute); at.Before(node.Now.Add(-2 * time.Minute)); at = at.Add(time.Minute) {
		if runs[at] != 1 {
			t.Fatalf("%s ran %d times", at, runs[at])
		}
	}
}
