package cluster

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// These limit the size of the notices and requests that wait to be sent to the leader. The other items
// need no limit: each run occupies a pool slot until the leader has its result, so the pools limit their number.
const (
	maxNoticeBytes  = 4 << 20
	maxRequestBytes = 32 << 20
)

// items are what a node sends to the leader.
type items struct {
	// started are the runs whose start the node must confirm.
	started  []model.Ticket
	results  []model.Result
	progress []model.Output
	notices  []event.Event
	requests []*leader.Request
}

// unsent queues a node's items for the leader. They are removed in batches.
type unsent struct {
	items
	// holdProgress keeps partial output in this queue while the leader has a backlog. Here a run's
	// newer output replaces its older output, whereas the leader's inbox would keep both.
	holdProgress bool
	// rewriteBytes has the size of each run's input values, if they are large. That size is added to
	// the size of the run's result, because the leader writes the values again when it records the outcome.
	rewriteBytes map[model.Ticket]int
}

// hasItems reports whether take would return anything.
func (u *unsent) hasItems(withRequests bool) bool {
	hasProgress := len(u.progress) > 0 && !u.holdProgress
	hasRequests := len(u.requests) > 0 && withRequests
	return len(u.started)+len(u.results)+len(u.notices) > 0 || hasProgress || hasRequests
}

// take removes and returns a batch. For each kind of item, the batch has the oldest item
// and further items up to the given limit in bytes.
func (u *unsent) take(withRequests bool, limit int) (batch items) {
	batch.started = u.started
	u.started = nil
	batch.results = u.takeResults(limit)
	batch.notices = takeFirst(&u.notices, limit, eventSize)
	if !u.holdProgress {
		batch.progress = takeFirst(&u.progress, limit, outputSize)
	}
	if withRequests {
		batch.requests = takeFirst(&u.requests, limit, requestSize)
	}
	return batch
}

// takeResults removes and returns the oldest result, and further results up to the given limit in bytes.
// It skips results that do not fit, so that a job with large results does not delay other jobs.
func (u *unsent) takeResults(limit int) []model.Result {
	taken := u.results[:0]
	var left []model.Result
	for i, result := range u.results {
		size := resultSize(&result) + u.rewriteBytes[result.Ticket]
		if i > 0 && size > limit {
			left = append(left, result)
			continue
		}
		if i > 0 {
			limit -= size
		}
		taken = append(taken, result)
		delete(u.rewriteBytes, result.Ticket)
	}
	u.results = left
	return taken
}

// takeFirst removes and returns the first item of a list, and the following items up to the given limit in bytes.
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

func (u *unsent) addResult(result model.Result) {
	u.results = append(u.results, result)
	if result.Output != nil {
		// Drop the run's partial output. If it were sent in a later batch, it would overwrite the final output.
		u.progress = slices.DeleteFunc(u.progress, func(o model.Output) bool { return o.Run == result.Run })
	}
}

// putBack requeues a batch that this node took as the leader and did not commit. If the commit
// may have been applied, only the starts and results are requeued, because only those are safe to repeat.
func (u *unsent) putBack(batch items, mayBeCommitted bool) {
	u.started = append(batch.started, u.started...)
	u.results = append(batch.results, u.results...)
	if mayBeCommitted {
		for _, r := range batch.requests {
			r.Fail()
		}
		return
	}
	u.notices = append(batch.notices, u.notices...)
	u.requests = append(batch.requests, u.requests...)
}

// AddProgress queues a run's partial output for the leader. It replaces the run's older output.
func (n *Node) AddProgress(output model.Output) {
	n.unsent.progress = leader.AppendProgress(n.unsent.progress, output)
}

// AddNotices queues events for the listeners. It converts the events' times to the store's clock, once that clock is known.
func (n *Node) AddNotices(events ...event.Event) {
	u := &n.unsent
	if len(events) == 0 || totalSize(u.notices, eventSize) >= maxNoticeBytes {
		return
	}
	firstAdded := len(u.notices)
	u.notices = leader.AppendNotices(u.notices, events)
	if n.clock.origin.IsZero() {
		return
	}
	for i := firstAdded; i < len(u.notices); i++ {
		u.notices[i].Time = n.toRecordTime(u.notices[i].Time)
	}
}

// Submit queues requests for the leader. Once the queue has reached maxRequestBytes,
// it fails each further request, unless the request has WaitsForLeader set.
func (n *Node) Submit(requests []*leader.Request) {
	if len(requests) == 0 {
		return
	}
	waiting := totalSize(n.unsent.requests, requestSize)
	for _, r := range requests {
		if waiting >= maxRequestBytes && !r.WaitsForLeader {
			r.Fail()
			continue
		}
		waiting += requestSize(&r)
		n.unsent.requests = append(n.unsent.requests, r)
	}
}

// AnswerQueries answers the waiting queries if this node leads. If no node leads, it fails the waiting requests.
func (n *Node) AnswerQueries() {
	t := n.term
	switch {
	case t == nil:
		n.failIfLeaderless()
	case t.leader.HasDecidedAhead():
		// The state has changes that the next tick commits.
	case t.established:
		n.unsent.requests = slices.DeleteFunc(n.unsent.requests, func(r *leader.Request) bool {
			if r.Query != nil {
				t.leader.Submit(r)
			}
			return r.Query != nil
		})
		t.leader.AnswerQueries()
	}
}

func (n *Node) failIfLeaderless() {
	if n.opts.Clock().Uptime-n.leaderSeenAt < leaderlessAfter {
		return
	}
	failUnlessWaiting := func(r *leader.Request) (failed bool) {
		if r.WaitsForLeader {
			return false
		}
		r.Fail()
		return true
	}
	n.unsent.requests = slices.DeleteFunc(n.unsent.requests, failUnlessWaiting)
	maps.DeleteFunc(n.forwarded, func(_ int64, r *forwardedRequest) bool { return failUnlessWaiting(r.Request) })
}
