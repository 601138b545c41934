package main

import (
	"bytes"
	"cmp"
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
	rate, err := s.burstRateFromLog(p)
	if err != nil {
		return nil, err
	}
	baseline, err := b.rateWithoutScheduler(p.jobs, s.pool)
	if err != nil {
		return nil, err
	}
	return b.withPrototype([]figure{rateFigure(rate, peer{"os/exec", baseline}, 0.8)}, p.jobs, s.pool, "-command", "true")
}

// burstRateFromLog runs a burst, checks in the engine's log that each job succeeded once, and returns the runs per second.
func (s *testbed) burstRateFromLog(p plan) (float64, error) {
	due, err := s.startPlan(p)
	if err != nil {
		return 0, err
	}
	observed, err := s.finishByLog(p.jobs)
	if err != nil {
		return 0, err
	}
	if err := audit(p.slots(due), observed); err != nil {
		return 0, err
	}
	return observed.rate(due), nil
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
		_, _ = io.Copy(&log, file) // A read error is reported by the final read below.
		return bytes.Count(log.Bytes(), []byte(succeeded))
	}
	err = errors.Join(s.await(n, count), s.stop())
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(&log, file); err != nil {
		return nil, err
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
	began := time.Now()
	err := inParallel(n, concurrency, func(int) error {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		return exec.Command("/bin/sh", "-c", "true").Run()
	})
	return float64(n) / time.Since(began).Seconds(), err
}

// inParallel calls work for each number below n, from several goroutines. Each goroutine stops at its first error.
func inParallel(n, concurrency int, work func(i int) error) error {
	var workers sync.WaitGroup
	var started atomic.Int64
	errs := make([]error, concurrency)
	for worker := range concurrency {
		workers.Go(func() {
			for errs[worker] == nil {
				i := int(started.Add(1)) - 1
				if i >= n {
					return
				}
				errs[worker] = work(i)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
