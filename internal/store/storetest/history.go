package storetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

func testQueuePaging(s *subject) {
	s.put(
		record(1, "a", model.Queued, 30), record(2, "a", model.Queued, 10), record(3, "a", model.Queued, 20),
		record(4, "a", model.Queued, 10), record(5, "a", model.Queued, 10), record(6, "a", model.Running, 10),
		record(7, "a", model.Queued, 10), model.Run{ID: id(8), Job: "a", Status: model.Queued}, record(9, "b", model.Queued, 10),
	)
	pages := func(size int) []int {
		var all []int
		for cursor := (model.QueueCursor{}); ; {
			page := s.queued("a", cursor, size)
			if len(page) > size {
				s.Fatalf("a page of %d has %d requests", size, len(page))
			}
			all = append(all, numbers(page)...)
			if len(page) < size {
				return all
			}
			cursor = model.QueueCursor{DueAt: page[size-1].DueAt, Run: page[size-1].ID}
		}
	}
	for size := 1; size <= 8; size++ {
		s.equal("queue", pages(size), []int{8, 2, 4, 5, 7, 3, 1})
	}
	s.put(record(2, "a", model.Retrying, 10), record(1, "a", model.Queued, 5), record(5, "a", model.Cancelled, 10))
	s.restart()
	s.equal("queue", pages(2), []int{8, 1, 4, 7, 3})
	s.equal("running", numbers(s.load().Running), []int{2, 6})
}

func testFilters(s *subject) {
	s.put(
		record(1, "a", model.Succeeded, 50), record(2, "b", model.Failed, 40), record(3, "a", model.Queued, 30),
		record(4, "a", model.Missed, 20), record(5, "a", model.Running, 10), record(6, "a", model.Succeeded, 0),
	)
	s.expect(store.RunFilter{}, 6, 5, 4, 3, 2, 1)
	s.expect(store.RunFilter{Limit: 2}, 6, 5)
	s.expect(store.RunFilter{Before: id(3)}, 2, 1)
	s.expect(store.RunFilter{Started: true, Limit: 3}, 6, 5, 2)
	s.expect(store.RunFilter{Job: "a"}, 6, 5, 4, 3, 1)
	s.expect(store.RunFilter{Job: "a", Before: id(6), Limit: 3}, 5, 4, 3)
	s.expect(store.RunFilter{Job: "a", Before: id(5), Started: true, Limit: 1}, 1)
	s.expect(store.RunFilter{Job: "c"})
}

func testTriggerFilter(s *subject) {
	var runs []model.Run
	for _, status := range []model.Status{model.Succeeded, model.Failed, model.Running, model.Queued} {
		for _, trigger := range []string{"x", "y", ""} {
			run := record(len(runs)+1, "a", status, 10)
			run.Trigger = trigger
			runs = append(runs, run)
		}
	}
	otherJob := record(13, "b", model.Failed, 10)
	otherJob.Trigger = "x"
	s.put(append(runs, otherJob)...)
	s.expect(store.RunFilter{Job: "a", Trigger: "x"}, 10, 7, 4, 1)
	s.expect(store.RunFilter{Job: "a", Trigger: "x", Before: id(10), Limit: 2}, 7, 4)
	s.expect(store.RunFilter{Job: "a", Trigger: "y", Status: model.Failed}, 5)
	s.expect(store.RunFilter{Job: "a", Trigger: "y", From: at(10), Until: at(11)}, 11, 8, 5, 2)
	s.expect(store.RunFilter{Job: "a", Trigger: "z"})
}

