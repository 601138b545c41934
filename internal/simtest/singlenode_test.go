package simtest

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// singleNode is a single engine's process. It simulates the engine's runs.
type singleNode struct {
	*process
	scenario *singleScenario
	engine   *engine.Engine
	running  map[event.RunID]*singleRun
	// returned is true once the engine's Run has returned err.
	returned bool
	err      error
}

type singleRun struct {
	ticket   model.Ticket
	reporter engine.Reporter
}

func (n *singleNode) Publish(events ...event.Event) {
	for i := range events {
		if *tracing {
			n.sim.trace("%s", events[i].Summary())
		}
	}
}

func (n *singleNode) Start(start model.Start, to engine.Reporter) {
	if n.dead() {
		return
	}
	n.scenario.checkStart(&start)
	run := &singleRun{start.Ticket, to}
	n.running[start.Run] = run
	takes, result := n.scenario.work(&start)
	n.sim.after(takes, func() { n.finish(run, result) })
}

func (n *singleNode) Cancel(id event.RunID, reason event.Reason) {
	run := n.running[id]
	if run == nil {
		return
	}
	result := model.Result{Status: model.Cancelled, Reason: reason}
	if reason == event.ReasonShutdown {
		result.Status = model.Interrupted
		n.scenario.checker.noteInterrupted(id)
	}
	n.finish(run, result)
}

func (n *singleNode) finish(run *singleRun, result model.Result) {
	if n.running[run.ticket.Run] != run {
		return
	}
	delete(n.running, run.ticket.Run)
	result.Ticket = run.ticket
	result.FinishedAt = n.wallClock()
	run.reporter.Done(result)
}

func (s *singleScenario) checkStart(start *model.Start) {
	s.idleSteps = 0
	if _, passedVetoes := s.checker.running[start.Run]; !passedVetoes {
		s.checkPartition(start, s.node.engine.Node)
	}
	s.checker.checkStart(start)
	if len(start.Vetoes) > 0 {
		return
	}
	if start.Attempt == 1 && !start.Recovering && s.checker.records[start.Run].TriggerID != 0 {
		s.triggers.checkNotRemoved(start.Job.Key, start.Trigger, start.Inputs)
	}
	if s.startsOf != nil {
		s.startsOf[model.PartitionKey(start.Job.Key, start.Partition)]++
	}
}

// work chooses how long a run takes and how it ends.
func (s *singleScenario) work(start *model.Start) (time.Duration, model.Result) {
	isVeto := len(start.Vetoes) > 0
	failure := model.Result{Status: model.Failed, Reason: event.ReasonError}
	success := model.Result{Status: model.Succeeded}
	if !isVeto {
		success.State = counterJSON(countOf(start.State) + 1)
		success.Results = map[string]string{runResult: start.Run.String()}
	}
	switch roll := s.random.IntN(20); {
	case s.faultsEnded:
		return 0, success
	case start.Inputs[inputName] != "" && !isVeto && roll < 10:
		return 0, failure
	case s.startsOf != nil:
		return 20*time.Second + s.randomWait(time.Minute), success
	case roll == 1 && !isVeto:
		return 0, failure
	case roll == 2 && !isVeto:
		success.Reason = event.ReasonNothingToDo
		return 0, success
	case roll == 0:
		return s.randomWait(20 * time.Minute), failure
	case roll < 8 && isVeto:
		return s.randomWait(time.Second), model.Result{Status: model.Skipped, Error: "vetoed by guard"}
	default:
		return s.randomWait(time.Minute), success
	}
}

var errInjected = errors.New("injected fault")

// faultyStore fails its next few calls. Half of the commits that fail are applied all the same.
type faultyStore struct {
	store.Store
	scenario *singleScenario
	failures int
	// latency is how long the response to a commit takes. The engine lingers only if commits take time.
	latency time.Duration
}

func (s *faultyStore) failsNow() bool {
	s.failures = max(s.failures-1, -1)
	return s.failures >= 0
}

// storeConnection is one process's access to a faultyStore.
type storeConnection struct {
	*faultyStore
	process *process
}

func (c storeConnection) Lead(ctx context.Context) (store.Epoch, error) {
	if c.process.dead() {
		return 0, errInjected
	}
	return c.Store.Lead(ctx)
}

func (c storeConnection) Load(ctx context.Context) (model.Snapshot, error) {
	if c.scenario.oneIn(3) && c.failsNow() {
		return model.Snapshot{}, errInjected
	}
	return c.Store.Load(ctx)
}

func (c storeConnection) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	s := c.scenario
	fails := c.failsNow()
	if c.process.dead() || fails && s.oneIn(2) {
		return errInjected
	}
	if err := c.Store.Commit(ctx, epoch, changes); err != nil {
		return err
	}
	s.traceCommit("sim", changes)
	s.checker.checkCommit(changes, fails)
	if c.latency > 0 {
		c.process.sleep(ctx, c.latency)
	}
	if fails || c.process.dead() {
		return errInjected
	}
	return nil
}
