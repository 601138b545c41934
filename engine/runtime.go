package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// Runtime is the engine's source of time, concurrency and randomness.
// The fault simulator provides a deterministic one.
type Runtime interface {
	// Now returns the current time. The result must have a monotonic reading, like the result of time.Now.
	Now() time.Time
	// Wait blocks until a value arrives on the wake channel, the duration d has passed or ctx has ended.
	// It reports whether a value arrived. It may return false early. The channel may be nil.
	Wait(ctx context.Context, d time.Duration, wake <-chan struct{}) bool
	// Go runs f concurrently.
	Go(f func())
	// AfterFunc is like time.AfterFunc.
	AfterFunc(d time.Duration, f func()) Timer
	Uint64() uint64
}

// Timer is the part of time.Timer that the engine uses.
type Timer interface {
	Reset(d time.Duration) bool
	Stop() bool
}

// forever is a wait with no time limit.
const forever = time.Duration(math.MaxInt64)

// maxSleep limits each wait in real time, because a timer does not notice a jump of the wall clock or a system suspend.
const maxSleep = time.Second

type systemRuntime struct{}

func (systemRuntime) Now() time.Time { return time.Now() }
func (systemRuntime) Go(f func())    { go f() }
func (systemRuntime) Uint64() uint64 { return rand.Uint64() }

func (systemRuntime) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }

func (systemRuntime) Wait(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-wake:
		return true // A busy loop usually ends here, with no need for a timer.
	default:
	}
	timer := time.NewTimer(min(d, maxSleep))
	defer timer.Stop()
	select {
	case <-wake:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// waitUntil is like Runtime.Wait, but never returns early.
func waitUntil(ctx context.Context, runtime Runtime, deadline time.Time, wake signal) bool {
	for ctx.Err() == nil {
		left := deadline.Sub(runtime.Now())
		if left <= 0 {
			break
		}
		if runtime.Wait(ctx, left, wake) {
			return true
		}
	}
	return false
}

// signal wakes one waiter. Several sends before a wait count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// taskGroup is like sync.WaitGroup, but starts and waits through a Runtime.
type taskGroup struct {
	runtime Runtime
	running atomic.Int64
	ended   signal
}

func (g *taskGroup) init(runtime Runtime) {
	g.runtime = runtime
	g.ended = newSignal()
}

func (g *taskGroup) start(task func()) {
	g.running.Add(1)
	g.runtime.Go(func() {
		defer g.ended.send()
		defer g.running.Add(-1)
		task()
	})
}

func (g *taskGroup) wait() {
	for g.running.Load() > 0 {
		g.runtime.Wait(context.Background(), forever, g.ended)
	}
}
