package simtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// brokenPlugin does not work on machine 0. Half of its processes lack it, and the others have a copy that cannot start.
const brokenPlugin = "http"

// clusterNode is the process of one node. It simulates the node's runs.
type clusterNode struct {
	*process
	scenario *clusterScenario
	machine  int
	// name identifies the process. The engine has this name too, unless the scenario has stableNames.
	name   string
	engine *engine.Engine
	// plugins is nil if the node has all of them.
	plugins  []string
	stopping bool
	// lacksConfig is true if the node could not parse the latest revision.
	lacksConfig bool
	connection

	running []*execution
	// leasedUntil is when its plugins end their leased runs by themselves.
	leasedUntil time.Duration
}

func (s *clusterScenario) startNode(machine int) {
	s.counts.Boots++
	n := &clusterNode{process: s.newProcess(), scenario: s, machine: machine, name: fmt.Sprint("node", s.counts.Boots)}
	n.skew = s.randomSkew()
	n.engine = engine.New(engine.Options{
		Node: n.name, Events: n, Runtime: n.process, Clock: n.wallClock, NoPruning: true, Paging: s.paging, AlwaysOverlap: s.alwaysOverlap,
	})
	if s.stableNames {
		n.engine.Node = fmt.Sprint("machine", machine)
	}
	s.processes[n.engine.Node] = append(s.processes[n.engine.Node], n.name)
	if machine != 1 {
		n.engine.Labels = webLabels
	}
	if machine == 0 {
		n.plugins = []string{"exec"}
		if s.counts.Boots%2 == 1 {
			n.plugins = append(n.plugins, brokenPlugin)
			n.engine.SetBrokenPlugins([]string{brokenPlugin})
		}
	}
	membership := cluster.Membership{
		File:        fileOf(s.edition),
		Config:      clusterConfigs()[s.edition],
		Prepare:     n.prepare,
		LeaderLease: leaderLease,
		NodeTimeout: nodeTimeout,
		BatchBytes:  batchBytes,
		Plugins:     func() []string { return n.plugins },
		Renewed:     func(left time.Duration) { n.leasedUntil = s.elapsed + left*9/10 },
		Leading:     func(bool) {},
	}
	s.nodes[machine] = n
	s.trace("%s starts on machine %d", n.name, machine)
	n.Go(func() { n.exit(n.engine.RunCluster(n.ctx, &link{s.store, n}, n, membership)) })
}

// exit is called when the engine has returned.
func (n *clusterNode) exit(err error) {
	s := n.scenario
	switch {
	case n.dead():
	case !n.stopping:
		s.fail("%s stopped by itself: %v", n.name, err)
	case err != nil: // It gave up on the store.
		n.crash(s.upTo(time.Second))
	case len(n.running) > 0:
		s.fail("%s stopped with runs in progress", n.name)
	default:
		s.counts.Shutdowns++
		if s.lagging || n.heartbeats == 0 {
			s.mayLoseRuns[n.name] = true // A failover may lose its last results.
		}
		n.replace(s.upTo(time.Second))
	}
}

func (n *clusterNode) prepare(ctx context.Context, revision store.Revision) (*config.Config, error) {
	n.sleep(ctx, n.sim.upTo(10*time.Millisecond))
	edition := int(revision.Source[0])
	n.lacksConfig = edition == editions-1 && n.machine == machines-1
	if n.lacksConfig {
		return nil, errors.New("unknown key")
	}
	return clusterConfigs()[edition], nil
}

func (n *clusterNode) leading() bool { return !n.dead() && n.engine.Health().Leading }

func (n *clusterNode) stop() {
	if !n.stopping {
		n.stopping = true
		n.engine.Stop()
	}
}

// crash kills the process with its runs.
func (n *clusterNode) crash(restartAfter time.Duration) {
	n.scenario.mayLoseRuns[n.name] = true
	for len(n.running) > 0 {
		n.finish(n.running[0], model.Result{Status: model.Interrupted})
	}
	n.replace(restartAfter)
}

func (n *clusterNode) replace(after time.Duration) {
	if n.dead() {
		return
	}
	n.sim.trace("%s ends", n.name)
	n.kill()
	n.sim.after(after, func() { n.scenario.startNode(n.machine) })
}

