package storetest

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

const benchBatch = 100

// Bench measures a kind of store: commits of 100 runs, each with its start, its
// outcome and its trigger's position, and what else a long history could slow.
func Bench(b *testing.B, kind Kind) {
	for _, size := range []struct{ jobs, records int }{{100, 0}, {10_000, 0}, {10_000, 1_000_000}} {
		b.Run(fmt.Sprintf("jobs=%d,records=%d", size.jobs, size.records), func(b *testing.B) {
			w := newWorkload(newSubject(b, kind), size.jobs)
			for w.started < size.records {
				w.advance(size.jobs)
			}
			w.advance(0)
			if size.records > 0 {
				w.benchHistory(b)
			}
			b.Run("commit", func(b *testing.B) {
				began := w.cpuTime()
				for b.Loop() {
					w.advance(benchBatch)
				}
				b.ReportMetric(float64((w.cpuTime()-began).Microseconds())/float64(b.N*benchBatch), "cpu-µs/run")
				b.ReportMetric(float64(b.N*benchBatch)/b.Elapsed().Seconds(), "runs/s")
			})
		})
	}
}

func (w *workload) benchHistory(b *testing.B) {
	keep := engine.Retention{MaxRuns: 1000, Before: at(0), Newest: 10}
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
	b.Run("runs of a job", func(b *testing.B) {
		for b.Loop() {
			w.runs(engine.RunFilter{Job: w.jobs[0].Key, Limit: 20})
		}
	})
}

// cpuTime tells the store's own cost from that of the disk and of other processes.
func (s *subject) cpuTime() time.Duration {
	var usage syscall.Rusage
	s.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// workload fires its jobs in turn.
type workload struct {
	*subject
	jobs    []core.JobState
	started int
	running []core.Run
	changes core.Changes
}

func newWorkload(s *subject, jobs int) *workload {
	w := &workload{subject: s}
	for n := range jobs {
		w.jobs = append(w.jobs, core.JobState{Key: fmt.Sprint("group/job-", n)})
	}
	w.commit(core.Changes{Jobs: w.jobs})
	return w
}

// advance ends the runs that are going, and starts n more, in one commit.
func (w *workload) advance(n int) {
	c := &w.changes
	c.Runs, c.Positions = c.Runs[:0], c.Positions[:0]
	for _, run := range w.running {
		run.Status, run.FinishedAt = core.Succeeded, at(w.started)
		c.Runs = append(c.Runs, run)
	}
	w.running = w.running[:0]
	for range n {
		w.started++
		job, now := w.started%len(w.jobs), at(w.started)
		run := record(w.started, w.jobs[job].Key, core.Running, w.started)
		run.Trigger, run.TriggerID, run.Attempt, run.Node = "every 1s", core.TriggerID(job+1), 1, "web-1"
		w.running = append(w.running, run)
		c.Positions = append(c.Positions, core.Position{
			ID: run.TriggerID, Job: run.Job, Schedule: "every 1s", Loaded: at(0), After: now, Next: now, Previous: now, LastRun: now,
		})
	}
	c.Runs = append(c.Runs, w.running...)
	c.Ledger.Commit++
	w.commit(*c)
}
