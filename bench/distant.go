package main

import (
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// distantRoundTrip is a usual round trip to a managed database in another availability zone.
	distantRoundTrip = 2 * time.Millisecond
	// distantQuartzBurst is small, because Quartz needs several round trips to store each job before the burst is due.
	distantQuartzBurst = 200
)

// distantScenarios have no targets.
func distantScenarios() []scenario {
	return []scenario{
		{"delay-2ms", onPostgres, addedDelay},
		{"burst-2ms", onPostgres, withDelay(distantBurst(1, "pg"))},
		{"burst-2-nodes-2ms", onPostgres, withDelay(distantBurst(2, "pg2"))},
		{"lateness-2ms", onPostgres, withDelay(lateness(50, "pg", target{}))},
		{"requests-pool-10-2ms", onPostgres, withDelay(distantRequests(5000, 10))},
		{"requests-pool-1000-2ms", onPostgres, withDelay(distantRequests(20_000, 1000))},
	}
}

// withDelay runs a scenario and its peers with every new database behind a delayProxy.
func withDelay(run func(*bench) ([]figure, error)) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		undelayedResults := b.quartzCache
		b.quartzCache = map[string]quartzResult{}
		b.postgres.delayed = true
		defer func() {
			b.quartzCache = undelayedResults
			b.postgres.delayed = false
		}()
		return run(b)
	}
}

// addedDelay checks the proxy. It compares the time of an empty query with and without it.
func addedDelay(b *bench) ([]figure, error) {
	direct, err := queryTime(b)
	if err != nil {
		return nil, err
	}
	delayed, err := withDelay(queryTime)(b)
	if err != nil {
		return nil, err
	}
	for i := range delayed {
		delayed[i].peer = peer{"without the proxy", direct[i].value}
	}
	return delayed, nil
}

func queryTime(b *bench) ([]figure, error) {
	db, err := b.postgres.newDatabase(b.ctx)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(b.ctx, db.URL())
	if err != nil {
		return nil, err
	}
	defer conn.Close(b.ctx)
	var times []float64
	for range 500 {
		began := time.Now()
		if err := conn.Ping(b.ctx); err != nil {
			return nil, err
		}
		times = append(times, milliseconds(time.Since(began)))
	}
	return []figure{
		{measure: "round trip, p50", unit: "ms", value: percentile(times, 50)},
		{measure: "round trip, p99", unit: "ms", value: percentile(times, 99)},
	}, nil
}

func distantBurst(nodes int, quartzStore string) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		s, err := b.newTestbed(topology{nodes: nodes, pool: 10})
		if err != nil {
			return nil, err
		}
		defer s.close()
		p := burstOf(b.scaled(smallBurst))
		due, err := s.startPlan(p)
		if err != nil {
			return nil, err
		}
		before := b.postgres.proxy.roundTrips.Load()
		if err := s.await(p.jobs, s.runLog.Count); err != nil {
			return nil, err
		}
		roundTrips := b.postgres.proxy.roundTrips.Load() - before
		observed, err := s.finish(p.slots(due))
		if err != nil {
			return nil, err
		}
		quartz := b.quartzRate("Quartz on PostgreSQL", "burst:"+quartzStore, b.scaled(distantQuartzBurst))
		return []figure{
			{measure: "rate", unit: "runs/s", value: observed.rate(due), peer: quartz},
			{measure: "round trips", unit: "per run", value: float64(roundTrips) / float64(p.jobs)},
		}, nil
	}
}

func distantRequests(requests, pool int) func(*bench) ([]figure, error) {
	return func(b *bench) ([]figure, error) {
		n := b.scaled(requests)
		rate, err := b.drain(n, pool)
		if err != nil {
			return nil, err
		}
		return []figure{{measure: "rate", unit: "runs/s", value: rate, peer: b.riverRate(n, pool)}}, nil
	}
}