// pause stops the engine, but not its plugins. In a suspend, its monotonic clock stops too.
func (n *clusterNode) pause(d time.Duration) {
	if n.paused() || n.dead() {
		return
	}
	n.scenario.impreciseTimes[n.name] = true
	n.pausedUntil = n.sim.elapsed + d
	if n.machine == suspendingMachine {
		n.sim.after(d, func() { n.suspended += d })
	}
}

// Publish is the node's log.
func (n *clusterNode) Publish(events ...event.Event) {
	if n.dead() {
		return
	}
	s := n.scenario
	for i := range events {
		e := &events[i]
		if *tracing && e.Job == "" {
			s.trace("%s: %s", n.name, e.Summary())
		}
		switch {
		case e.Kind == event.SchedulerLeading:
			s.noteNewLeader()
		case e.Kind == event.ConfigRejected:
			s.counts.Rejections++
		case strings.Contains(e.Note, "declared dead"):
			s.counts.Rejoins++
			s.mayLoseRuns[n.name] = true
		case strings.Contains(e.Note, "is cancelling the runs"):
			s.mayLoseRuns[n.name] = true
		}
	}
}

func (n *clusterNode) Start(start model.Start, to engine.Reporter) {
	if n.dead() {
		return
	}
	s := n.scenario
	s.trace("%s starts %s %s (%s)", n.name, model.PartitionKey(start.Job.Key, start.Partition), start.ScheduledAt.Format(time.TimeOnly), start.Run)
	e := s.checkStart(n, &start)
	e.reporter = to
	n.running = append(n.running, e)
	takes := s.upTo(time.Second)
	result := model.Result{Status: model.Succeeded}
	switch roll := s.random.IntN(20); {
	case start.Job.Key == burstJob:
		takes, result = s.burstResult()
	case s.faultsEnded:
		takes /= 20
	case roll == 0:
		takes = s.upTo(2 * nodeTimeout)
	case roll < 3:
		result = model.Result{Status: model.Failed, Reason: event.ReasonError}
	case roll < 8 && e.isVeto:
		result = model.Result{Status: model.Skipped, Error: "vetoed by guard"}
	}
	if result.Status == model.Succeeded && e.incrementsState {
		result.State = counterJSON(e.stateSeen + 1)
	}
	s.after(takes, func() { n.finish(e, result) })
	if start.Leased {
		n.enforceLease(e, s.elapsed+takes)
	}
}

// enforceLease ends a run whose lease is not renewed, as a plugin does.
func (n *clusterNode) enforceLease(e *execution, endsAt time.Duration) {
	s := n.scenario
	switch {
	case e.status != "":
	case n.leasedUntil <= s.elapsed:
		s.mayLoseRuns[n.name] = true
		n.finish(e, model.Result{Status: model.Interrupted, Reason: event.ReasonCrash})
	case n.leasedUntil < endsAt:
		s.after(n.leasedUntil-s.elapsed, func() {
			// The simulated plugin helps only an engine that was paused. Any other must end its runs itself.
			wasPaused := n.pausedUntil > 0 && n.pausedUntil > s.elapsed-nodeTimeout
			if wasPaused || n.leasedUntil > s.elapsed {
				n.enforceLease(e, endsAt)
			}
		})
	}
}

func (n *clusterNode) Cancel(run event.RunID, reason event.Reason) {
	result := model.Result{Status: model.Cancelled, Reason: reason}
	if reason == event.ReasonShutdown {
		result.Status = model.Interrupted
	}
	for _, e := range n.running {
		if e.ticket.Run == run && !e.cancelled {
			e.cancelled = true
			e.endedByShutdown = n.stopping && reason == event.ReasonShutdown
			n.sim.after(n.sim.upTo(nodeTimeout/20), func() { n.finish(e, result) })
		}
	}
}

func (n *clusterNode) finish(e *execution, result model.Result) {
	if e.status != "" {
		return
	}
	n.sim.trace("%s ends %s: %s", n.name, e.ticket.Run, result.Status)
	e.status = result.Status
	e.endedAt = n.sim.now()
	n.running = slices.DeleteFunc(n.running, func(other *execution) bool { return other == e })
	result.Ticket = e.ticket
	result.FinishedAt = n.wallClock()
	e.reporter.Done(result)
}
