package main

import (
	"fmt"
	"math"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// cronNext times the calculation of a cron's next time, on the same expressions as Quartz. It reports the
// mean of each expression's fastest round.
func cronNext(b *bench) ([]figure, error) {
	const (
		rounds = 8
		calls  = 20_000
		step   = 1571 * time.Second
	)
	crons := []string{
		"0/5 * * * * ?", "0 0/15 * * * ?", "0 0 12 * * ?", "0 15 10 ? * MON-FRI",
		"0 0/5 14,18 1,15 * ?", "0 15 10 L * ?", "0 0 9 15W * ?", "0 15 10 ? * 6#3",
	}
	from := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	var total time.Duration
	var checksum int64
	for _, cron := range crons {
		spec, problems := schedule.Parse(schedule.Fields{Cron: cron, Zone: time.UTC})
		if len(problems) > 0 {
			return nil, fmt.Errorf("%s: %v", cron, problems)
		}
		times := spec.Bind(from)
		best := time.Duration(math.MaxInt64)
		for range rounds {
			began := time.Now()
			for i := range calls {
				next, _ := times.Next(from.Add(time.Duration(i) * step))
				checksum += next.Unix()
			}
			best = min(best, time.Since(began))
		}
		total += best
	}
	name, quartz := b.measureQuartz("cron")
	if name != "" && quartz.Checksum != checksum {
		return nil, fmt.Errorf("the times add up to %d, and Quartz's to %d", checksum, quartz.Checksum)
	}
	mean := float64(total) / float64(calls*len(crons))
	return []figure{{measure: "next time", unit: "ns", value: mean, peer: peer{name, quartz.Next}, target: timesPeer(atMost, 0.1)}}, nil
}
