package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

const succeeded = `"run.succeeded"`

// command measures the built-in exec plugin. That does not write to the run log, so runs are read from the
// engine's log.
func command(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	p := burstOf(b.scaled(smallBurst))
	p.work = `command: "true"`
	due, err := s.startPlan(p)
	if err != nil {
		return nil, err
	}
	observed, err := s.finishByLog(p.jobs)
	if err != nil {
		return nil, err
	}
	if err := audit(p.slots(due), observed); err != nil {
		return nil, err
	}
	bare, err := b.rateWithoutScheduler(p.jobs, s.pool)
	if err != nil {
		return nil, err
	}
	return []figure{rateFigure(observed.rate(due), peer{"os/exec", bare}, 0.8)}, nil
}

// finishByLog waits for n successes, stops the engine, and returns all the successes that it logged.
func (s *testbed) finishByLog(n int) (observed runs, _ error) {
	file, err := os.Open(s.engines[0].log)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var log bytes.Buffer
	count := func() int {
		_, _ = io.Copy(&log, file) // The last read reports a failure.
		return bytes.Count(log.Bytes(), []byte(succeeded))
	}
	err = errors.Join(s.await(n, count), s.stop())
	if _, readErr := io.Copy(&log, file); err != nil || readErr != nil {
		return nil, errors.Join(err, readErr)
	}
	for line := range bytes.Lines(log.Bytes()) {
		if !bytes.Contains(line, []byte(succeeded)) {
			continue
		}
		var e struct {
			Time time.Time `json:"time"`
			Job  int64     `json:"job,string"`
			Due  time.Time `json:"scheduled_at"`
		}
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		observed = append(observed, runlog.Entry{Slot: runlog.Slot{Job: e.Job, Due: e.Due.UnixMilli()}, At: e.Time.UnixMicro()})
	}
	return observed, nil
}

// rateWithoutScheduler returns the rate of the same commands with no scheduler.
func (b *bench) rateWithoutScheduler(n, concurrency int) (float64, error) {
	var (
		workers sync.WaitGroup
		started atomic.Int64
	)
	errs := make([]error, concurrency)
	began := time.Now()
	for i := range concurrency {
		workers.Go(func() {
			for errs[i] == nil && b.ctx.Err() == nil && started.Add(1) <= int64(n) {
				errs[i] = exec.Command("/bin/sh", "-c", "true").Run()
			}
		})
	}
	workers.Wait()
	return float64(n) / time.Since(began).Seconds(), errors.Join(append(errs, b.ctx.Err())...)
}
