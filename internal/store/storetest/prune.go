package storetest

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

func (s *subject) pruned(job string) engine.Pruned {
	s.Helper()
	pruned, err := s.store.Pruned(s.Context(), job)
	s.must(err)
	return pruned
}

func (s *subject) count(job string, status core.Status) int {
	s.Helper()
	return len(s.runs(engine.RunFilter{Job: job, Status: status}))
}

// series returns n records with consecutive ids from first. Each ended at the time of its number.
func series(first, n int, job string, status core.Status) []core.Run {
	runs := make([]core.Run, n)
	for i := range runs {
		runs[i] = record(first+i, job, status, first+i)
	}
	return runs
}

// testPruneByEndTime has a timer that was set before the other runs, and ends after them.
func testPruneByEndTime(s *subject) {
	s.put(record(1, "a", core.Queued, 0))
	s.put(series(2, 5, "a", core.Succeeded)...)
	s.put(record(1, "a", core.Succeeded, 100))
	s.prune(engine.Retention{MaxRuns: 3})
	s.expect(engine.RunFilter{}, 6, 5, 1)
	s.prune(engine.Retention{MaxSize: 400})
	s.expect(engine.RunFilter{}, 1)
}

func testFailuresOutlastSuccesses(s *subject) {
	keep := engine.Retention{MaxRuns: 4}
	s.put(series(1, 1, "a", core.Failed)...)
	s.put(series(2, 10, "a", core.Succeeded)...)
	s.prune(keep)
	s.expect(engine.RunFilter{}, 11, 10, 9, 1)

	// Only failures push out failures, and they leave the newest successes.
	s.put(series(12, 4, "a", core.Failed)...)
	s.put(series(16, 3, "a", core.Succeeded)...)
	s.prune(keep)
	s.expect(engine.RunFilter{}, 18, 17, 15, 14, 13, 12)
}

func testPruneBySize(s *subject) {
	const outputSize = 10_000
	changes := core.Changes{Runs: series(1, 10, "a", core.Failed)}
	changes.Runs = append(changes.Runs, series(11, 10, "b", core.Succeeded)...)
	changes.Runs = append(changes.Runs, series(21, 1500, "c", core.Succeeded)...)
	changes.Runs = append(changes.Runs, record(2000, "c", core.Running, 0))
	for _, n := range []int{1, 2, 11, 1515, 1516, 1517, 1518, 1519, 1520, 2000} {
		changes.Outputs = append(changes.Outputs, core.Output{Run: id(n), Data: make([]byte, outputSize)})
	}
	s.commit(changes)
	oneRecord := pruning.RecordBytes(&changes.Runs[0])
	oneOutput := pruning.OutputBytes(make([]byte, outputSize))
	expect := func(maxSize int64, counts [3]int, withOutput ...int) {
		s.Helper()
		s.prune(engine.Retention{MaxSize: maxSize})
		s.equal("the jobs' records", [3]int{s.count("a", core.Failed), s.count("b", core.Succeeded), s.count("c", core.Succeeded)}, counts)
		var got []int
		for _, output := range changes.Outputs {
			if n := numbers([]core.Run{{ID: output.Run}})[0]; s.output(n) != nil {
				got = append(got, n)
			}
		}
		s.equal("the runs with output", got, withOutput)
	}
	expect(1520*oneRecord+9*oneOutput, [3]int{10, 10, 1500}, 1, 2, 11, 1515, 1516, 1517, 1518, 1519, 1520, 2000)
	expect(1520*oneRecord+5*oneOutput, [3]int{10, 10, 1500}, 1, 2, 11, 1519, 1520, 2000)
	s.restart()
	// Each kind of output keeps a twentieth of the size, which is one output here.
	expect(1000*oneRecord+2*oneOutput, [3]int{10, 10, 980}, 2, 1520, 2000)
	expect(30*oneRecord, [3]int{10, 10, 10}, 2000)
	expect(14*oneRecord, [3]int{10, 2, 2}, 2000)
	expect(5*oneRecord, [3]int{5, 0, 0}, 2000)
	s.expect(engine.RunFilter{}, 2000, 10, 9, 8, 7, 6)
}

// testPruneBySizeIsExact has many jobs of equal size, of which only one must lose its record.
func testPruneBySizeIsExact(s *subject) {
	const jobs = 450
	var runs []core.Run
	for n := range jobs {
		runs = append(runs, record(n+1, fmt.Sprintf("%03d", n), core.Succeeded, n))
	}
	s.put(runs...)
	s.prune(engine.Retention{MaxSize: jobs*pruning.RecordBytes(&runs[0]) - 1})
	s.equal("records", s.count("", ""), jobs-1)
	s.prune(engine.Retention{Before: at(jobs)})
	s.equal("records", s.count("", ""), 0)
}

func testPrunedTimes(s *subject) {
	runs := series(1, 5, "a", core.Succeeded)
	runs[1].TriggerID = 1
	runs[2].TriggerID = 1
	runs[3].Detail = &core.Detail{Backfill: true}
	runs[4].Detail = &core.Detail{Inputs: map[string]string{"backfill": `"backfill":true`}}
	cancelled := record(6, "a", core.Cancelled, 6)
	cancelled.ScheduledAt = at(9000)
	cancelled.LastAt = at(9000)
	s.commit(core.Changes{Jobs: []core.JobState{{Key: "a"}}, Runs: append(runs, cancelled)})
	s.prune(engine.Retention{})
	s.equal("before pruning", s.pruned("a"), engine.Pruned{})

	s.prune(engine.Retention{Before: at(100)})
	s.restart()
	want := engine.Pruned{
		Any:        engine.TimeRange{First: at(1), Last: at(6)},
		Succeeded:  engine.TimeRange{First: at(2), Last: at(3)},
		Backfilled: engine.TimeRange{First: at(4), Last: at(4)},
	}
	s.equal("after pruning", s.pruned("a"), want)

	s.commit(core.Changes{Jobs: []core.JobState{{Key: "a", RenamedTo: "b"}, {Key: "b"}}})
	s.commit(core.Changes{ForgottenJobs: []string{"a"}})
	s.equal("the new key", s.pruned("b"), want)
	s.equal("the forgotten key", s.pruned("a"), engine.Pruned{})
}

// testSearchByTime has records of one scheduled time that ended before it, soon after it and long after it.
func testSearchByTime(s *subject) {
	var runs []core.Run
	for _, status := range []core.Status{core.Succeeded, core.Failed} {
		for _, took := range []time.Duration{-time.Millisecond, 0, 10 * time.Second, 10*time.Second + time.Millisecond} {
			run := record(len(runs)+1, "a", status, 100)
			run.FinishedAt = run.FinishedAt.Add(took)
			runs = append(runs, run)
		}
	}
	s.put(runs...)
	s.expect(engine.RunFilter{Job: "a", From: at(100), Until: at(101)}, 8, 7, 6, 5, 4, 3, 2, 1)
	s.expect(engine.RunFilter{Job: "a", From: at(100), Status: core.Succeeded, Before: id(4)}, 3, 2, 1)
	s.expect(engine.RunFilter{Job: "a", Since: at(101), Until: at(101)}, 8, 7, 4, 3)
	s.expect(engine.RunFilter{Job: "a", From: at(101)})
	s.expect(engine.RunFilter{Job: "a", Until: at(100)})
}
