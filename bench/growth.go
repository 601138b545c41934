package main

import (
	"fmt"
	"strings"
	"time"
)

// growthJobs is the number of jobs that the timers or records belong to.
const growthJobs = 1000

// resourceUse is what an engine uses at one size.
type resourceUse struct {
	footprint
	microsecondsPerRun float64
}

// growth compares the resource use at a size with that at ten times the size.
func growth(size int, measure func(size int) (resourceUse, error)) ([]figure, error) {
	small, err := measure(size)
	if err != nil {
		return nil, err
	}
	large, err := measure(10 * size)
	if err != nil {
		return nil, err
	}
	compare := func(measure, unit string, small, large, maxRatio float64) figure {
		return figure{measure: measure, unit: unit, value: large, peer: peer{"at a tenth", small}, target: timesPeer(atMost, maxRatio)}
	}
	return []figure{
		compare("ready", "ms", small.readyMS, large.readyMS, 12),
		compare("memory", "MiB", small.memoryMiB, large.memoryMiB, 12),
		compare("CPU a run", "µs", small.microsecondsPerRun, large.microsecondsPerRun, 1.5),
	}, nil
}

// growthOfJobs times a first load. It then runs a burst of a fixed size, with the remaining jobs idle.
func growthOfJobs(b *bench) ([]figure, error) {
	p := burstOf(b.scaled(largeBurst))
	return growth(p.jobs, func(jobs int) (resourceUse, error) {
		f, err := b.loadDailyJobs(jobs)
		if err != nil {
			return resourceUse{}, err
		}
		p.others = dailyJobs(jobs - p.jobs)
		result, err := b.runPlan(oneNode(), p)
		return resourceUse{f, result.cost().value}, err
	})
}

// growthOfStore fills a store, times a start on it, and then runs a burst.
func growthOfStore(fill func(s *testbed, jobs, each int) error) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		jobs := b.scaled(growthJobs)
		return growth(100_000/growthJobs, func(each int) (resourceUse, error) {
			s, err := b.newTestbed(oneNode())
			if err != nil {
				return resourceUse{}, err
			}
			defer s.close()
			if err := fill(s, jobs, each); err != nil {
				return resourceUse{}, err
			}
			f, err := s.load(jobsOnDemand(jobs))
			if err != nil {
				return resourceUse{}, err
			}
			if err := s.stop(); err != nil {
				return resourceUse{}, err
			}
			result, err := s.runPlan(burstOf(b.scaled(largeBurst)))
			return resourceUse{f, result.cost().value}, err
		})
	}
}

func jobsOnDemand(n int) string {
	var text strings.Builder
	for job := range n {
		fmt.Fprintf(&text, "  - {name: %d, plugin: noop}\n", job)
	}
	return text.String()
}

func addTimers(s *testbed, jobs, each int) error {
	if _, err := s.launch(jobsOnDemand(jobs), 0); err != nil {
		return err
	}
	if err := s.queue(steady(jobs, time.Second, time.Duration(each)*time.Second).slots(time.Now().Add(24 * time.Hour))); err != nil {
		return err
	}
	_, err := s.finish(nil)
	return err
}

// addHistory creates the records by running all the jobs at once.
func addHistory(s *testbed, jobs, each int) error {
	defer func(pool int) { s.pool = pool }(s.pool)
	s.pool = jobs
	_, err := s.runPlan(plan{jobs: jobs, times: each, every: 10 * time.Millisecond})
	return err
}
