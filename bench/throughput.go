package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
	"github.com/sidereal-scheduler/sidereal/client"
)

// The numbers of jobs in a burst.
const (
	largeBurst = 10_000
	smallBurst = 2000
)

func rateFigure(rate float64, p peer, minRatio float64) figure {
	return figure{measure: "rate", unit: "runs/s", value: rate, peer: p, target: timesPeer(atLeast, minRatio)}
}

func (result planResult) cost() figure {
	return figure{measure: "CPU a run", unit: "µs", value: float64(result.cpu.Microseconds()) / float64(len(result.runs))}
}

func burstInMemory(b *bench) ([]figure, error) {
	n := b.scaled(largeBurst)
	result, err := b.runPlan(oneNode(), burstOf(n))
	if err != nil {
		return nil, err
	}
	return b.withPrototype([]figure{
		rateFigure(result.rate(result.due), b.quartzRate("Quartz in memory", "burst:ram", n), 1),
		{measure: "rate, to a warm JIT", unit: "runs/s", value: result.rate(result.due), peer: b.quartzRate("Quartz in memory", "warmburst:ram", n),
			target: timesPeer(atLeast, 1)},
		result.cost(),
	}, n, defaultPool)
}

func burstOnSQLite(b *bench) ([]figure, error) {
	n := b.scaled(largeBurst)
	result, err := b.runPlan(oneNode(), burstOf(n))
	if err != nil {
		return nil, err
	}
	quartz := b.quartzRate("Quartz on PostgreSQL", "burst:pg", b.scaled(smallBurst))
	return b.withPrototype([]figure{rateFigure(result.rate(result.due), quartz, 40), result.cost()}, n, defaultPool)
}

func wideBurstOnSQLite(b *bench) ([]figure, error) {
	const pool = 100
	n := b.scaled(largeBurst)
	result, err := b.runPlan(topology{nodes: 1, pool: pool}, burstOf(n))
	if err != nil {
		return nil, err
	}
	quartz := b.quartzRate("Quartz in memory", "burst:ram", n)
	return b.withPrototype([]figure{rateFigure(result.rate(result.due), quartz, 1.5), result.cost()}, n, pool)
}

func burstOnPostgres(nodes int, quartzStore string, minRatio float64) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		n := b.scaled(smallBurst)
		result, err := b.runPlan(topology{nodes: nodes, pool: defaultPool}, burstOf(n))
		if err != nil {
			return nil, err
		}
		figures := []figure{rateFigure(result.rate(result.due), b.quartzRate("Quartz on PostgreSQL", "burst:"+quartzStore, n), minRatio), result.cost()}
		if nodes == 1 {
			return b.withPrototype(figures, n, defaultPool)
		}
		busiest := slices.Max(slices.Collect(maps.Values(result.byProcess())))
		return append(figures, figure{measure: "busiest node", unit: "% of runs", value: 100 * float64(busiest) / float64(n)}), nil
	}
}

func requests(pool int, minRatio float64) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		n := b.scaled(20_000)
		rate, err := b.drain(n, pool)
		if err != nil {
			return nil, err
		}
		return b.withPrototype([]figure{rateFigure(rate, b.riverRate(n, pool), minRatio)}, n, pool, "-queued")
	}
}

// drain queues requests during standby, and returns the rate at which they run once standby ends.
func (b *bench) drain(n, pool int) (float64, error) {
	s, err := b.newTestbed(topology{nodes: 1, pool: pool})
	if err != nil {
		return 0, err
	}
	defer s.close()
	if _, err := s.launch("  - {name: 0, plugin: noop, overlap: allow}\n", n, "--standby"); err != nil {
		return 0, err
	}
	// Each request has a different time, so that the audit can tell them apart.
	want := plan{jobs: 1, times: n, every: time.Millisecond}.slots(time.Now().Add(-time.Duration(n) * time.Millisecond))
	if err := s.queue(want); err != nil {
		return 0, err
	}
	s.profile("runs")
	began := time.Now()
	if _, err := s.engines[0].api.Standby(s.ctx, client.StandbyRequest{Off: true}); err != nil {
		return 0, err
	}
	observed, err := s.finish(want)
	return observed.rate(began), err
}

// queue makes a request for each slot.
func (s *testbed) queue(slots []runlog.Slot) error {
	var all []client.TriggerRequest
	for _, slot := range slots {
		all = append(all, client.TriggerRequest{Job: fmt.Sprint(slot.Job), At: time.UnixMilli(slot.Due)})
	}
	return s.triggerAll(all)
}

// triggerAll sends the requests in batches.
func (s *testbed) triggerAll(all []client.TriggerRequest) error {
	for batch := range slices.Chunk(all, 10_000) {
		reply, err := s.engines[0].api.TriggerMany(s.ctx, batch)
		if err != nil {
			return err
		}
		for _, result := range reply.Results {
			if result.Error != nil {
				return result.Error
			}
		}
	}
	return nil
}
