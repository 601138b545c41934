package main

import (
	"fmt"
	"time"
)

// footprint is what it takes to load jobs and to hold them.
type footprint struct{ readyMS, memoryMiB float64 }

// load launches jobs that do not run, and weighs the processes a second after they are ready.
func (s *site) load(jobs string) (f footprint, _ error) {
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

// besideQuartz gives the figures, which should be within these shares of Quartz's.
func (b *bench) besideQuartz(f footprint, jobs int, ofTime, ofMemory float64) []figure {
	name, quartz := b.askQuartz(fmt.Sprint("footprint:ram:1:", jobs))
	return []figure{
		{measure: "ready", unit: "ms", value: f.readyMS, peer: peer{name, quartz.Ready}, target: timesPeer(atMost, ofTime)},
		{measure: "memory", unit: "MiB", value: f.memoryMiB, peer: peer{name, quartz.Memory}, target: timesPeer(atMost, ofMemory)},
	}
}

func fewJobs(b *bench) ([]figure, error) {
	s, err := b.newSite(oneNode())
	if err != nil {
		return nil, err
	}
	f, err := s.load(dailyJobs(10))
	s.close()
	if err != nil {
		return nil, err
	}
	return b.besideQuartz(f, 10, 1.0/3, 1), nil
}

func manyJobs(b *bench) ([]figure, error) {
	const idle = 5 * time.Second
	s, err := b.newSite(oneNode())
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
	share := figure{measure: "idle CPU", unit: "% of a core", value: 100 * cpu.Seconds() / idle.Seconds(), target: limit(1)}
	return append(b.besideQuartz(f, n, 1, 0.25), share), nil
}
