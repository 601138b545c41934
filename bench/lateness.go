package main

import (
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

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