// testChangedJob writes records again under another job, as renaming a job does.
func testChangedJob(s *subject) {
	records := func(job string) []model.Run {
		return []model.Run{
			record(1, job, model.Succeeded, 1), record(2, job, model.Failed, 2), record(3, job, model.Succeeded, 3),
			withKey(record(4, job, model.Queued, 4), "k"),
		}
	}
	s.commit(model.Changes{
		Jobs:    []model.JobRecord{{Key: "old"}, {Key: "new"}},
		Runs:    append(records("old"), record(5, "new", model.Succeeded, 200)),
		Outputs: []model.Output{{Run: id(3), Data: []byte("final")}, {Run: id(4), Data: []byte("queued")}},
	})
	keep := store.Retention{MaxRuns: 3, Before: at(100), Newest: 3}
	s.prune(keep)
	s.expect(store.RunFilter{Job: "old"}, 4, 3, 2, 1)

	s.commit(model.Changes{Runs: records("new"), FreedKeys: []model.RequestKey{keyOf(records("old")[3])}})
	s.expect(store.RunFilter{Job: "old"})
	s.expect(store.RunFilter{Job: "new"}, 5, 4, 3, 2, 1)
	s.equal("the old job's queue", numbers(s.queued("old", model.QueueCursor{}, 10)), []int(nil))
	s.equal("the new job's queue", numbers(s.queued("new", model.QueueCursor{}, 10)), []int{4})
	s.equal("the old job's key", s.keyed("old", "k"), model.Run{})
	s.equal("the new job's key", s.keyed("new", "k"), records("new")[3])
	s.equal("a final record's output", string(s.output(3)), "final")
	s.equal("a queued record's output", string(s.output(4)), "queued")

	// The moved records count against the new job's limit only.
	s.put(record(6, "old", model.Succeeded, 200), record(7, "old", model.Succeeded, 200), record(8, "old", model.Succeeded, 200))
	s.prune(store.Retention{MaxRuns: 3, Newest: 3})
	s.expect(store.RunFilter{}, 8, 7, 6, 5, 4, 3, 2)

	// They expire once the new job has enough newer records.
	keep.MaxRuns = 100
	s.put(record(9, "new", model.Succeeded, 200))
	s.prune(keep)
	s.expect(store.RunFilter{Job: "new"}, 9, 5, 4, 3)
}

func testSearch(s *subject) {
	gap := record(2, "a", model.Missed, 50)
	gap.ScheduledAt = at(20)
	gap.LastAt = at(40)
	backfill := record(6, "a", model.Queued, 70)
	backfill.ScheduledAt = at(30)
	backfill.LastAt = at(30)
	s.put(
		record(1, "a", model.Succeeded, 10), gap, record(3, "b", model.Failed, 30), record(4, "a", model.Retrying, 0),
		record(5, "a", model.Queued, 70), backfill, record(7, "a", model.Failed, 60),
	)
	s.expect(store.RunFilter{Status: model.Failed}, 7, 3)
	s.expect(store.RunFilter{Status: model.Succeeded}, 1)
	s.expect(store.RunFilter{Status: model.Retrying, Job: "a"}, 4)
	s.expect(store.RunFilter{Status: model.Queued, Job: "a", Limit: 1}, 6)
	s.expect(store.RunFilter{Status: "no such\x00"})
	s.expect(store.RunFilter{Job: "a", From: at(30), Until: at(31)}, 6, 2)
	s.expect(store.RunFilter{Job: "a", From: at(70), Until: at(70).Add(time.Microsecond)}, 5)
	s.expect(store.RunFilter{From: at(40)}, 7, 5, 2)
	s.expect(store.RunFilter{From: at(40).Add(time.Microsecond)}, 7, 5)
	s.expect(store.RunFilter{Until: at(20)}, 4, 1)
	s.expect(store.RunFilter{Since: at(50)}, 7, 6, 5, 4, 2)
	s.expect(store.RunFilter{Since: at(30), Started: true, Before: id(7)}, 4, 3)
}

