package storetest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

func testQueuePaging(s *subject) {
	s.put(
		record(1, "a", core.Queued, 30), record(2, "a", core.Queued, 10), record(3, "a", core.Queued, 20),
		record(4, "a", core.Queued, 10), record(5, "a", core.Queued, 10), record(6, "a", core.Running, 10),
		record(7, "a", core.Queued, 10), core.Run{ID: id(8), Job: "a", Status: core.Queued}, record(9, "b", core.Queued, 10),
	)
	pages := func(size int) []int {
		var all []int
		for cursor := (core.Cursor{}); ; {
			page := s.queued("a", cursor, size)
			if len(page) > size {
				s.Fatalf("a page of %d has %d requests", size, len(page))
			}
			if all = append(all, numbers(page)...); len(page) < size {
				return all
			}
			cursor = core.Cursor{DueAt: page[size-1].DueAt, Run: page[size-1].ID}
		}
	}
	for size := 1; size <= 8; size++ {
		s.equal("queue", pages(size), []int{8, 2, 4, 5, 7, 3, 1})
	}
	s.put(record(2, "a", core.Retrying, 10), record(1, "a", core.Queued, 5), record(5, "a", core.Cancelled, 10))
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

func testTriggerFilter(s *subject) {
	var runs []core.Run
	for _, status := range []core.Status{core.Succeeded, core.Failed, core.Running, core.Queued} {
		for _, trigger := range []string{"x", "y", ""} {
			run := record(len(runs)+1, "a", status, 10)
			run.Trigger = trigger
			runs = append(runs, run)
		}
	}
	otherJob := record(13, "b", core.Failed, 10)
	otherJob.Trigger = "x"
	s.put(append(runs, otherJob)...)
	s.expect(engine.RunFilter{Job: "a", Trigger: "x"}, 10, 7, 4, 1)
	s.expect(engine.RunFilter{Job: "a", Trigger: "x", Before: id(10), Limit: 2}, 7, 4)
	s.expect(engine.RunFilter{Job: "a", Trigger: "y", Status: core.Failed}, 5)
	s.expect(engine.RunFilter{Job: "a", Trigger: "y", From: at(10), Until: at(11)}, 11, 8, 5, 2)
	s.expect(engine.RunFilter{Job: "a", Trigger: "z"})
}

// testChangedJob writes records again under another job, as renaming a job does.
func testChangedJob(s *subject) {
	records := func(job string) []core.Run {
		return []core.Run{
			record(1, job, core.Succeeded, 1), record(2, job, core.Failed, 2), record(3, job, core.Succeeded, 3),
			withKey(record(4, job, core.Queued, 4), "k"),
		}
	}
	s.commit(core.Changes{
		Jobs:    []core.JobState{{Key: "old"}, {Key: "new"}},
		Runs:    append(records("old"), record(5, "new", core.Succeeded, 200)),
		Outputs: []core.Output{{Run: id(3), Data: []byte("final")}, {Run: id(4), Data: []byte("queued")}},
	})
	keep := engine.Retention{MaxRuns: 3, Before: at(100), Newest: 3}
	s.prune(keep)
	s.expect(engine.RunFilter{Job: "old"}, 4, 3, 2, 1)

	s.commit(core.Changes{Runs: records("new"), FreedKeys: []core.RequestKey{keyOf(records("old")[3])}})
	s.expect(engine.RunFilter{Job: "old"})
	s.expect(engine.RunFilter{Job: "new"}, 5, 4, 3, 2, 1)
	s.equal("the old job's queue", numbers(s.queued("old", core.Cursor{}, 10)), []int(nil))
	s.equal("the new job's queue", numbers(s.queued("new", core.Cursor{}, 10)), []int{4})
	s.equal("the old job's key", s.keyed("old", "k"), core.Run{})
	s.equal("the new job's key", s.keyed("new", "k"), records("new")[3])
	s.equal("a final record's output", string(s.output(3)), "final")
	s.equal("a queued record's output", string(s.output(4)), "queued")

	// The moved records count against the new job's limit only.
	s.put(record(6, "old", core.Succeeded, 200), record(7, "old", core.Succeeded, 200), record(8, "old", core.Succeeded, 200))
	s.prune(engine.Retention{MaxRuns: 3, Newest: 3})
	s.expect(engine.RunFilter{}, 8, 7, 6, 5, 4, 3, 2)

	// They expire once the new job has enough newer records.
	keep.MaxRuns = 100
	s.put(record(9, "new", core.Succeeded, 200))
	s.prune(keep)
	s.expect(engine.RunFilter{Job: "new"}, 9, 5, 4, 3)
}

func testSearch(s *subject) {
	gap, backfill := record(2, "a", core.Missed, 50), record(6, "a", core.Queued, 70)
	gap.ScheduledAt, gap.LastAt, backfill.ScheduledAt, backfill.LastAt = at(20), at(40), at(30), at(30)
	s.put(
		record(1, "a", core.Succeeded, 10), gap, record(3, "b", core.Failed, 30), record(4, "a", core.Retrying, 0),
		record(5, "a", core.Queued, 70), backfill, record(7, "a", core.Failed, 60),
	)
	s.expect(engine.RunFilter{Status: core.Failed}, 7, 3)
	s.expect(engine.RunFilter{Status: core.Succeeded}, 1)
	s.expect(engine.RunFilter{Status: core.Retrying, Job: "a"}, 4)
	s.expect(engine.RunFilter{Status: core.Queued, Job: "a", Limit: 1}, 6)
	s.expect(engine.RunFilter{Status: "no such\x00"})
	s.expect(engine.RunFilter{Job: "a", From: at(30), Until: at(31)}, 6, 2)
	s.expect(engine.RunFilter{Job: "a", From: at(70), Until: at(70).Add(time.Microsecond)}, 5)
	s.expect(engine.RunFilter{From: at(40)}, 7, 5, 2)
	s.expect(engine.RunFilter{From: at(40).Add(time.Microsecond)}, 7, 5)
	s.expect(engine.RunFilter{Until: at(20)}, 4, 1)
	s.expect(engine.RunFilter{Since: at(50)}, 7, 6, 5, 4, 2)
	s.expect(engine.RunFilter{Since: at(30), Started: true, Before: id(7)}, 4, 3)
}

// testManyRecent has more records than a store would sort.
func testManyRecent(s *subject) {
	const n = runsql.Few + 10
	var runs []core.Run
	for i := range n {
		runs = append(runs, record(i, "a", core.Succeeded, i))
	}
	s.put(append(runs, record(n, "a", core.Succeeded, 0), record(n+1, "a", core.Queued, 0))...)
	s.expect(engine.RunFilter{Since: at(1), Limit: 3}, n+1, n-1, n-2)
	s.expect(engine.RunFilter{Since: at(1), Before: id(3)}, 2, 1)
}

func testPruneByCount(s *subject) {
	s.commit(core.Changes{
		Jobs: []core.JobState{{Key: "a"}},
		Runs: []core.Run{
			record(1, "a", core.Running, 0), record(2, "a", core.Queued, 0), record(3, "a", core.Succeeded, 0),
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
	s.expect(engine.RunFilter{}, 7, 5, 4, 2, 1)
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
	s.expect(engine.RunFilter{}, 5, 2, 1)

	keep.Before = at(100).Add(time.Microsecond)
	s.prune(keep)
	s.expect(engine.RunFilter{}, 5, 2, 1)

	s.put(record(7, "a", core.Succeeded, 200))
	s.prune(keep)
	s.expect(engine.RunFilter{}, 7, 2, 1)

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
