package simtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// process is one life of a node. It is a coroutine that gives way whenever it
// waits, so that anything can happen in the middle of a turn.
type process struct {
	*world
	machine int
	name    string
	node    *engine.Node
	plugins []string

	next   func() (struct{}, bool)
	cancel func()
	yield  func(struct{}) bool
	wakeAt time.Time
	// idle says that it waits for mail, and not for the store.
	idle, stopping, dead bool
	hinted               []store.Hint

	// Its uptime counts from born, which a suspend moves. Its wall clock is off by skew.
	born time.Time
	skew time.Duration
	faults
	storeView

	going []*execution
	done  []model.Result
	// leasedUntil is when its plugins end their leased runs by themselves.
	leasedUntil time.Time
}

func (w *world) boot(machine int) {
	w.tally.Boots++
	p := &process{world: w, machine: machine, name: fmt.Sprint("node", w.tally.Boots), born: w.now, wakeAt: w.now, skew: w.skew()}
	if machine == 0 {
		p.plugins = w.pluginsOfFirstMachine()
	}
	p.node = engine.NewNode(engine.NodeOptions{
		Name: p.name, Store: &link{w.store, p}, Events: w, Start: p.start, Cancel: p.cancelRun, Clock: p.clock, BatchBytes: batchBytes,
		NewSession: func() model.Session { return model.Session(w.random.Uint64() | 1) },
		Membership: engine.Membership{
			File: fileOf(w.edition), Config: w.config(w.edition), LeaderLease: leaderLease, NodeTimeout: nodeTimeout, Health: p.health,
			Plugins: func() []string { return p.plugins }, Renewed: func(left time.Duration) { p.leasedUntil = w.now.Add(left * 9 / 10) },
		},
	})
	p.next, p.cancel = iter.Pull(p.live)
	w.processes[machine] = p
}

func (p *process) clock() engine.Reading {
	return engine.Reading{Wall: p.now.Add(p.skew), Uptime: p.now.Sub(p.born)}
}

// live is the engine's loop.
func (p *process) live(yield func(struct{}) bool) {
	for p.yield = yield; !p.dead; {
		p.gather()
		err := p.node.Turn(p.ctx)
		if err == nil && p.node.Outdated() {
			p.prepare()
		}
		pause := p.node.Pause()
		switch {
		case err != nil:
			pause = p.upTo(retryAfter)
		case len(p.done)+len(p.hinted) > 0:
			pause = 0
		case p.stopping && len(p.going) == 0 && p.node.Settled():
			_ = p.node.Leave(p.ctx) // Failing that, its session expires.
			p.replace(p.upTo(time.Second))
			return
		}
		p.idle = err == nil
		p.wait(pause)
		p.idle = false
	}
}

func (p *process) gather() {
	for _, result := range p.done {
		p.node.Done(result)
	}
	for _, hint := range p.hinted {
		p.node.Hear(hint)
	}
	p.done, p.hinted = p.done[:0], p.hinted[:0]
}

func (p *process) prepare() {
	revision, _ := p.store.Revision(p.ctx)
	if edition := int(revision.Source[0]); edition == editions-1 && p.machine == machines-1 {
		p.node.Adopt(revision.Number, nil, errors.New("unknown key"))
	} else {
		p.node.Adopt(revision.Number, p.config(edition), nil)
	}
}

func (p *process) wait(d time.Duration) {
	if !p.dead {
		p.wakeAt = p.now.Add(d)
		p.yield(struct{}{})
	}
}

func (p *process) nudge() {
	if p.idle {
		p.wakeAt = p.now
	}
}

func (p *process) stop() {
	if !p.stopping {
		p.stopping = true
		p.after(0, func() { p.node.Stop(false); p.nudge() })
	}
}

// restart kills the process with its runs, and boots another later.
func (p *process) restart(after time.Duration) {
	p.troubled[p.name] = true
	for len(p.going) > 0 {
		p.finish(p.going[0], model.Result{Status: model.Interrupted})
	}
	p.replace(after)
}

func (p *process) replace(after time.Duration) {
	if !p.dead {
		p.dead = true
		p.after(after, func() { p.kill(); p.boot(p.machine) })
	}
}

// kill lets the coroutine run out, with every call to the store failing.
func (p *process) kill() {
	p.dead = true
	p.cancel()
}

// freeze stops the engine and not its plugins. In a suspend, its uptime stands still too.
func (p *process) freeze(d time.Duration, suspend bool) {
	if p.frozenUntil.After(p.now) {
		return
	}
	p.disturbed[p.name] = true
	p.frozenUntil = p.now.Add(d)
	if suspend {
		p.after(d, func() { p.born = p.born.Add(d) })
	}
}

func (p *process) start(start model.Start) {
	if p.dead {
		return
	}
	p.checkPluginWorks(&start)
	e := p.begin(p, &start)
	p.going = append(p.going, e)
	takes, result := p.upTo(time.Second), model.Result{Status: model.Succeeded}
	switch roll := p.random.IntN(20); {
	case start.Job.Key == burstJob:
		takes, result = p.burstResult()
	case p.calm:
		takes /= 20
	case roll == 0:
		takes = p.upTo(2 * nodeTimeout)
	case roll < 3:
		result = model.Result{Status: model.Failed, Reason: event.ReasonError}
	case roll < 8 && e.asking:
		result = model.Result{Status: model.Skipped, Error: "vetoed by guard"}
	}
	if result.Status == model.Succeeded && e.counts {
		result.State, _ = json.Marshal(counter{e.saw + 1})
	}
	p.after(takes, func() { p.finish(e, result) })
	if start.Leased {
		p.holdToLease(e, p.now.Add(takes))
	}
}

// holdToLease does what a plugin does when its engine has gone quiet.
func (p *process) holdToLease(e *execution, ends time.Time) {
	if !p.leasedUntil.After(p.now) {
		p.troubled[p.name] = p.troubled[p.name] || e.status == ""
		p.finish(e, model.Result{Status: model.Interrupted, Reason: event.ReasonCrash})
	} else if p.leasedUntil.Before(ends) {
		p.after(p.leasedUntil.Sub(p.now), func() {
			// Only a frozen engine is excused from ending its runs itself.
			if p.frozenUntil.After(p.now.Add(-nodeTimeout)) || p.leasedUntil.After(p.now) {
				p.holdToLease(e, ends)
			}
		})
	}
}

func (p *process) cancelRun(run event.RunID, reason event.Reason) {
	result := model.Result{Status: model.Cancelled, Reason: reason}
	if reason == event.ReasonShutdown {
		result.Status, p.troubled[p.name] = model.Interrupted, true
	}
	for _, e := range p.going {
		if e.ticket.Run == run {
			p.after(p.upTo(nodeTimeout/20), func() { p.finish(e, result) })
		}
	}
}

func (p *process) finish(e *execution, result model.Result) {
	if e.status != "" {
		return
	}
	e.status, e.ended = result.Status, p.now
	p.going = slices.DeleteFunc(p.going, func(other *execution) bool { return other == e })
	result.Ticket, result.FinishedAt = e.ticket, p.clock().Wall
	p.done = append(p.done, result)
	p.nudge()
}
