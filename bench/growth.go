package main

import (
	"fmt"
	"strings"
	"time"
)

// holders is how many jobs the timers or the records belong to.
const holders = 1000

// burden is what an engine pays at one size.
type burden struct {
	footprint
	microsecondsPerRun float64
}

// growth weighs a size, and ten times that.
func growth(size int, weigh func(size int) (burden, error)) ([]figure, error) {
	small, err := weigh(size)
	if err != nil {
		return nil, err
	}
	large, err := weigh(10 * size)
	if err != nil {
		return nil, err
	}
	compare := func(measure, unit string, small, large, most float64) figure {
		return figure{measure: measure, unit: unit, value: large, peer: peer{"at a tenth", small}, target: timesPeer(atMost, most)}
	}
	return []figure{
		compare("ready", "ms", small.readyMS, large.readyMS, 12),
		compare("memory", "MiB", small.memoryMiB, large.memoryMiB, 12),
		compare("CPU a run", "µs", small.microsecondsPerRun, large.microsecondsPerRun, 1.5),
	}, nil
}

// growthOfJobs times a first load, and then the same burst among more jobs.
func growthOfJobs(b *bench) ([]figure, error) {
	p := burstOf(b.scaled(largeBurst))
	return growth(p.jobs, func(jobs int) (burden, error) {
		s, err := b.newSite(oneNode())
		if err != nil {
			return burden{}, err
		}
		f, err := s.load(dailyJobs(jobs))
		s.close()
		if err != nil {
			return burden{}, err
		}
		p.others = dailyJobs(jobs - p.jobs)
		o, err := b.play(oneNode(), p)
		return burden{f, o.cost().value}, err
	})
}

// growthOfStore fills a store, times a start on it, and then runs a burst.
func growthOfStore(fill func(s *site, jobs, each int) error) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		jobs := b.scaled(holders)
		return growth(100_000/holders, func(each int) (burden, error) {
			s, err := b.newSite(oneNode())
			if err != nil {
				return burden{}, err
			}
			defer s.close()
			if err := fill(s, jobs, each); err != nil {
				return burden{}, err
			}
			f, err := s.load(jobsOnDemand(jobs))
			if err != nil {
				return burden{}, err
			}
			if err := s.stop(); err != nil {
				return burden{}, err
			}
			o, err := s.play(burstOf(b.scaled(largeBurst)))
			return burden{f, o.cost().value}, err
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

func addTimers(s *site, jobs, each int) error {
	if _, err := s.launch(jobsOnDemand(jobs), 0); err != nil {
		return err
	}
	if err := s.queue(steady(jobs, time.Second, time.Duration(each)*time.Second).slots(time.Now().Add(24 * time.Hour))); err != nil {
		return err
	}
	_, err := s.finish(nil)
	return err
}

// addHistory makes the records by running the jobs, all at once.
func addHistory(s *site, jobs, each int) error {
	defer func(pool int) { s.pool = pool }(s.pool)
	s.pool = jobs
	_, err := s.play(plan{jobs: jobs, times: each, every: 10 * time.Millisecond})
	return err
}
