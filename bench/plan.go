package main

import (
	"cmp"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

// plan describes a jobs file whose runs are all known in advance.
type plan struct {
	jobs int
	// times is how often each job runs, and every is the interval between its runs.
	times int
	every time.Duration
	// spread is the period over which the jobs' first runs are evenly spread.
	spread time.Duration
	// work is the YAML keys that say what the jobs do. The default is the no-op plugin.
	work string
	// others is the YAML of additional jobs, which do not run.
	others string
	// jobsElsewhere is the number of jobs in the config's other files.
	jobsElsewhere int
}

func burstOf(jobs int) plan { return plan{jobs: jobs, times: 1, every: time.Hour} }

// steady returns a plan that runs at an even rate for the given length of time.
func steady(jobs int, every, length time.Duration) plan {
	return plan{jobs: jobs, times: int(length / every), every: every, spread: every}
}

func (p plan) first(job int, due time.Time) time.Time {
	return due.Add((p.spread * time.Duration(job) / time.Duration(p.jobs)).Truncate(time.Millisecond))
}

func (p plan) slots(due time.Time) (slots []runlog.Slot) {
	for job := range p.jobs {
		for i := range p.times {
			at := p.first(job, due).Add(time.Duration(i) * p.every)
			slots = append(slots, runlog.Slot{Job: int64(job), Due: at.UnixMilli()})
		}
	}
	return slots
}

func (p plan) yaml(due time.Time) string {
	// A burst's jobs stay scheduled, as Quartz's do. Repeating jobs end, and must not skip a time.
	var rest string
	if p.times > 1 {
		rest = fmt.Sprintf(", times: %d, misfire: fire-all", p.times)
	}
	var text strings.Builder
	for job := range p.jobs {
		fmt.Fprintf(&text, "  - {name: %d, %s, triggers: [{every: %s, start: %q%s}]}\n",
			job, cmp.Or(p.work, "plugin: noop"), p.every, p.first(job, due).UTC().Format(time.RFC3339Nano), rest)
	}
	return text.String() + p.others
}

// dailyJobs returns the YAML of n jobs with different daily schedules.
func dailyJobs(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "  - {name: daily%d, plugin: noop, cron: %q}\n", i, dailyCron(i))
	}
	return text.String()
}

// dailyCron returns the i-th of many daily schedules, none of which is due within an hour.
func dailyCron(i int) string {
	hour := (time.Now().Hour() + 2 + i/3600%21) % 24
	return fmt.Sprintf("%d %d %d * * ?", i%60, i/60%60, hour)
}

// estimateLoadTime guesses how long an engine takes to load the plan.
func (p plan) estimateLoadTime() time.Duration {
	return 1500*time.Millisecond + time.Duration(p.jobs+p.jobsElsewhere+strings.Count(p.others, "\n"))*50*time.Microsecond
}

// startPlan launches a plan, and returns shortly before its first scheduled time.
func (s *testbed) startPlan(p plan) (due time.Time, err error) {
	const (
		minIdle = 500 * time.Millisecond // Lets the engine finish the work of loading.
		margin  = 50 * time.Millisecond
	)
	for loadTime := p.estimateLoadTime(); loadTime < startStopTimeout; {
		began := time.Now()
		due = began.Add(loadTime).Truncate(time.Millisecond)
		if _, err := s.launch(p.yaml(due), p.jobs*p.times); err != nil {
			return due, err
		}
		if time.Until(due) > minIdle {
			s.profile("runs")
			return due, s.sleep(time.Until(due) - margin)
		}
		loadTime = 2 * (time.Since(began) + minIdle)
		log.Printf("the jobs were due too soon after the load; allowing %.1f s", loadTime.Seconds())
		if err := s.stop(); err != nil {
			return due, err
		}
	}
	return due, fmt.Errorf("the jobs cannot be loaded within %s", startStopTimeout)
}

// planResult is what was observed while a plan ran.
type planResult struct {
	runs
	due time.Time
	cpu time.Duration
}

// runPlan runs a plan to its end.
func (s *testbed) runPlan(p plan) (result planResult, err error) {
	result.due, err = s.startPlan(p)
	if err != nil {
		return result, err
	}
	result.cpu, err = s.cpuDuring(func() error { return s.await(p.jobs*p.times, s.runLog.Count) })
	if err != nil {
		return result, err
	}
	result.runs, err = s.finish(p.slots(result.due))
	return result, err
}

// runPlan runs a plan in a new testbed.
func (b *bench) runPlan(shape topology, p plan) (planResult, error) {
	s, err := b.newTestbed(shape)
	if err != nil {
		return planResult{}, err
	}
	defer s.close()
	return s.runPlan(p)
}
