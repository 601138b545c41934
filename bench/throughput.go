package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
	"github.com/sidereal-scheduler/sidereal/client"
)

const largeBurst, smallBurst = 10_000, 2000

func rateFigure(rate float64, p peer, ahead float64) figure {
	return figure{measure: "rate", unit: "runs/s", value: rate, peer: p, target: timesPeer(atLeast, ahead)}
}

func (o outcome) cost() figure {
	return figure{measure: "CPU a run", unit: "µs", value: float64(o.cpu.Microseconds()) / float64(len(o.runs))}
}

func burstInMemory(b *bench) ([]figure, error) {
	n := b.scaled(largeBurst)
	o, err := b.play(oneNode(), burstOf(n))
	if err != nil {
		return nil, err
	}
	return []figure{
		rateFigure(o.rate(o.due), b.quartzRate("Quartz in memory", "burst:ram", n), 1),
		{measure: "rate, to a warm JIT", unit: "runs/s", value: o.rate(o.due), peer: b.quartzRate("Quartz in memory", "warmburst:ram", n)},
		o.cost(),
	}, nil
}

func burstOnSQLite(b *bench) ([]figure, error) {
	o, err := b.play(oneNode(), burstOf(b.scaled(largeBurst)))
	if err != nil {
		return nil, err
	}
	return []figure{rateFigure(o.rate(o.due), b.quartzRate("Quartz on PostgreSQL", "burst:pg", b.scaled(smallBurst)), 30), o.cost()}, nil
}

func wideBurstOnSQLite(b *bench) ([]figure, error) {
	n := b.scaled(largeBurst)
	o, err := b.play(layout{nodes: 1, pool: 100}, burstOf(n))
	if err != nil {
		return nil, err
	}
	return []figure{rateFigure(o.rate(o.due), b.quartzRate("Quartz in memory", "burst:ram", n), 1), o.cost()}, nil
}

func burstOnPostgres(nodes int, quartzStore string) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		n := b.scaled(smallBurst)
		o, err := b.play(layout{nodes: nodes, pool: 10}, burstOf(n))
		if err != nil {
			return nil, err
		}
		figures := []figure{rateFigure(o.rate(o.due), b.quartzRate("Quartz on PostgreSQL", "burst:"+quartzStore, n), 10), o.cost()}
		if nodes > 1 {
			most := slices.Max(slices.Collect(maps.Values(o.byProcess())))
			figures = append(figures, figure{measure: "busiest node", unit: "% of runs", value: 100 * float64(most) / float64(n)})
		}
		return figures, nil
	}
}

func requests(pool int) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		n := b.scaled(20_000)
		rate, err := b.drain(n, pool)
		if err != nil {
			return nil, err
		}
		return []figure{rateFigure(rate, b.riverRate(n, pool), 1)}, nil
	}
}

// drain queues requests on standby, and returns the rate at which they run once that ends.
func (b *bench) drain(n, pool int) (float64, error) {
	s, err := b.newSite(layout{nodes: 1, pool: pool})
	if err != nil {
		return 0, err
	}
	defer s.close()
	if _, err := s.launch("  - {name: 0, plugin: noop, overlap: allow}\n", n, "--standby"); err != nil {
		return 0, err
	}
	// A time of its own tells each from the others.
	want := plan{jobs: 1, times: n, every: time.Millisecond}.slots(time.Now().Add(-time.Duration(n) * time.Millisecond))
	if err := s.queue(want); err != nil {
		return 0, err
	}
	s.profile("runs")
	began := time.Now()
	if _, err := s.engines[0].api.Standby(s.ctx, client.StandbyRequest{Off: true}); err != nil {
		return 0, err
	}
	saw, err := s.finish(want)
	return saw.rate(began), err
}

// queue makes a request for each slot.
func (s *site) queue(slots []witness.Slot) error {
	for chunk := range slices.Chunk(slots, 10_000) {
		var batch []client.TriggerRequest
		for _, slot := range chunk {
			batch = append(batch, client.TriggerRequest{Job: fmt.Sprint(slot.Job), At: time.UnixMilli(slot.Due)})
		}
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
