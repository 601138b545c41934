package storetest

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

func (s *subject) pruned(job string) store.Pruned {
	s.Helper()
	pruned, err := s.store.Pruned(s.Context(), job)
	s.must(err)
	return pruned
}

func (s *subject) count(job string, status model.Status) int {
	s.Helper()
	return len(s.runs(store.RunFilter{Job: job, Status: status}))
}

// series returns n records with consecutive ids from first. Each ended at the time of its number.
func series(first, n int, job string, status model.Status) []model.Run {
	runs := make([]model.Run, n)
	for i := range runs {
		runs[i] = record(first+i, job, status, first+i)
	}
	return runs
}

// testPruneByEndTime has a timer that was set before the other runs, and ends after them.
func testPruneByEndTime(s *subject) {
	s.put(record(1, "a", model.Queued, 0))
	s.put(series(2, 5, "a", model.Succeeded)...)
	s.put(record(1, "a", model.Succeeded, 100))
	s.prune(store.Retention{MaxRuns: 3})
	s.expect(store.RunFilter{}, 6, 5, 1)
	s.prune(store.Retention{MaxSize: 400})
	s.expect(store.RunFilter{}, 1)
}

func testFailuresAreKeptLonger(s *subject) {
	keep := store.Retention{MaxRuns: 4}
	s.put(series(1, 1, "a", model.Failed)...)
	s.put(series(2, 10, "a", model.Succeeded)...)
	s.prune(keep)
	s.expect(store.RunFilter{}, 11, 10, 9, 1)

	// Failures are deleted only to make room for failures, and the newest successes stay.
	s.put(series(12, 4, "a", model.Failed)...)
	s.put(series(16, 3, "a", model.Succeeded)...)
	s.prune(keep)
	s.expect(store.RunFilter{}, 18, 17, 15, 14, 13, 12)
}

func testPruneBySize(s *subject) {
	const outputSize = 10_000
	changes := model.Changes{Runs: series(1, 10, "a", model.Failed)}
	changes.Runs = append(changes.Runs, series(11, 10, "b", model.Succeeded)...)
	changes.Runs = append(changes.Runs, series(21, 1500, "c", model.Succeeded)...)
	changes.Runs = append(changes.Runs, record(2000, "c", model.Running, 0))
	for _, n := range []int{1, 2, 11, 1515, 1516, 1517, 1518, 1519, 1520, 2000} {
		changes.Outputs = append(changes.Outputs, model.Output{Run: id(n), Data: make([]byte, outputSize)})
	}
	s.commit(changes)
	oneRecord := pruning.RecordBytes(&changes.Runs[0])
	oneOutput := pruning.OutputBytes(make([]byte, outputSize))
	expect := func(maxSize int64, counts [3]int, withOutput ...int) {
		s.Helper()
		s.prune(store.Retention{MaxSize: maxSize})
		s.equal("the jobs' records", [3]int{s.count("a", model.Failed), s.count("b", model.Succeeded), s.count("c", model.Succeeded)}, counts)
		var got []int
		for _, output := range changes.Outputs {
			n := int(output.Run - id(0))
			if s.output(n) != nil {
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
	s.expect(store.RunFilter{}, 2000, 10, 9, 8, 7, 6)
}

// testPruneBySizeIsExact has many jobs of equal size, of which only one must lose its record.
func testPruneBySizeIsExact(s *subject) {
	const jobs = 450
	var runs []model.Run
	for n := range jobs {
		runs = append(runs, record(n+1, fmt.Sprintf("%03d", n), model.Succeeded, n))
	}
	s.put(runs...)
	s.prune(store.Retention{MaxSize: jobs*pruning.RecordBytes(&runs[0]) - 1})
	s.equal("records", s.count("", ""), jobs-1)
	s.prune(store.Retention{Before: at(jobs)})
	s.equal("records", s.count("", ""), 0)
}

func testPrunedTimes(s *subject) {
	runs := series(1, 5, "a", model.Succeeded)
	runs[0].Detail = &model.Detail{Rerun: &model.Rerun{Of: id(100), TriggerID: 1}}
	runs[1].TriggerID = 1
	runs[2].TriggerID = 1
	runs[3].Detail = &model.Detail{Backfill: true}
	runs[4].Detail = &model.Detail{Inputs: map[string]string{"backfill": `"backfill":true`, "rerun": `{"rerun":{}}`}}
	cancelled := record(6, "a", model.Cancelled, 6)
	cancelled.ScheduledAt = at(9000)
	cancelled.LastAt = at(9000)
	s.commit(model.Changes{Jobs: []model.JobRecord{{Key: "a"}}, Runs: append(runs, cancelled)})
	s.prune(store.Retention{})
	s.equal("before pruning", s.pruned("a"), store.Pruned{})

	s.prune(store.Retention{Before: at(100)})
	s.restart()
	want := store.Pruned{
		Any:        store.TimeRange{First: at(1), Last: at(6)},
		Succeeded:  store.TimeRange{First: at(2), Last: at(3)},
		Backfilled: store.TimeRange{First: at(1), Last: at(4)},
	}
	s.equal("after pruning", s.pruned("a"), want)

	s.commit(model.Changes{Jobs: []model.JobRecord{{Key: "a", RenamedTo: "b"}, {Key: "b"}}})
	s.commit(model.Changes{ForgottenJobs: []string{"a"}})
	s.equal("the new key", s.pruned("b"), want)
	s.equal("the forgotten key", s.pruned("a"), store.Pruned{})
}

// testSearchByTime has records of one scheduled time that ended before it, soon after it and long after it.
func testSearchByTime(s *subject) {
	var runs []model.Run
	for _, status := range []model.Status{model.Succeeded, model.Failed} {
		for _, took := range []time.Duration{-time.Millisecond, 0, 10 * time.Second, 10*time.Second + time.Millisecond} {
			run := record(len(runs)+1, "a", status, 100)
			run.FinishedAt = run.FinishedAt.Add(took)
			runs = append(runs, run)
		}
	}
	s.put(runs...)
	s.expect(store.RunFilter{Job: "a", From: at(100), Until: at(101)}, 8, 7, 6, 5, 4, 3, 2, 1)
	s.expect(store.RunFilter{Job: "a", From: at(100), Status: model.Succeeded, Before: id(4)}, 3, 2, 1)
	s.expect(store.RunFilter{Job: "a", Since: at(101), Until: at(101)}, 8, 7, 4, 3)
	s.expect(store.RunFilter{Job: "a", From: at(101)})
	s.expect(store.RunFilter{Job: "a", Until: at(100)})
}
