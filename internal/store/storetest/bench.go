package storetest

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Bench measures commits, and the reads that a long history could slow down. Each committed run writes its
// start, its outcome, its job's record and its trigger's position.
func Bench(b *testing.B, factory Factory) {
	for _, size := range []struct{ jobs, records int }{{100, 0}, {10_000, 0}, {10_000, 1_000_000}} {
		b.Run(fmt.Sprintf("jobs=%d,records=%d", size.jobs, size.records), func(b *testing.B) {
			w := newWorkload(newSubject(b, factory), size.jobs)
			for w.started < size.records {
				w.advance(size.jobs)
			}
			w.advance(0)
			if size.records > 0 {
				w.benchHistory(b)
			}
			for _, batch := range []int{10, 100, 1000} {
				b.Run(fmt.Sprint("commit ", batch), func(b *testing.B) { w.benchCommit(b, batch) })
			}
		})
	}
}

func (w *workload) benchCommit(b *testing.B, batch int) {
	began := w.cpuTime()
	for b.Loop() {
		w.advance(batch)
	}
	b.ReportMetric(float64((w.cpuTime()-began).Microseconds())/float64(b.N*batch), "cpu-µs/run")
	b.ReportMetric(float64(b.N*batch)/b.Elapsed().Seconds(), "runs/s")
}

// queue adds the given number of timers to one job.
func (w *workload) queue(job string, timers int) {
	for range timers / 1000 {
		var runs []model.Run
		for range 1000 {
			w.started++
			runs = append(runs, record(w.started, job, model.Queued, w.started))
		}
		w.put(runs...)
	}
}

func (w *workload) benchHistory(b *testing.B) {
	ran := w.started
	w.queue("timers", ran)
	keep := store.Retention{MaxRuns: 1000, Before: at(0), Newest: 10}
	began := time.Now()
	w.prune(keep)
	first := time.Since(began)
	b.Run("idle prune", func(b *testing.B) {
		for b.Loop() {
			w.prune(keep)
		}
		b.ReportMetric(float64(first.Milliseconds()), "first-ms")
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			w.load()
		}
	})
	job := w.jobs[0].Key
	early := at(len(w.jobs))
	late := at(ran + 1000)
	for _, search := range []struct {
		name   string
		filter store.RunFilter
	}{
		{"all", store.RunFilter{}},
		{"failed", store.RunFilter{Status: model.Failed}},
		{"running", store.RunFilter{Status: model.Running}},
		{"succeeded", store.RunFilter{Status: model.Succeeded}},
		{"a job", store.RunFilter{Job: job}},
		{"a job, failed", store.RunFilter{Job: job, Status: model.Failed}},
		{"a job, at a time", store.RunFilter{Job: job, From: early, Until: early.Add(time.Millisecond)}},
		{"timers", store.RunFilter{Job: "timers", Status: model.Queued}},
		{"timers, failed", store.RunFilter{Job: "timers", Status: model.Failed}},
		{"timers, started", store.RunFilter{Job: "timers", Started: true}},
		{"timers, at a time", store.RunFilter{Job: "timers", From: late, Until: late.Add(time.Millisecond)}},
		{"since just now", store.RunFilter{Since: at(ran)}},
		{"since just now, started", store.RunFilter{Since: at(ran + 1), Started: true}},
		{"since long ago", store.RunFilter{Since: early}},
	} {
		search.filter.Limit = 100
		b.Run("runs of "+search.name, func(b *testing.B) {
			for b.Loop() {
				w.runs(search.filter)
			}
		})
	}
}

// cpuTime returns this process's CPU time, which excludes waiting for the disk and for other processes.
func (s *subject) cpuTime() time.Duration {
	var usage syscall.Rusage
	s.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// workload runs its jobs in turn.
type workload struct {
	*subject
	jobs    []model.JobRecord
	started int
	running []model.Run
	changes model.Changes
}

func newWorkload(s *subject, jobs int) *workload {
	w := &workload{subject: s}
	for n := range jobs {
		w.jobs = append(w.jobs, model.JobRecord{Key: fmt.Sprint("group/job-", n)})
	}
	w.commit(model.Changes{Jobs: w.jobs})
	return w
}

// advance ends the runs in progress and starts n more, in one commit.
func (w *workload) advance(n int) {
	c := &w.changes
	c.Runs = c.Runs[:0]
	c.Positions = c.Positions[:0]
	c.Jobs = c.Jobs[:0]
	for _, run := range w.running {
		run.Status = model.Succeeded
		run.FinishedAt = at(w.started)
		if run.ID%1009 == 0 {
			run.Status = model.Failed
		}
		c.Runs = append(c.Runs, run)
		c.Jobs = append(c.Jobs, model.JobRecord{
			Key: run.Job, Last: model.Outcome{Run: run.ID, Status: run.Status, At: run.FinishedAt},
			LastSuccess: run.ScheduledAt, SucceededAt: run.FinishedAt,
		})
	}
	w.running = w.running[:0]
	for range n {
		w.started++
		job := w.started % len(w.jobs)
		now := at(w.started)
		run := record(w.started, w.jobs[job].Key, model.Running, w.started)
		run.Trigger = "every 1s"
		run.TriggerID = model.TriggerID(job + 1)
		run.Attempt = 1
		run.Node = "web-1"
		w.running = append(w.running, run)
		c.Positions = append(c.Positions, model.Position{
			ID: run.TriggerID, Job: run.Job, Schedule: "every 1s", LoadedAt: at(0), After: now, Next: now, Previous: now, LastRun: now,
		})
	}
	c.Runs = append(c.Runs, w.running...)
	c.Ledger.Commit++
	w.commit(*c)
}
