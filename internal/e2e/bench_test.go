//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// BenchmarkNoOpRuns measures throughput with the default store and pool. More runs are
// always due than can start. One op is 20,000 runs, which the plugin counts and times.
func BenchmarkNoOpRuns(b *testing.B) {
	const thousands = 20
	jobs := "jobs:\n"
	for i := range 1000 {
		jobs += fmt.Sprintf("  - {name: job-%d, plugin: probe, data: {do: count}, every: 10ms, misfire: fire-all}\n", i)
	}
	s := newTestDir(b, jobs)
	log, err := os.Create(b.TempDir() + "/log")
	must(b, err)
	defer log.Close()
	cmd := s.command(built("sidereal"), "run")
	cmd.Stdout = log
	e := s.spawn(cmd)

	reach := func(n int) time.Time {
		s.until("the plugin has counted enough runs", func() bool { return len(s.journal()) >= n })
		return s.journal()[n-1].Time
	}
	began, ended, counted := reach(1), time.Time{}, 0
	for b.Loop() {
		counted += thousands
		ended = reach(1 + counted)
	}
	e.stop()
	b.ReportMetric(float64(counted*1000)/ended.Sub(began).Seconds(), "runs/s")
}

// BenchmarkIdle measures the percentage of one core that the engine and the plugin use
// with 10,000 jobs, none of which is due for hours. One op is 20 s of idle time.
func BenchmarkIdle(b *testing.B) {
	var jobs strings.Builder
	jobs.WriteString("jobs:\n")
	for i := range 10_000 {
		fmt.Fprintf(&jobs, "  - {name: job-%d, plugin: probe, cron: %d %d * * *}\n", i, i%60, (time.Now().Hour()+6+i%12)%24)
	}
	s := newTestDir(b, jobs.String())
	e := s.start()
	time.Sleep(5 * time.Second) // The engine does extra checks on a recently changed file.

	used := map[process]time.Duration{}
	for _, p := range s.processes() {
		used[p] = p.cpuTime()
	}
	var total time.Duration
	for b.Loop() {
		time.Sleep(20 * time.Second)
		for p, before := range used {
			used[p] = max(before, p.cpuTime()) // An unused plugin is stopped.
			total += used[p] - before
		}
	}
	b.ReportMetric(100*total.Seconds()/b.Elapsed().Seconds(), "%core")
	e.never(event{Event: "run.started"})
}
