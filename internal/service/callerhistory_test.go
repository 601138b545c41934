package service_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// countingStore counts the records that Runs returns.
type countingStore struct {
	store.Store
	records int
}

func (s *countingStore) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	runs, err := s.Store.Runs(ctx, filter)
	s.records += len(runs)
	return runs, err
}

func TestALargeScopeWithFewRecordsDoesNotReadAllHistory(t *testing.T) {
	const records = 30_000
	var jobs strings.Builder
	jobs.WriteString("jobs:\n")
	for i := range 101 {
		fmt.Fprintf(&jobs, "  - {name: job%d, group: mine, command: x}\n", i)
	}
	runs := make([]model.Run, records)
	for i := range runs {
		runs[i] = model.Run{ID: event.FirstRunID + event.RunID(i), Job: "theirs", Status: model.Succeeded}
	}
	var want []string
	for _, i := range []int{records - 1, records / 2, 7} {
		runs[i].Job = fmt.Sprint("mine/job", i%101)
		want = append(want, runs[i].ID.String())
	}
	history := &countingStore{Store: memory.New()}
	epoch, err := history.Lead(t.Context())
	must(t, err)
	must(t, history.Commit(t.Context(), epoch, &model.Changes{Runs: runs}))

	s := service.New(service.Options{Scheduler: startLeader(t, jobs.String()), Store: history})
	ctx := service.WithCaller(t.Context(), &service.Caller{Scope: model.Scope{"mine/*"}, IsListener: func(string) bool { return false }})
	page, err := s.Runs(ctx, client.RunsQuery{Limit: 10})
	must(t, err)
	var got []string
	for _, run := range page.Runs {
		got = append(got, run.Run)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the runs %q, want %q", got, want)
	}
	if history.records > records/2 {
		t.Errorf("%d of %d records were read", history.records, records)
	}
}
