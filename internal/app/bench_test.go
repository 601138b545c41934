package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

const (
	manyJobs   = 10_000
	runsPerJob = 100
	tickers    = 10
)

// fillHistory gives each job a run for each of the hours before until.
func fillHistory(b *testing.B, dir string, until time.Time) {
	must(b, os.MkdirAll(dir, 0o700))
	store := sure(sqlite.Open(b.Context(), filepath.Join(dir, "sidereal.db")))
	epoch := sure(store.Lead(b.Context()))
	ledger := model.Ledger{LastRun: event.FirstRunID}
	for hour := range runsPerJob {
		at := until.Add(time.Duration(hour-runsPerJob) * time.Hour)
		runs := make([]model.Run, manyJobs)
		for i := range runs {
			ledger.LastRun++
			runs[i] = model.Run{
				ID: ledger.LastRun, Job: jobKey(i), Trigger: "hourly", ScheduledAt: at, LastAt: at, Count: 1,
				StartedAt: at, FinishedAt: at.Add(time.Second), Status: model.Succeeded, Attempt: 1, Node: "bench",
			}
		}
		ledger.Commit++
		must(b, store.Commit(b.Context(), epoch, &model.Changes{Ledger: ledger, Runs: runs}))
	}
	must(b, store.Close())
}

func jobKey(i int) string { return fmt.Sprintf("team%d/job%d", i%50, i) }

// cpuTime is what the process has used, client and scheduler together. It holds up on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkAnswers asks without a pause, with 10,000 jobs and a million runs in
// history. It reports the slowest answer, and how late the ten jobs that run
// each second meanwhile started.
func BenchmarkAnswers(b *testing.B) {
	var jobs strings.Builder
	jobs.WriteString("jobs:\n")
	for i := range manyJobs {
		group, name, _ := strings.Cut(jobKey(i), "/")
		schedule := "every: 1 day"
		if i < tickers {
			schedule = fmt.Sprintf("triggers: [{every: 1s, start: +%dms}]", 100*(i+1))
		}
		fmt.Fprintf(&jobs, "  - {name: %s, group: %s, command: ['true'], %s}\n", name, group, schedule)
	}
	s, until := newSite(b, jobs.String()), time.Now().UTC().Truncate(time.Hour)
	fillHistory(b, s.opts.StateDir, until)
	s.start()

	ctx, job, old := b.Context(), jobKey(manyJobs/2), until.Add(-90*time.Hour)
	for _, c := range []struct {
		name string
		ask  func() error
	}{
		{"status", func() error { return errorOf(s.Status(ctx)) }},
		{"jobs", func() error { return errorOf(s.Jobs(ctx, client.JobsQuery{After: job})) }},
		{"jobs-search", func() error { return errorOf(s.Jobs(ctx, client.JobsQuery{Job: "team*", Search: "job99"})) }},
		{"runs", func() error { return errorOf(s.Runs(ctx, client.RunsQuery{})) }},
		{"runs-of-job", func() error { return errorOf(s.Runs(ctx, client.RunsQuery{Job: job})) }},
		{"runs-failed", func() error { return errorOf(s.Runs(ctx, client.RunsQuery{Status: client.Failed})) }},
		{"runs-long-ago", func() error { return errorOf(s.Runs(ctx, client.RunsQuery{From: old, Until: old.Add(time.Hour)})) }},
		{"timeline", func() error { return errorOf(s.Timeline(ctx, client.TimelineQuery{From: until.Add(-24 * time.Hour)})) }},
		{"why-now", func() error { return errorOf(s.Why(ctx, client.WhyQuery{Job: job})) }},
		{"why-ran", func() error { return errorOf(s.Why(ctx, client.WhyQuery{Job: job, At: old})) }},
		{"why-not", func() error { return errorOf(s.Why(ctx, client.WhyQuery{Job: job, At: old.Add(time.Minute)})) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var slowest, latest time.Duration
			before, cpu := len(s.all(event.RunStarted)), cpuTime(b)
			for b.Loop() {
				start := time.Now()
				must(b, c.ask())
				slowest = max(slowest, time.Since(start))
			}
			for _, e := range s.all(event.RunStarted)[before:] {
				latest = max(latest, e.Time.Sub(e.ScheduledAt))
			}
			b.ReportMetric((cpuTime(b)-cpu).Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
			b.ReportMetric(latest.Seconds()*1000, "latest-start-ms")
		})
	}
}
