package main

import (
	"fmt"
	"os"
	"time"
)

// footprint is the time to load some jobs, and the memory to hold them.
type footprint struct{ readyMS, memoryMiB float64 }

// load launches jobs that do not run, and measures the memory a second after the engine is ready.
func (s *testbed) load(jobs string) (f footprint, _ error) {
	took, err := s.launch(jobs, 0)
	if err != nil {
		return f, err
	}
	if err := s.sleep(time.Second); err != nil {
		return f, err
	}
	f.readyMS = milliseconds(took)
	f.memoryMiB, err = s.sum(memory)
	return f, err
}

// compareFootprint returns the figures. The target for the time is the given fraction of Quartz's.
func (b *bench) compareFootprint(f footprint, jobs int, timeFraction float64, memoryTarget target) []figure {
	name, quartz := b.measureQuartz(fmt.Sprint("footprint:ram:1:", jobs))
	return []figure{
		{measure: "ready", unit: "ms", value: f.readyMS, peer: peer{name, quartz.Ready}, target: timesPeer(atMost, timeFraction)},
		{measure: "memory", unit: "MiB", value: f.memoryMiB, peer: peer{name, quartz.Memory}, target: memoryTarget},
	}
}

// loadDailyJobs measures the footprint of n jobs in a new testbed.
func (b *bench) loadDailyJobs(n int) (footprint, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return footprint{}, err
	}
	defer s.close()
	return s.load(dailyJobs(n))
}

func fewJobs(b *bench) ([]figure, error) {
	f, err := b.loadDailyJobs(10)
	if err != nil {
		return nil, err
	}
	return b.compareFootprint(f, 10, 1.0/3, timesPeer(atMost, 1)), nil
}

// runningCommands measures the memory of the engine and its plugins while ten commands run.
func runningCommands(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := os.Remove(s.path("plugins/" + pluginFile)); err != nil {
		return nil, err
	}
	p := burstOf(10)
	p.work = `command: "sleep 3"`
	due, err := s.startPlan(p)
	if err != nil {
		return nil, err
	}
	if err := s.sleep(time.Until(due) + 2*time.Second); err != nil {
		return nil, err
	}
	used, err := s.sum(memory)
	if err != nil {
		return nil, err
	}
	observed, err := s.finishByLog(p.jobs)
	if err != nil {
		return nil, err
	}
	return []figure{{measure: "memory", unit: "MiB", value: used, target: limit(32)}}, audit(p.slots(due), observed)
}

func manyJobs(b *bench) ([]figure, error) {
	const idle = 5 * time.Second
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	n := b.scaled(100_000)
	var cpu time.Duration
	f, err := s.load(dailyJobs(n))
	if err == nil {
		s.profile("idle")
		cpu, err = s.cpuDuring(func() error { return s.sleep(idle) })
	}
	s.close()
	if err != nil {
		return nil, err
	}
	idleCPU := figure{measure: "idle CPU", unit: "% of a core", value: 100 * cpu.Seconds() / idle.Seconds(), target: limit(1)}
	return append(b.compareFootprint(f, n, 1, limit(250)), idleCPU), nil
}
