package core

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// BenchmarkRun measures the steps for one scheduled run, from its timer to its outcome.
func BenchmarkRun(b *testing.B) {
	for _, jobs := range []int{1, 10_000} {
		b.Run(fmt.Sprint(jobs, " jobs"), func(b *testing.B) { benchmarkRuns(b, hourlyJobs(jobs)) })
	}
}

func BenchmarkManualRun(b *testing.B) {
	r := newRig(b, hourlyJobs(1))
	b.ReportAllocs()
	for b.Loop() {
		r.end(r.do(model.Command{Verb: model.DoTrigger, Job: "job000000"}).Starts, model.Succeeded)
	}
}

func BenchmarkFirstStep(b *testing.B) {
	r := newRig(b, hourlyJobs(1))
	cfg := r.parse(hourlyJobs(10_000))
	b.ReportAllocs()
	for b.Loop() {
		New(r.Identity, model.Snapshot{}).Step(r.now, Inputs{Config: cfg})
	}
}

// BenchmarkLargeScheduler measures how long single calls keep the loop busy.
func BenchmarkLargeScheduler(b *testing.B) {
	const jobs, triggers = 100_000, 20_000
	r := newRig(b, hourlyJobs(jobs))
	configs := []*config.Config{r.parse(hourlyJobs(jobs + 1)), r.parse(hourlyJobs(jobs))}
	r.do(repeat(triggers, addTrigger)...)
	misspelled := slices.Repeat([]model.Command{{Verb: model.DoTrigger, Job: "jbo000001"}}, 10)
	pauseAndResume := func(trigger string) {
		r.do(model.Command{Verb: model.DoPause, Job: "job000000", Trigger: trigger})
		r.do(model.Command{Verb: model.DoResume, Job: "job000000", Trigger: trigger})
	}
	for _, call := range []struct {
		name string
		run  func()
	}{
		{"overview", func() { r.Answer(model.Query{Overview: true}) }},
		{"page", func() { r.Answer(model.Query{List: true, After: "job05", Limit: 100}) }},
		{"search chunk", func() {
			r.Answer(model.Query{List: true, Search: "none", Limit: 100, ScanAfter: "job05", ScanLimit: 10_000})
		}},
		{"job with many triggers", func() { r.Answer(model.Query{Job: "job000000"}) }},
		{"10 unknown jobs", func() { r.give(Inputs{Commands: misspelled}) }},
		{"two reloads", func() {
			r.give(Inputs{Config: configs[0]})
			r.give(Inputs{Config: configs[1]})
		}},
		{"add a trigger", func() { r.do(addTrigger("another")) }},
		{"pause and resume all triggers", func() { pauseAndResume("*") }},
	} {
		b.Run(call.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				call.run()
			}
		})
	}
}

// BenchmarkRunWithLimit is like BenchmarkRun, for jobs that share a limit. The pool has 10 slots.
func BenchmarkRunWithLimit(b *testing.B) {
	for _, maxRuns := range []int{100, 9} {
		b.Run(fmt.Sprint("max ", maxRuns), func(b *testing.B) {
			limits := fmt.Sprintf("limits: {shared: {max: %d, rate: 1000000/s}}\ndefaults: {limits: [shared]}\n", maxRuns)
			benchmarkRuns(b, limits+hourlyJobs(10_000))
		})
	}
}

func benchmarkRuns(b *testing.B, yaml string) {
	r := newRig(b, yaml)
	b.ReportAllocs()
	b.ResetTimer()
	for runs := 0; runs < b.N; {
		for batch := r.advance(time.Hour); len(batch.Starts) > 0 && runs < b.N; {
			runs += len(batch.Starts)
			batch = r.end(batch.Starts, model.Succeeded)
		}
	}
}
