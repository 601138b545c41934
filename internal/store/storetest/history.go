package storetest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

func testQueuePaging(s *subject) {
	s.put(
		record(1, "a", core.Queued, 30), record(2, "b", core.Queued, 10), record(3, "a", core.Queued, 20),
		record(4, "a", core.Queued, 10), record(5, "a", core.Queued, 10), record(6, "a", core.Running, 10),
		record(7, "a", core.Queued, 10), core.Run{ID: id(8), Job: "a", Status: core.Queued},
	)
	pages := func(size int) []int {
		var all []int
		for cursor := (engine.Cursor{}); ; {
			page := s.queued(cursor, size)
			if len(page) > size {
				s.Fatalf("a page of %d has %d requests", size, len(page))
			}
			if all = append(all, numbers(page)...); len(page) < size {
				return all
			}
			cursor = engine.Cursor{DueAt: page[size-1].DueAt, Run: page[size-1].ID}
		}
	}
	for size := 1; size <= 8; size++ {
		s.equal("queue", pages(size), []int{8, 2, 4, 5, 7, 3, 1})
	}
	s.put(record(2, "b", core.Running, 10), record(1, "a", core.Queued, 5), record(5, "a", core.Cancelled, 10))
	s.restart()
	s.equal("queue", pages(2), []int{8, 1, 4, 7, 3})
	s.equal("running", numbers(s.load().Running), []int{2, 6})
}

func testFilters(s *subject) {
	s.put(
		record(1, "a", core.Succeeded, 50), record(2, "b", core.Failed, 40), record(3, "a", core.Queued, 30),
		record(4, "a", core.Missed, 20), record(5, "a", core.Running, 10), record(6, "a", core.Succeeded, 0),
	)
	s.expect(engine.RunFilter{}, 6, 5, 4, 3, 2, 1)
	s.expect(engine.RunFilter{Limit: 2}, 6, 5)
	s.expect(engine.RunFilter{Before: id(3)}, 2, 1)
	s.expect(engine.RunFilter{Started: true, Limit: 3}, 6, 5, 2)
	s.expect(engine.RunFilter{Job: "a"}, 6, 5, 4, 3, 1)
	s.expect(engine.RunFilter{Job: "a", Before: id(6), Limit: 3}, 5, 4, 3)
	s.expect(engine.RunFilter{Job: "a", Before: id(5), Started: true, Limit: 1}, 1)
	s.expect(engine.RunFilter{Job: "c"})
}

func testPruneByCount(s *subject) {
	s.commit(core.Changes{
		Jobs: []core.JobState{{Key: "a"}},
		Runs: []core.Run{
			record(1, "a", core.Running, 0), record(2, "a", core.Queued, 0), record(3, "a", core.Succeeded, 9),
			record(4, "b", core.Failed, 0), record(5, "a", core.Missed, 1), record(6, "a", core.Succeeded, 2),
		},
		Outputs: []core.Output{{Run: id(3), Data: []byte("old")}, {Run: id(6), Data: []byte("new")}},
	})
	keep := engine.Retention{MaxRuns: 2, Newest: 1}
	s.prune(keep)
	s.expect(engine.RunFilter{}, 6, 5, 4, 2, 1)
	s.equal("pruned output", s.output(3), []byte(nil))
	s.equal("kept output", string(s.output(6)), "new")

	// A record of missed times is written again as it grows, and is still one record.
	s.put(record(5, "a", core.Missed, 3))
	s.prune(keep)
	s.expect(engine.RunFilter{}, 6, 5, 4, 2, 1)

	s.put(record(7, "a", core.Succeeded, 4))
	s.prune(keep)
	s.expect(engine.RunFilter{}, 7, 6, 4, 2, 1)
}

func testPruneByAge(s *subject) {
	s.commit(core.Changes{
		Jobs: []core.JobState{{Key: "a"}},
		Runs: []core.Run{
			record(1, "a", core.Running, 0), record(2, "a", core.Succeeded, 100), record(3, "a", core.Succeeded, 10),
			record(4, "a", core.Succeeded, 20), record(5, "a", core.Succeeded, 30), record(6, "forgotten", core.Failed, 10),
		},
	})
	keep := engine.Retention{MaxRuns: 100, Before: at(100), Newest: 2}
	s.prune(keep)
	s.expect(engine.RunFilter{}, 5, 4, 2, 1)

	keep.Before = at(100).Add(time.Microsecond)
	s.prune(keep)
	s.expect(engine.RunFilter{}, 5, 4, 1)

	s.put(record(7, "a", core.Succeeded, 200))
	s.prune(keep)
	s.expect(engine.RunFilter{}, 7, 5, 1)

	s.commit(core.Changes{ForgottenJobs: []string{"a"}})
	s.prune(keep)
	s.expect(engine.RunFilter{}, 7, 1)
}

func testPruneChangedRetention(s *subject) {
	changes := core.Changes{Jobs: []core.JobState{{Key: "a"}}}
	for n := 1; n <= 5; n++ {
		changes.Runs = append(changes.Runs, record(n, "a", core.Succeeded, n))
	}
	s.commit(changes)
	s.prune(engine.Retention{})
	s.prune(engine.Retention{MaxRuns: 5, Before: at(100), Newest: 5})
	s.prune(engine.Retention{MaxRuns: 5, Before: at(0), Newest: 1})
	s.expect(engine.RunFilter{}, 5, 4, 3, 2, 1)
	s.prune(engine.Retention{MaxRuns: 4, Before: at(0), Newest: 1})
	s.expect(engine.RunFilter{}, 5, 4, 3, 2)
	s.prune(engine.Retention{MaxRuns: 4, Before: at(100), Newest: 3})
	s.expect(engine.RunFilter{}, 5, 4, 3)
	s.prune(engine.Retention{MaxRuns: 4, Before: at(100), Newest: 1})
	s.expect(engine.RunFilter{}, 5)
}

// testPruneBesideCommits has enough records for a prune to take many steps.
func testPruneBesideCommits(s *subject) {
	const backlog, batch, total = 3000, 50, 6000
	jobs := []string{"counted", "aged"}
	put := func(from, until int) {
		var runs []core.Run
		for n := from; n < until; n++ {
			runs = append(runs, record(n, jobs[n%2], core.Succeeded, 1-n%2))
		}
		s.commit(core.Changes{Jobs: []core.JobState{{Key: "aged"}}, Runs: runs})
	}
	keep := engine.Retention{MaxRuns: 700, Before: at(1), Newest: 3}
	put(0, backlog)
	func() {
		defer s.beside(func() error { return s.store.Prune(s.Context(), keep) })()
		for n := backlog; n < total; n += batch {
			put(n, n+batch)
		}
	}()
	s.prune(keep)
	s.expect(engine.RunFilter{Job: "aged"}, total-1, total-3, total-5)
	counted := numbers(s.runs(engine.RunFilter{Job: "counted"}))
	s.equal("records kept", len(counted), keep.MaxRuns)
	s.equal("oldest kept", slices.Min(counted), total-2*keep.MaxRuns)
}
