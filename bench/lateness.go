package main

import (
	"fmt"
	"slices"
	"time"
)

// lateness runs each job every second. It warms up for two seconds, and then measures for five.
func lateness(jobs int, quartzStore string, goal target) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		n := b.scaled(jobs)
		result, err := b.runPlan(oneNode(), steady(n, time.Second, 7*time.Second))
		if err != nil {
			return nil, err
		}
		late := result.lateness(result.due.Add(2 * time.Second))
		early := slices.DeleteFunc(result.lateness(result.due), func(ms float64) bool { return ms >= 0 })
		name := map[string]string{"ram": "Quartz in memory", "pg": "Quartz on PostgreSQL"}[quartzStore]
		quartz := b.bestOfQuartz(name, "late:"+quartzStore, n, slices.Min, func(r quartzResult) float64 { return r.P99 })
		return []figure{
			{measure: "p50", unit: "ms", value: percentile(late, 50)},
			{measure: "p99", unit: "ms", value: percentile(late, 99), peer: quartz, target: goal},
			{measure: "early", unit: "runs", value: float64(len(early)), target: limit(0)},
		}, nil
	}
}

// editBySaving saves the file, and waits for the engine to notice.
func editBySaving(b *bench) ([]figure, error) {
	return b.edit(func(s *testbed, jobs string) error {
		if err := s.write(jobs); err != nil {
			return err
		}
		return s.engines[0].awaitEvent("job.changed")
	})
}

// editAndReload also asks for a reload, which reads the file again if the watcher came first.
func editAndReload(b *bench) ([]figure, error) { return b.edit((*testbed).reload) }

// edit changes one job among many, while ten others run every 100 ms.
func (b *bench) edit(apply func(s *testbed, jobs string) error) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	const edited = "  - {name: edited, plugin: noop, every: %dh}\n"
	daily := dailyJobs(b.scaled(100_000))
	// The ten jobs must run for longer than a full load can take.
	length := plan{others: daily}.estimateLoadTime() + 3*time.Second
	p := steady(10, 100*time.Millisecond, length)
	p.others = daily + fmt.Sprintf(edited, 1)
	due, err := s.startPlan(p)
	if err != nil {
		return nil, err
	}
	p.others = daily + fmt.Sprintf(edited, 2)
	jobs := p.yaml(due)
	if err := s.sleep(time.Second); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := apply(s, jobs); err != nil {
		return nil, err
	}
	took := time.Since(began)
	if time.Since(due) > length {
		return nil, fmt.Errorf("the reload took %s, which is longer than the probe jobs ran", took)
	}
	observed, err := s.finish(p.slots(due))
	if err != nil {
		return nil, err
	}
	return []figure{
		{measure: "reload", unit: "ms", value: milliseconds(took)},
		{measure: "latest start", unit: "ms", value: slices.Max(observed.lateness(began)), target: limit(100)},
	}, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