// testSearchWithManyMatches has too many matches for a store to find them by time and sort them.
func testSearchWithManyMatches(s *subject) {
	const n = runsql.MaxSorted + 10
	var runs []model.Run
	for i := range n {
		run := inPartition(record(i, "a", model.Failed, i), "p")
		run.Trigger = "x"
		runs = append(runs, run)
	}
	s.put(append(runs, record(n, "a", model.Succeeded, 0), record(n+1, "a", model.Queued, 0))...)
	s.expect(store.RunFilter{Since: at(1), Limit: 3}, n+1, n-1, n-2)
	s.expect(store.RunFilter{Since: at(1), Before: id(3)}, 2, 1)
	s.expect(store.RunFilter{Job: "a", Partition: new("p"), Limit: 2}, n-1, n-2)
	s.expect(store.RunFilter{Job: "a", Partition: new("p"), Trigger: "x", From: at(5), Until: at(7)}, 6, 5)
	s.expect(store.RunFilter{Job: "a", Status: model.Failed, Until: at(2)}, 1, 0)
	s.expect(store.RunFilter{Job: "a", Status: model.Failed, From: at(1), Limit: 2}, n-1, n-2)
}

// testTimeRangeOfAllJobs reads pages of several sizes, because a store chooses its indexes by the size and the range.
func testTimeRangeOfAllJobs(s *subject) {
	runs := hourlyHistory(400)
	// The order of ids differs from that of scheduled times for a backfill, a timer, and a range of missed times.
	runs[390].ScheduledAt = runs[50].ScheduledAt
	runs[390].LastAt = runs[50].LastAt
	runs[3] = record(3, "timer", model.Succeeded, 200*hourMillis)
	runs[380] = record(380, "request", model.Queued, 51*hourMillis)
	runs[370] = record(370, "missed", model.Missed, 370*hourMillis)
	runs[370].ScheduledAt = at(45 * hourMillis)
	s.put(runs...)
	slices.Reverse(runs)
	for _, filter := range []store.RunFilter{
		{From: at(40 * hourMillis), Until: at(60 * hourMillis)},
		{From: at(40 * hourMillis), Until: at(60 * hourMillis), Status: model.Succeeded},
		{From: at(190 * hourMillis), Until: at(200*hourMillis + 1), Started: true},
		{From: at(385 * hourMillis)},
		{Until: at(30 * hourMillis)},
		{Until: at(300 * hourMillis)},
	} {
		for _, filter.Limit = range []int{0, 1, 3, 50} {
			for _, filter.Before = range []event.RunID{0, id(350), id(55)} {
				want := slices.DeleteFunc(slices.Clone(runs), func(run model.Run) bool { return !filter.Matches(&run) })
				if filter.Limit > 0 {
					want = want[:min(len(want), filter.Limit)]
				}
				s.equal(fmt.Sprintf("the records for %+v", filter), numbers(s.runs(filter)), numbers(want))
			}
		}
	}
}

const hourMillis = 3_600_000

// hourlyHistory returns one success for each hour. Every third one took a minute.
func hourlyHistory(hours int) (runs []model.Run) {
	for n := range hours {
		run := record(n, fmt.Sprint("job", n%7), model.Succeeded, n*hourMillis)
		if n%3 == 0 {
			run.FinishedAt = run.ScheduledAt.Add(time.Minute)
		}
		runs = append(runs, run)
	}
	return runs
}

func testPruneByCount(s *subject) {
	s.commit(model.Changes{
		Jobs: []model.JobRecord{{Key: "a"}},
		Runs: []model.Run{
			record(1, "a", model.Running, 0), record(2, "a", model.Queued, 0), record(3, "a", model.Succeeded, 0),
			record(4, "b", model.Failed, 0), record(5, "a", model.Missed, 1), record(6, "a", model.Succeeded, 2),
		},
		Outputs: []model.Output{{Run: id(3), Data: []byte("old")}, {Run: id(6), Data: []byte("new")}},
	})
	keep := store.Retention{MaxRuns: 2, Newest: 1}
	s.prune(keep)
	s.expect(store.RunFilter{}, 6, 5, 4, 2, 1)
	s.equal("pruned output", s.output(3), []byte(nil))
	s.equal("kept output", string(s.output(6)), "new")

	// A record of missed times is written again as it grows, and is still one record.
	s.put(record(5, "a", model.Missed, 3))
	s.prune(keep)
	s.expect(store.RunFilter{}, 6, 5, 4, 2, 1)

	s.put(record(7, "a", model.Succeeded, 4))
	s.prune(keep)
	s.expect(store.RunFilter{}, 7, 5, 4, 2, 1)
}

