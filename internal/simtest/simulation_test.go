package simtest

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

var tracing = flag.Bool("timeline", false, "print what happens in each scenario")

// An engine is in a busy loop if tasks are resumed more than maxIdleSteps times within busyLoopPeriod, and no run starts.
const (
	maxIdleSteps   = 5_000
	busyLoopPeriod = 10 * time.Second
)

// simulation is a virtual clock with a deterministic scheduler. Only one task or
// event runs at a time, and time passes only when none can run.
type simulation struct {
	random *rand.Rand
	// elapsed is the time since start.
	start   time.Time
	elapsed time.Duration
	// tasks take the place of goroutines. current is the one that is running, or nil.
	tasks   []*task
	current *task
	// events happen outside any process. They are sorted so that the first is last.
	events []timedEvent
	// failure is the first check that failed.
	failure error
	// idleSteps counts the steps since idleSince, or since a run last started.
	idleSteps int
	idleSince time.Duration
}

type timedEvent struct {
	at time.Duration
	do func()
}

// task is a coroutine of a process, or a timer.
type task struct {
	process *process
	// resume runs the task until it waits or ends, and returns false if it has ended.
	resume func() bool
	yield  func(struct{}) bool

	// The task waits until wakeAt, a value in wake, or the end of ctx.
	wakeAt time.Duration
	wake   <-chan struct{}
	ctx    context.Context
}

func (s *simulation) now() time.Time { return s.start.Add(s.elapsed) }

func (s *simulation) fail(format string, args ...any) {
	if s.failure == nil {
		s.failure = fmt.Errorf("at %s: %s", event.FormatTime(s.now()), fmt.Sprintf(format, args...))
	}
}

func (s *simulation) trace(format string, args ...any) {
	if *tracing && s.failure == nil {
		fmt.Println(s.now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
	}
}

func (s *simulation) traceCommit(node string, changes *model.Changes) {
	if !*tracing {
		return
	}
	for _, r := range changes.Runs {
		s.trace("%s commit %d: %s %s x%d %s %s on %s (%s, from %q) %s", node, changes.Ledger.Commit,
			r.PartitionKey(), r.ScheduledAt.Format(time.DateTime), r.Count, r.Status, r.Reason, r.Node, r.ID, r.Trigger, r.Error)
	}
	for _, p := range changes.Positions {
		s.trace("%s commit %d: position %d of %s:%s is next at %s, paging %v", node, changes.Ledger.Commit, p.ID, p.Job, cmp.Or(p.Name, p.Schedule), p.Next, p.Paging)
	}
	for _, row := range changes.Joins {
		if row.Parent != nil {
			content, _ := json.Marshal(row.Parent)
			s.trace("%s commit %d: join row %s %s wakes at %s: %s", node, changes.Ledger.Commit, row.Series, row.At.Format(time.DateTime), row.WakeAt, content)
		}
	}
	for _, id := range changes.Withdrawn {
		s.trace("%s commit %d: withdraws %s", node, changes.Ledger.Commit, id)
	}
	if len(changes.ForgottenJobs)+len(changes.ForgottenPositions) > 0 {
		s.trace("%s commit %d: deletes %v and the positions %v", node, changes.Ledger.Commit, changes.ForgottenJobs, changes.ForgottenPositions)
	}
}

func (s *simulation) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) after(d time.Duration, do func()) {
	at := s.elapsed + d
	i, _ := slices.BinarySearchFunc(s.events, at, func(e timedEvent, at time.Duration) int { return int(at - e.at) })
	s.events = slices.Insert(s.events, i, timedEvent{at, do})
}

// runFor does all that is due within d, or until a check fails.
func (s *simulation) runFor(d time.Duration) {
	until := s.elapsed + d
	for s.failure == nil {
		next, at := s.nextTask()
		last := len(s.events) - 1
		eventFirst := last >= 0 && s.events[last].at <= at
		if eventFirst {
			at = s.events[last].at
		}
		if at > until {
			s.elapsed = until
			return
		}
		s.elapsed = max(s.elapsed, at)
		s.countStep()
		if eventFirst {
			do := s.events[last].do
			s.events = s.events[:last]
			do()
		} else {
			s.resume(next)
		}
	}
}

