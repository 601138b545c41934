package storetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// query calls a method of the subject's store that takes a filter.
func query[F, T any](s *subject, method func(context.Context, F) ([]T, error), filter F) []T {
	s.Helper()
	rows, err := method(s.Context(), filter)
	s.must(err)
	return nilIfEmpty(rows)
}

// triggers returns the triggers with those names, by id.
func (s *subject) triggers(names ...model.TriggerName) []model.Position {
	s.Helper()
	positions, err := s.store.Triggers(s.Context(), names...)
	s.must(err)
	slices.SortFunc(positions, func(a, b model.Position) int { return cmp.Compare(a.ID, b.ID) })
	return nilIfEmpty(positions)
}

// partitions returns the partitions with those keys, by key.
func (s *subject) partitions(keys ...string) []model.StoredPartition {
	s.Helper()
	partitions, err := s.store.Partitions(s.Context(), keys...)
	s.must(err)
	slices.SortFunc(partitions, func(a, b model.StoredPartition) int { return cmp.Compare(a.Record.Key, b.Record.Key) })
	return nilIfEmpty(partitions)
}

func inPartition(run model.Run, partition string) model.Run {
	run.Partition = partition
	return run
}

func testReplacedTrigger(s *subject) {
	trigger := func(id model.TriggerID) model.Position {
		return model.Position{ID: id, Job: "a", Name: "x", Added: &config.TriggerSpec{Name: "x"}, Paging: &model.Paging{WakeAt: at(1)}}
	}
	s.commit(model.Changes{Positions: []model.Position{trigger(1)}})
	s.commit(model.Changes{Positions: []model.Position{trigger(2)}, ForgottenPositions: []model.TriggerID{1}})
	s.restart()
	s.equal("triggers", s.triggers(model.TriggerName{Job: "a", Name: "x"}), []model.Position{trigger(2)})
	s.equal("snapshot", s.load(), model.Snapshot{})
}

func testPartitionWithLargeQueue(s *subject) {
	const key = "a::p"
	changes := model.Changes{Jobs: []model.JobRecord{{Key: key, Paging: &model.Paging{}}}}
	for n := 1; n <= model.QueuedWithPartition+1; n++ {
		run := inPartition(record(n, "a", model.Queued, -n), "p")
		run.Detail = &model.Detail{Inputs: map[string]string{"text": strings.Repeat("x", model.PageBytes/2)}}
		changes.Runs = append(changes.Runs, run)
	}
	s.commit(changes)
	queued := s.partitions(key, "a::other")[0].Queued
	s.equal("requests", numbers(queued), []int{9, 8, 7, 6, 5, 4, 3, 2})
	for i := range queued {
		s.equal(fmt.Sprint("inputs are omitted from request ", i), queued[i].InputsOmitted(), i >= 2)
	}
}

func testPrunePartitions(s *subject) {
	const partitions = 250 // More than the pruner reads at once.
	var changes model.Changes
	for p := range partitions {
		name := fmt.Sprint(p)
		changes.Jobs = append(changes.Jobs, model.JobRecord{Key: model.PartitionKey("a", name)})
		for n := range 3 {
			changes.Runs = append(changes.Runs, inPartition(record(3*p+n, "a", model.Succeeded, n), name))
		}
	}
	s.commit(changes)
	expect := func(keep store.Retention, each int) {
		s.Helper()
		s.prune(keep)
		s.equal("records", len(s.runs(store.RunFilter{Job: "a"})), each*partitions)
	}
	expect(store.Retention{Before: at(10), Newest: 3}, 3)
	s.restart()
	expect(store.Retention{Before: at(10), Newest: 3, MaxRuns: 2}, 2)
	keep := store.Retention{Before: at(10), Newest: 1}
	expect(keep, 1)
	expect(keep, 1)

	s.commit(model.Changes{Runs: []model.Run{inPartition(record(1000, "a", model.Succeeded, 20), "0")}, ForgottenJobs: []string{"a::1"}})
	s.restart()
	s.prune(keep)
	s.expect(store.RunFilter{Job: "a", Partition: new("0")}, 1000)
	s.expect(store.RunFilter{Job: "a", Partition: new("1")})
	s.expect(store.RunFilter{Job: "a", Partition: new("2")}, 8)
	s.equal("pruned times", s.pruned("a::2").Any, store.TimeRange{First: at(0), Last: at(1)})
}

func testPruneBySizeIsFair(s *subject) {
	var runs []model.Run
	add := func(job, partition string) {
		runs = append(runs, inPartition(record(len(runs), job, model.Succeeded, len(runs)), partition))
	}
	// The oldest records are those that must be kept.
	add("small", "")
	add("tenants", "quiet")
	for n := range 100 {
		add("tenants", "noisy")
		add("customers", fmt.Sprint(n))
	}
	s.put(runs...)
	s.prune(store.Retention{MaxSize: 3 * pruning.LargePartition})
	s.expect(store.RunFilter{Job: "small"}, 0)
	s.expect(store.RunFilter{Job: "tenants", Partition: new("quiet")}, 1)
	s.equal("records of tenants", len(s.runs(store.RunFilter{Job: "tenants"})), 38)
	s.equal("records of customers", len(s.runs(store.RunFilter{Job: "customers"})), 39)
}

func testNothingToDoIsASuccess(s *subject) {
	idle := record(2, "a", model.Skipped, 2)
	idle.Reason = event.ReasonNothingToDo
	s.put(record(1, "a", model.Failed, 1), idle, record(3, "a", model.Succeeded, 3))
	s.prune(store.Retention{MaxRuns: 1})
	s.expect(store.RunFilter{}, 3, 1)
}
