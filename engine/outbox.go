package engine

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// These bound the bytes that wait in an outbox. Results and progress need no
// bound of their own, because each run holds a slot until the leader has its result.
const (
	maxNoticeBytes  = 4 << 20
	maxRequestBytes = 32 << 20
)

// outbox is what a node has for the leader. It is taken in batches.
type outbox struct {
	outgoing
	// holdProgress keeps the progress back while the leader has a backlog. Here a
	// run's newer output replaces its older output, and in the leader's inbox it would not.
	holdProgress bool
	// rewriteBytes has the size of each run's inputs, if they are large. They count
	// towards its result's size, because the leader writes them again with the outcome.
	rewriteBytes map[model.Ticket]int
}

// outgoing is the content of an outbox, or one batch of it.
type outgoing struct {
	results  []model.Result
	progress []model.Output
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
	return r.order != nil && slices.ContainsFunc(r.order.commands, func(c model.Command) bool { return c.Verb == model.DoFiles })
}

// ready reports whether there is anything to take.
func (b *outbox) ready(requestsToo bool) bool {
	return len(b.results)+len(b.notices) > 0 || len(b.progress) > 0 && !b.holdProgress || requestsToo && len(b.requests) > 0
}

// take removes a batch. Of each kind, it has the oldest item and up to limit bytes more.
func (b *outbox) take(requestsToo bool, limit int) (batch outgoing) {
	batch.results = b.takeResults(limit)
	batch.notices = takeFirst(&b.notices, limit, eventSize)
	if !b.holdProgress {
		batch.progress = takeFirst(&b.progress, limit, outputSize)
	}
	if requestsToo {
		batch.requests = takeFirst(&b.requests, limit, requestSize)
	}
	return batch
}

// takeResults lets small results pass large ones, so that a job with large results does not delay other jobs.
func (b *outbox) takeResults(limit int) []model.Result {
	taken := b.results[:0]
	var left []model.Result
	for i, result := range b.results {
		size := resultSize(&result) + b.rewriteBytes[result.Ticket]
		if i > 0 && size > limit {
			left = append(left, result)
			continue
		}
		if i > 0 {
			limit -= size
		}
		taken = append(taken, result)
		delete(b.rewriteBytes, result.Ticket)
	}
	b.results = left
	return taken
}

// takeFirst removes the first item of a list, and those after it that fit in limit bytes.
func takeFirst[T any](list *[]T, limit int, size func(*T) int) []T {
	all := *list
	for i := 1; i < len(all); i++ {
		limit -= size(&all[i])
		if limit < 0 {
			*list = slices.Clone(all[i:])
			return all[:i]
		}
	}
	*list = nil
	return all
}

func totalSize[T any](list []T, size func(*T) int) (total int) {
	for i := range list {
		total += size(&list[i])
	}
	return total
}

func (b *outbox) addResult(result model.Result) {
	b.results = append(b.results, result)
	if result.Output != nil {
		// Older output that was sent in a later batch would replace the result's.
		b.progress = slices.DeleteFunc(b.progress, func(o model.Output) bool { return o.Run == result.Run })
	}
}

// addRequests fails the requests that there is no room for, unless their callers wait without limit.
func (b *outbox) addRequests(requests []request) {
	if len(requests) == 0 {
		return
	}
	waiting := totalSize(b.requests, requestSize)
	for _, r := range requests {
		if waiting >= maxRequestBytes && !r.patient() {
			r.fail()
			continue
		}
		waiting += requestSize(&r)
		b.requests = append(b.requests, r)
	}
}

// putBack returns what the leader did not take in. If it may have done, only
// the results go again, since it knows a repeated one by its ticket.
func (b *outbox) putBack(taken outgoing, doubtful bool) {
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
func (n *Node) Progress(output model.Output) {
	if i := slices.IndexFunc(n.outbox.progress, func(o model.Output) bool { return o.Run == output.Run }); i >= 0 {
		n.outbox.progress[i] = output
		return
	}
	n.outbox.progress = append(n.outbox.progress, output)
}

// Notice gives events to the listeners.
func (n *Node) Notice(events ...event.Event) {
	if len(events) == 0 || totalSize(n.outbox.notices, eventSize) >= maxNoticeBytes {
		return
	}
	from := len(n.outbox.notices)
	n.outbox.notices = bounded(n.outbox.notices, events)
	for i := from; i < len(n.outbox.notices) && !n.clock.epoch.IsZero(); i++ {
		e := &n.outbox.notices[i]
		e.Time = n.clock.convert(e.Time, n.opts.Clock())
	}
}

// Do has the leader carry out commands. The channel is closed if no replies will come.
func (n *Node) Do(commands ...model.Command) <-chan []model.Reply {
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