func (s *simulation) countStep() {
	if s.elapsed-s.idleSince > busyLoopPeriod {
		s.idleSince = s.elapsed
		s.idleSteps = 0
	}
	s.idleSteps++
	if s.idleSteps > maxIdleSteps {
		s.fail("an engine is in a busy loop")
	}
}

// runUntil lets time pass until done, and reports whether that took less than limit.
func (s *simulation) runUntil(limit time.Duration, done func() bool) bool {
	for deadline := s.elapsed + limit; !done(); s.runFor(time.Second) {
		if s.failure != nil || s.elapsed >= deadline {
			return false
		}
	}
	return true
}

// never is later than the end of any scenario.
const never = 100 * 365 * 24 * time.Hour

// nextTask returns the task that can run first, and when.
func (s *simulation) nextTask() (next *task, first time.Duration) {
	first = never
	for _, t := range s.tasks {
		at := t.wakeAt
		if len(t.wake) > 0 || t.ctx != nil && t.ctx.Err() != nil {
			at = s.elapsed
		}
		at = max(at, s.elapsed, t.process.pausedUntil)
		if at < first {
			next = t
			first = at
		}
	}
	return next, first
}

func (s *simulation) resume(t *task) {
	s.current = t
	if !t.resume() {
		s.remove(t)
	}
	s.current = nil
}

func (s *simulation) remove(t *task) {
	s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
}

// close kills every process, and lets its coroutines end.
func (s *simulation) close() {
	for len(s.tasks) > 0 {
		for _, t := range slices.Clone(s.tasks) {
			t.process.kill()
			s.resume(t)
		}
	}
}

// process is one run of the engine's program. It implements engine.Runtime.
type process struct {
	sim *simulation
	// ctx ends when the process is killed.
	ctx    context.Context
	cancel context.CancelFunc
	// pausedUntil stops its tasks, as SIGSTOP does.
	pausedUntil time.Duration
	// suspended is how long its monotonic clock has stood still.
	suspended time.Duration
	// skew is how far ahead its wall clock is.
	skew time.Duration
}

func (s *simulation) newProcess() *process {
	p := &process{sim: s}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

func (p *process) dead() bool { return p.ctx.Err() != nil }

// kill makes the engine return. Until it has, the simulated store and runner ignore it.
func (p *process) kill() {
	p.cancel()
	p.pausedUntil = 0
}

func (p *process) paused() bool { return p.pausedUntil > p.sim.elapsed }

func (p *process) wallClock() time.Time { return p.sim.now().Add(p.skew) }

// setSkew steps the wall clock. A real engine notices that within a second, because it never sleeps for longer.
func (p *process) setSkew(skew time.Duration) {
	p.skew = skew
	for _, t := range p.sim.tasks {
		if t.process == p && t.wake != nil {
			t.wakeAt = p.sim.elapsed
		}
	}
}

func (p *process) Now() time.Time { return p.sim.now().Add(-p.suspended) }

func (p *process) Uint64() uint64 { return p.sim.random.Uint64() }

func (p *process) Wait(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	t := p.sim.current
	t.wakeAt = p.sim.elapsed + min(d, never)
	t.wake = wake
	t.ctx = ctx
	t.yield(struct{}{})
	select {
	case <-wake:
		return true
	default:
		return false
	}
}

func (p *process) sleep(ctx context.Context, d time.Duration) { p.Wait(ctx, d, nil) }

func (p *process) Go(f func()) {
	t := &task{process: p}
	next, _ := iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		defer func() {
			if cause := recover(); cause != nil {
				p.sim.fail("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		f()
	})
	t.resume = func() bool {
		_, waiting := next()
		return waiting
	}
	p.sim.tasks = append(p.sim.tasks, t)
}

func (p *process) AfterFunc(d time.Duration, f func()) engine.Timer {
	t := &task{process: p, wakeAt: p.sim.elapsed + d}
	t.resume = func() bool {
		f()
		return false
	}
	p.sim.tasks = append(p.sim.tasks, t)
	return t
}

// Reset implements engine.Timer. The engine uses neither its result nor that of Stop.
func (t *task) Reset(d time.Duration) bool {
	t.wakeAt = t.process.sim.elapsed + d
	return true
}

func (t *task) Stop() bool {
	t.process.sim.remove(t)
	return true
}