func testPruneByAge(s *subject) {
	s.commit(model.Changes{
		Jobs: []model.JobRecord{{Key: "a"}},
		Runs: []model.Run{
			record(1, "a", model.Running, 0), record(2, "a", model.Succeeded, 100), record(3, "a", model.Succeeded, 10),
			record(4, "a", model.Succeeded, 20), record(5, "a", model.Succeeded, 30), record(6, "forgotten", model.Failed, 10),
		},
	})
	keep := store.Retention{MaxRuns: 100, Before: at(100), Newest: 2}
	s.prune(keep)
	s.expect(store.RunFilter{}, 5, 2, 1)

	keep.Before = at(100).Add(time.Microsecond)
	s.prune(keep)
	s.expect(store.RunFilter{}, 5, 2, 1)

	s.put(record(7, "a", model.Succeeded, 200))
	s.prune(keep)
	s.expect(store.RunFilter{}, 7, 2, 1)

	s.commit(model.Changes{ForgottenJobs: []string{"a"}})
	s.prune(keep)
	s.expect(store.RunFilter{}, 7, 1)
}

func testPruneChangedRetention(s *subject) {
	changes := model.Changes{Jobs: []model.JobRecord{{Key: "a"}}}
	for n := 1; n <= 5; n++ {
		changes.Runs = append(changes.Runs, record(n, "a", model.Succeeded, n))
	}
	s.commit(changes)
	s.prune(store.Retention{})
	s.prune(store.Retention{MaxRuns: 5, Before: at(100), Newest: 5})
	s.prune(store.Retention{MaxRuns: 5, Before: at(0), Newest: 1})
	s.expect(store.RunFilter{}, 5, 4, 3, 2, 1)
	s.prune(store.Retention{MaxRuns: 4, Before: at(0), Newest: 1})
	s.expect(store.RunFilter{}, 5, 4, 3, 2)
	s.prune(store.Retention{MaxRuns: 4, Before: at(100), Newest: 3})
	s.expect(store.RunFilter{}, 5, 4, 3)
	s.prune(store.Retention{MaxRuns: 4, Before: at(100), Newest: 1})
	s.expect(store.RunFilter{}, 5)
}

// testPruneDuringCommits has enough records for a prune to take many steps.
func testPruneDuringCommits(s *subject) {
	const (
		backlog = 3000
		batch   = 50
		total   = 6000
	)
	jobs := []string{"counted", "aged"}
	put := func(from, until int) {
		var runs []model.Run
		for n := from; n < until; n++ {
			runs = append(runs, record(n, jobs[n%2], model.Succeeded, 1-n%2))
		}
		s.commit(model.Changes{Jobs: []model.JobRecord{{Key: "aged"}}, Runs: runs})
	}
	keep := store.Retention{MaxRuns: 700, Before: at(1), Newest: 3}
	put(0, backlog)
	func() {
		defer s.repeatInBackground(func() error { return s.store.Prune(s.Context(), keep) })()
		for n := backlog; n < total; n += batch {
			put(n, n+batch)
		}
	}()
	s.prune(keep)
	s.expect(store.RunFilter{Job: "aged"}, total-1, total-3, total-5)
	counted := numbers(s.runs(store.RunFilter{Job: "counted"}))
	s.equal("records kept", len(counted), keep.MaxRuns)
	s.equal("oldest kept", slices.Min(counted), total-2*keep.MaxRuns)
}
