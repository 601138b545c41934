package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// commandOutput measures how fast a command can print.
func commandOutput(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	size := b.scaled(200_000_000)
	lineLengths := []int{100, 10_000}
	var jobs strings.Builder
	for _, length := range lineLengths {
		fmt.Fprintf(&jobs, "  - {name: %d, command: '(yes %s || true) | head -c %d'}\n", length, strings.Repeat("x", length-1), size)
	}
	if _, err := s.launch(jobs.String(), 0); err != nil {
		return nil, err
	}
	var figures []figure
	for _, length := range lineLengths {
		took, err := s.timeRun(fmt.Sprint(length))
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{measure: fmt.Sprintf("lines of %d bytes", length), unit: "MB/s", value: float64(size) / 1e6 / took.Seconds()})
	}
	return figures, nil
}

// timeRun runs a job once, and returns the duration in its record.
func (s *testbed) timeRun(job string) (time.Duration, error) {
	api := s.engines[0].api
	triggered, err := api.Trigger(s.ctx, client.TriggerRequest{Job: job})
	if err != nil {
		return 0, err
	}
	for {
		if err := s.sleep(50 * time.Millisecond); err != nil {
			return 0, err
		}
		run, err := api.Run(s.ctx, triggered.Run)
		switch {
		case err != nil:
			return 0, err
		case run.Status == client.Succeeded:
			return run.FinishedAt.Sub(run.StartedAt.Time), nil
		case run.Status.Final():
			return 0, fmt.Errorf("the run of %s ended as %s: %s", job, run.Status, run.Error)
		}
	}
}

// sqlPlugin measures a burst of jobs that each run one trivial statement on PostgreSQL.
func sqlPlugin(b *bench) ([]figure, error) {
	db, err := b.postgres.newDatabase(b.ctx)
	if err != nil {
		return nil, err
	}
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	p := burstOf(b.scaled(500))
	p.work = fmt.Sprintf("plugin: sql, data: {url: %q, sql: SELECT 1}", db.URL())
	rate, err := s.burstRateFromLog(p)
	if err != nil {
		return nil, err
	}
	return []figure{{measure: "rate", unit: "runs/s", value: rate}}, nil
}
