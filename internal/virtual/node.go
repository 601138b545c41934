// Package virtual runs the scheduler's leader on a virtual clock, with simulated runs.
// `sidereal simulate` and many tests use it to cover days in milliseconds.
package virtual

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// retryAfter is how long a node waits after a store error.
const retryAfter = time.Second

// Node is a single engine on a virtual clock. It is stopped until Start is called.
type Node struct {
	Name  string
	Store store.Store
	// IgnoreRunOn lets the node run jobs whatever labels they ask for.
	IgnoreRunOn bool
	// Paging is zero except in tests.
	Paging core.PagingLimits
	// Now is the time on the node's wall clock. Setting it simulates a jump of that clock.
	Now time.Time
	// Work returns the duration and the result of a simulated run.
	Work func(*model.Start) (time.Duration, model.Result)
	// Acted is called with each batch once it is committed. It may be nil.
	Acted func(*core.Batch)

	// leader is nil while the node is stopped.
	leader  *leader.Leader
	session model.Session
	// inputs are passed to the leader in the next step.
	inputs core.Inputs
	// uptime is the node's monotonic clock.
	uptime time.Duration
	// running has the runs in progress, in descending order of end time.
	running []simulatedRun
}

type simulatedRun struct {
	endsAt time.Duration
	result model.Result
}

// Start starts an engine with cfg. The engine does nothing until Step or RunUntil is called.
func (n *Node) Start(ctx context.Context, cfg *config.Config) error {
	n.session++
	return n.StartAs(ctx, cfg, core.Identity{Node: n.Name, Session: n.session, IgnoreRunOn: n.IgnoreRunOn})
}

// StartAs is like Start, with the given identity.
func (n *Node) StartAs(ctx context.Context, cfg *config.Config, id core.Identity) (err error) {
	id.Paging = n.Paging
	opts := leader.Options{Store: n.Store, Committed: n.Acted, Events: discard{}, Start: n.startRun, Cancel: n.cancelRun}
	n.leader, err = leader.Open(ctx, opts, id)
	n.inputs.Config = cfg
	return err
}

type discard struct{}

func (discard) Publish(...event.Event) {}

// Crash ends the engine and its runs, with no last commit.
func (n *Node) Crash() {
	n.leader = nil
	n.inputs = core.Inputs{}
	n.running = nil
}

// Up reports whether an engine is running.
func (n *Node) Up() bool { return n.leader != nil }

// Load gives the engine a new config.
func (n *Node) Load(cfg *config.Config) { n.inputs.Config = cfg }

// Do gives the engine a command. Its reply is in the next batch.
func (n *Node) Do(command model.Command) { n.inputs.Commands = append(n.inputs.Commands, command) }

// Inputs returns the inputs of the next step, for the caller to add to.
func (n *Node) Inputs() *core.Inputs { return &n.inputs }

// State returns the core's state. The caller must not call its Step method.
func (n *Node) State() *core.State { return n.leader.State() }

// Answer reads the engine's current state.
func (n *Node) Answer(query model.Query) model.Answer { return n.leader.State().Answer(query) }

// Ask is like Answer, but also works for a partition or trigger that is not in memory. It may run a step for that.
func (n *Node) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	request := leader.NewQuery(query)
	n.leader.Submit(request)
	n.leader.AnswerQueries()
	for len(request.Answer) == 0 {
		if err := n.Step(ctx); err != nil {
			return model.Answer{}, err
		}
	}
	return <-request.Answer, nil
}

// Stop tells the engine to start no more jobs.
func (n *Node) Stop() { n.inputs.Stop = true }

// Horizon returns the time before which the engine would prune history.
func (n *Node) Horizon() time.Time { return n.leader.State().Horizon() }

// Stall advances the clock by d without running the engine.
func (n *Node) Stall(d time.Duration) {
	n.Now = n.Now.Add(d)
	n.uptime += d
	n.inputs.Elapsed += d
}

// RunUntil advances the clock to the given time, and runs every step that is due at or before that time.
// It retries a step that fails.
func (n *Node) RunUntil(ctx context.Context, until time.Time) error {
	for n.Up() && ctx.Err() == nil {
		wait, ok := retryAfter, true
		if err := n.Step(ctx); err == nil {
			wait, ok = n.untilNextStep()
		}
		if !ok || n.Now.Add(wait).After(until) {
			break
		}
		n.Stall(wait)
	}
	n.Stall(max(until.Sub(n.Now), 0))
	return ctx.Err()
}

// Step runs one step of the leader at the current time.
func (n *Node) Step(ctx context.Context) error {
	for last := len(n.running) - 1; last >= 0 && n.running[last].endsAt <= n.uptime; last-- {
		r := &n.running[last]
		r.result.FinishedAt = n.Now.Add(r.endsAt - n.uptime)
		n.inputs.Results = append(n.inputs.Results, r.result)
		n.running = n.running[:last]
	}
	n.leader.Add(&n.inputs)
	if len(n.inputs.Commands) > 0 {
		n.leader.Submit(&leader.Request{Commands: n.inputs.Commands})
	}
	n.inputs = core.Inputs{Results: n.inputs.Results[:0]}
	return n.leader.Step(ctx, n.Now)
}

func (n *Node) startRun(start *model.Start) {
	takes, result := n.Work(start)
	result.Ticket = start.Ticket
	endsAt := n.uptime + takes
	i := sort.Search(len(n.running), func(i int) bool { return n.running[i].endsAt <= endsAt })
	n.running = slices.Insert(n.running, i, simulatedRun{endsAt, result})
}

func (n *Node) cancelRun(run event.RunID, reason event.Reason) {
	i := slices.IndexFunc(n.running, func(r simulatedRun) bool { return r.result.Run == run })
	if i < 0 {
		return
	}
	result := model.Result{Ticket: n.running[i].result.Ticket, Status: model.Cancelled, Reason: reason}
	n.running = append(slices.Delete(n.running, i, i+1), simulatedRun{n.uptime, result})
}

// untilNextStep returns how long it is until the next step is due. ok is false if the engine has nothing more to do.
func (n *Node) untilNextStep() (wait time.Duration, ok bool) {
	if n.leader.HasInputs() {
		return 0, true
	}
	if wake, due := n.leader.State().NextWake(); due {
		wait = wake.Sub(n.Now)
		ok = true
	}
	if len(n.running) > 0 {
		if untilEnd := n.running[len(n.running)-1].endsAt - n.uptime; !ok || untilEnd < wait {
			wait = untilEnd
			ok = true
		}
	}
	return max(wait, 0), ok
}
