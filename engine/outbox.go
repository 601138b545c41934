package engine

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// outbox is what a node has for the leader.
type outbox struct {
	results  []core.Result
	progress []core.Output
	notices  []event.Event
	requests []request
}

// request is an order or a question.
type request struct {
	order    *order
	question *question
	// partialAnswer is what has arrived so far of the answer to a question.
	partialAnswer []byte
}

// fail tells the caller that no response will come.
func (r request) fail() {
	if r.order != nil {
		close(r.order.replies)
	} else {
		close(r.question.answer)
	}
}

func (r request) patient() bool { return r.order != nil && r.order.patient }

func (r request) fromWatch() bool {
	return r.order != nil && slices.ContainsFunc(r.order.commands, func(c core.Command) bool { return c.Verb == core.DoFiles })
}

// ready reports whether there is anything to take.
func (b *outbox) ready(requestsToo bool) bool {
	return len(b.results)+len(b.progress)+len(b.notices) > 0 || requestsToo && len(b.requests) > 0
}

func (b *outbox) take(requestsToo bool) outbox {
	taken := *b
	if *b = (outbox{}); !requestsToo {
		b.requests, taken.requests = taken.requests, nil
	}
	return taken
}

// putBack returns what the leader did not take in. If it may have done, only
// the results go again, since it knows a repeated one by its ticket.
func (b *outbox) putBack(taken outbox, doubtful bool) {
	b.results = append(taken.results, b.results...)
	if !doubtful {
		b.notices, b.requests = append(taken.notices, b.notices...), append(taken.requests, b.requests...)
		return
	}
	for _, r := range taken.requests {
		r.fail()
	}
}

// Progress takes a run's output so far, in place of any older.
func (n *Node) Progress(output core.Output) {
	n.outbox.progress = append(slices.DeleteFunc(n.outbox.progress, func(o core.Output) bool { return o.Run == output.Run }), output)
}

// Notice gives events to the listeners.
func (n *Node) Notice(events ...event.Event) {
	from := len(n.outbox.notices)
	n.outbox.notices = bounded(n.outbox.notices, events)
	for i := from; i < len(n.outbox.notices) && !n.clock.epoch.IsZero(); i++ {
		e := &n.outbox.notices[i]
		e.Time = n.clock.convert(e.Time, n.opts.Clock())
	}
}

// Do has the leader carry out commands. The channel is closed if no replies will come.
func (n *Node) Do(commands ...core.Command) <-chan []core.Reply {
	o := newOrder(commands, false)
	n.outbox.requests = append(n.outbox.requests, request{order: &o})
	return o.replies
}

// answer serves the questions that need no commit, and turns callers away while there is no leader.
func (n *Node) answer() {
	if t := n.term; t != nil {
		n.outbox.requests = slices.DeleteFunc(n.outbox.requests, func(r request) bool {
			if r.question != nil && t.booted {
				r.question.answer <- t.machine.State().Answer(r.question.query)
				return true
			}
			return false
		})
		return
	}
	if n.opts.Clock().Uptime-n.ledAt < leaderlessAfter {
		return
	}
	givesUp := func(r request) bool {
		if !r.patient() {
			r.fail()
		}
		return !r.patient()
	}
	n.outbox.requests = slices.DeleteFunc(n.outbox.requests, givesUp)
	maps.DeleteFunc(n.forwarded, func(_ int64, r request) bool { return givesUp(r) })
}
