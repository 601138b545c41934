package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// loop is the state that only the engine's own goroutine uses.
type loop struct {
	*Engine
	role   role
	runner Runner
	// now is when the current iteration began, by Runtime.Now.
	now time.Time
	// running has the runs that were started and have no result yet. A value is true for a listener's run.
	running map[model.Ticket]bool
	// spareResults is an empty list that the input queue reuses.
	spareResults []model.Result
	// background has the tasks that run concurrently with the loop. They end when the loop ends.
	background taskGroup

	pacing    pacing
	shutdown  shutdown
	backoff   backoff
	readiness readinessMonitor
}

// role is what differs between a single engine and a member of a cluster.
type role interface {
	// add queues inputs for the next tick. It must not keep the list of results, because the loop reuses it.
	add(*inputs)
	// tick does the work that is due, and updates the engine's Health.
	tick(context.Context) error

	// AnswerQueries answers the waiting queries. It is called in every iteration, even while the store is down.
	AnswerQueries()
	// UntilNextTick returns how long the loop can wait before the next tick, if no input arrives.
	UntilNextTick() time.Duration
	// UntilNextWork is like UntilNextTick, but ignores a tick that may be delayed briefly. See [core.State.NextWork].
	UntilNextWork() time.Duration
	Config() *config.Config
	// LeaderState returns the core's state. It may be called only while Health.Leading is true.
	LeaderState() *core.State

	// Flushed reports whether all of the role's inputs have been written to the store.
	Flushed() bool
	// HasResults reports whether any run's result is not yet written to the store.
	HasResults() bool
	// HasListenerRuns reports whether listeners have runs that a shutdown should wait for.
	HasListenerRuns() bool
}

func (e *Engine) newLoop(runner Runner) *loop {
	l := &loop{Engine: e, runner: runner, running: map[model.Ticket]bool{}}
	l.background.init(e.Runtime)
	return l
}

// run iterates until a shutdown is complete. Pruning and the given tasks run in the background until then.
func (l *loop) run(ctx context.Context, db store.Store, tasks ...func(context.Context)) error {
	defer l.background.wait()
	defer l.deliveries.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !l.NoPruning {
		l.background.start(func() { l.prune(ctx, db) })
	}
	for _, task := range tasks {
		l.background.start(func() { task(ctx) })
	}
	err := l.iterate(ctx)
	if err != nil {
		l.cancelRuns(true)
	}
	return err
}

func (l *loop) iterate(ctx context.Context) error {
	for {
		l.takeInputs()
		if l.backoff.allows(l.now) {
			if err := l.tick(ctx); err != nil {
				return fmt.Errorf("the store failed: %w", err)
			}
		}
		l.role.AnswerQueries()
		if l.advanceShutdown() && !l.shutdownWaitsForAlerts() {
			return nil
		}
		l.pacing.observe(l.Runtime.Now().Sub(l.now))
		if !l.linger(ctx) {
			l.Runtime.Wait(ctx, l.untilNextIteration(l.role.UntilNextTick), l.inputs.arrived)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

func (l *loop) takeInputs() {
	maxResults := l.maxResults(0)
	if l.pacing.resultsAhead > 0 {
		maxResults = 0 // This iteration's step already has its results.
	}
	in := l.inputs.take(l.spareResults, maxResults)
	l.now = l.Runtime.Now()
	l.pacing.begin(len(in.Results))
	l.forgetRuns(in.Results)
	for i := range in.ExternalEvents {
		if notice := &in.ExternalEvents[i]; notice.Node == "" {
			notice.Node = l.Node
		}
	}
	l.role.add(&in)
	l.handleStopCalls(in.stopCalls)
	l.reuseResults(in.Results)
}

func (l *loop) forgetRuns(results []model.Result) {
	for i := range results {
		delete(l.running, results[i].Ticket)
	}
}

func (l *loop) reuseResults(results []model.Result) {
	clear(results)
	l.spareResults = results[:0]
}

// tick runs the role's tick, and then updates the outage and readiness state. It returns an
// error only if the engine must exit. After any other error, the loop retries with a backoff.
func (l *loop) tick(ctx context.Context) error {
	err := l.role.tick(ctx)
	if errors.Is(err, store.ErrFenced) {
		return err
	}
	l.trackOutage(ctx, err)
	if err != nil && l.canShutDownWithoutStore() && !l.shutdownWaitsForAlerts() {
		return err
	}
	l.checkReadiness(err)
	return nil
}

func (l *loop) startRun(start *model.Start) {
	l.running[start.Ticket] = start.Job.Listener != nil
	l.pacing.starts++
	l.runner.Start(*start, &l.inputs)
}

func (l *loop) setHealth(health Health) {
	health.At = l.now
	health.Stopping = l.stopping()
	health.Readiness = l.readiness.current
	l.health.Store(&health)
}

// untilNextIteration returns how long the loop may wait if no input arrives. untilTick gives the role's limit.
func (l *loop) untilNextIteration(untilTick func() time.Duration) time.Duration {
	now := l.Runtime.Now()
	if l.backoff.failures > 0 {
		return l.backoff.retryAt.Sub(now)
	}
	wait := untilTick()
	if l.shutdown.deadline.After(l.now) {
		wait = min(wait, l.shutdown.deadline.Sub(now))
	}
	if l.outage.active.Load() {
		wait = min(wait, maxSleep) // trackOutage must notice when the outage is over.
	}
	return wait
}
