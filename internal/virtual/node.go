// Package virtual runs the real core and commit steps on a virtual clock: to show
// what a config will do, and to check the promise under seeded faults.
package virtual

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// retryAfter is how long a node waits after a failed commit.
const retryAfter = time.Second

// Node is an engine whose clock and runs are pretended. It starts out stopped.
type Node struct {
	Name  string
	Store store.Store
	// Now is what its clock shows. Setting it steps the clock.
	Now time.Time
	// Work says how long a run takes and how it ends.
	Work func(*model.Start) (time.Duration, model.Result)
	// Acted sees each batch once it is committed.
	Acted func(*core.Batch)

	machine *engine.Machine // Nil while stopped.
	session model.Session
	inbox   engine.Inbox
	// uptime is the clock that cannot be stepped.
	uptime  time.Duration
	running []pretendRun // The first to end is last.
	failed  bool
}

type pretendRun struct {
	ends   time.Duration
	result model.Result
}

// Start boots an engine with cfg. It makes no step until time is run.
func (n *Node) Start(ctx context.Context, cfg *config.Config) error {
	n.session++
	return n.StartAs(ctx, cfg, core.Identity{Node: n.Name, Session: n.session})
}

// StartAs is Start with an identity of the caller's choosing.
func (n *Node) StartAs(ctx context.Context, cfg *config.Config, id core.Identity) (err error) {
	n.machine, err = engine.NewMachine(ctx, n.Store, id)
	n.inbox.Config = cfg
	return err
}

// Crash ends the engine and its runs, with no last commit.
func (n *Node) Crash() {
	n.machine, n.inbox, n.running, n.failed = nil, engine.Inbox{}, nil, false
}

// Up reports whether an engine is running.
func (n *Node) Up() bool { return n.machine != nil }

// Load hands the engine a new config.
func (n *Node) Load(cfg *config.Config) { n.inbox.Config = cfg }

// Do hands the engine a command. Its reply comes with a batch.
func (n *Node) Do(command model.Command) { n.inbox.Commands = append(n.inbox.Commands, command) }

// Inputs are those of its next step, for the caller to add to.
func (n *Node) Inputs() *core.Inputs { return &n.inbox.Inputs }

// Answer says how things stand.
func (n *Node) Answer(query model.Query) model.Answer { return n.machine.State().Answer(query) }

// Stop tells the engine to start nothing more.
func (n *Node) Stop() { n.inbox.Stop = true }

// Horizon is the time before which the engine would prune history.
func (n *Node) Horizon() time.Time { return n.machine.State().Horizon() }

// Stall lets time pass while the engine makes no step.
func (n *Node) Stall(d time.Duration) {
	n.Now = n.Now.Add(d)
	n.uptime += d
	n.inbox.Elapsed += d
}

// RunUntil lets time pass, and makes every step up to and including until.
// Failed commits are retried, as the live loop does.
func (n *Node) RunUntil(ctx context.Context, until time.Time) error {
	for n.Up() && ctx.Err() == nil {
		n.turn(ctx)
		wait, ok := n.nextWait()
		if !ok || n.Now.Add(wait).After(until) {
			break
		}
		n.Stall(wait)
	}
	n.Stall(max(until.Sub(n.Now), 0))
	return ctx.Err()
}

func (n *Node) turn(ctx context.Context) {
	for last := len(n.running) - 1; last >= 0 && n.running[last].ends <= n.uptime; last-- {
		r := &n.running[last]
		r.result.FinishedAt = n.Now.Add(r.ends - n.uptime)
		n.inbox.Results = append(n.inbox.Results, r.result)
		n.running = n.running[:last]
	}
	batch, err := n.machine.Turn(ctx, n.Now, &n.inbox)
	n.failed = err != nil
	if n.failed {
		return
	}
	n.Acted(batch)
	for i := range batch.Starts {
		takes, result := n.Work(&batch.Starts[i])
		result.Ticket = batch.Starts[i].Ticket
		ends := n.uptime + takes
		at, _ := slices.BinarySearchFunc(n.running, ends, func(r pretendRun, ends time.Duration) int {
			return cmp.Compare(ends, r.ends)
		})
		n.running = slices.Insert(n.running, at, pretendRun{ends, result})
	}
	for _, cancel := range batch.Cancels {
		if i := slices.IndexFunc(n.running, func(r pretendRun) bool { return r.result.Run == cancel.Run }); i >= 0 && cancel.Session == n.machine.State().Session {
			result := model.Result{Ticket: n.running[i].result.Ticket, Status: model.Cancelled, Reason: cancel.Reason}
			n.running = append(slices.Delete(n.running, i, i+1), pretendRun{n.uptime, result})
		}
	}
}

// nextWait returns how long it is until the engine has something to do.
func (n *Node) nextWait() (wait time.Duration, ok bool) {
	if n.failed {
		return retryAfter, true
	}
	if !n.inbox.Empty() {
		return 0, true
	}
	if wake, due := n.machine.State().NextWake(); due {
		wait, ok = wake.Sub(n.Now), true
	}
	if len(n.running) > 0 {
		if ends := n.running[len(n.running)-1].ends - n.uptime; !ok || ends < wait {
			wait, ok = ends, true
		}
	}
	return max(wait, 0), ok
}
