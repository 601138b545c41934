package sdk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Usage is what some of a run's work has used.
type Usage struct {
	// CPU is user and system time together.
	CPU time.Duration
	// PeakMemory is the most resident memory at one time, in bytes.
	PeakMemory int64
}

// AddUsage adds to the CPU time on the run's record, and raises its peak memory if
// this peak is higher. [Run.Exec] calls it for each command.
func (r *Run) AddUsage(usage Usage) { r.connOrStub().usage.add(usage) }

// MemoryExceeded fails the attempt with the reason "memory". It returns nil if err is nil.
func MemoryExceeded(err error) error {
	if err == nil {
		return nil
	}
	return memoryError{err}
}

type memoryError struct{ error }

func (e memoryError) Unwrap() error { return e.error }

// usageTotal is the usage of one attempt.
type usageTotal struct {
	mu       sync.Mutex
	total    Usage
	reported bool
}

func (t *usageTotal) add(usage Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reported = true
	t.total.CPU += usage.CPU
	t.total.PeakMemory = max(t.total.PeakMemory, usage.PeakMemory)
}

// message returns nil if nothing was added.
func (t *usageTotal) message() *proto.Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reported {
		return nil
	}
	return &proto.Usage{Cpu: durationpb.New(t.total.CPU), PeakMemory: t.total.PeakMemory}
}

// waitAndMeasure is like wait, but also records the command's usage and enforces the run's memory limit.
func (c *command) waitAndMeasure(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := c.run.MaxMemory
	meter := c.conn.children.sampler.Start(c.group, limit, func(used int64) {
		const mebibyte = 1 << 20
		cancel(MemoryExceeded(fmt.Errorf("killed for using %.1f MiB of memory; max_memory is %.1f MiB", float64(used)/mebibyte, float64(limit)/mebibyte)))
	})
	err := c.wait(ctx)
	c.run.AddUsage(Usage(meter.Stop(c.cmd.ProcessState)))
	if exceeded, ok := errors.AsType[memoryError](context.Cause(ctx)); ok && err != nil {
		return exceeded
	}
	return err
}
