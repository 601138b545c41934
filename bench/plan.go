package main

import (
	"cmp"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
)

// plan is a jobs file whose every run is known beforehand.
type plan struct {
	// Each of the jobs runs so many times. Their first times are spread evenly over spread.
	jobs, times   int
	every, spread time.Duration
	// work is the keys that say what they do. By default they run the no-op plugin.
	work string
	// others is more of the file's jobs, which do not run.
	others string
}

func burstOf(jobs int) plan { return plan{jobs: jobs, times: 1, every: time.Hour} }

// steady is a plan for so long, at an even rate.
func steady(jobs int, every, length time.Duration) plan {
	return plan{jobs: jobs, times: int(length / every), every: every, spread: every}
}

func (p plan) first(job int, due time.Time) time.Time {
	return due.Add((p.spread * time.Duration(job) / time.Duration(p.jobs)).Truncate(time.Millisecond))
}

func (p plan) slots(due time.Time) (slots []witness.Slot) {
	for job := range p.jobs {
		for i := range p.times {
			at := p.first(job, due).Add(time.Duration(i) * p.every)
			slots = append(slots, witness.Slot{Job: int64(job), Due: at.UnixMilli()})
		}
	}
	return slots
}

func (p plan) yaml(due time.Time) string {
	// A burst's jobs stay scheduled, as Quartz's do. The others end, and may skip no time.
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

// dailyJobs have crons of their own, none of which is due for an hour.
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

// lead is a guess at how long the plan takes to load.
func (p plan) lead() time.Duration {
	return 1500*time.Millisecond + time.Duration(p.jobs+strings.Count(p.others, "\n"))*50*time.Microsecond
}

// begin launches a plan, and returns shortly before its first time.
func (s *site) begin(p plan) (due time.Time, err error) {
	const rest, heed = 500 * time.Millisecond, 50 * time.Millisecond
	for lead := p.lead(); lead < patience; {
		began := time.Now()
		due = began.Add(lead).Truncate(time.Millisecond)
		if _, err := s.launch(p.yaml(due), p.jobs*p.times); err != nil {
			return due, err
		}
		if time.Until(due) > rest {
			s.profile("runs")
			return due, s.sleep(time.Until(due) - heed)
		}
		lead = 2 * (time.Since(began) + rest)
		log.Printf("the jobs were due too soon after the load; allowing %.1f s", lead.Seconds())
		if err := s.stop(); err != nil {
			return due, err
		}
	}
	return due, fmt.Errorf("the jobs cannot be loaded within %s", patience)
}

// outcome is what came of a plan.
type outcome struct {
	runs
	due time.Time
	cpu time.Duration
}

// play runs a plan to its end.
func (s *site) play(p plan) (o outcome, err error) {
	o.due, err = s.begin(p)
	if err != nil {
		return o, err
	}
	o.cpu, err = s.cpuDuring(func() error { return s.await(p.jobs*p.times, s.book.Count) })
	if err != nil {
		return o, err
	}
	o.runs, err = s.finish(p.slots(o.due))
	return o, err
}

// play runs a plan on a site of its own.
func (b *bench) play(l layout, p plan) (outcome, error) {
	s, err := b.newSite(l)
	if err != nil {
		return outcome{}, err
	}
	defer s.close()
	return s.play(p)
}
