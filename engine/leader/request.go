package leader

import (
	"iter"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Request is a call to the leader: either a query, or a list of commands that are committed together.
// It is unrelated to the requests in a job's queue.
type Request struct {
	Commands []model.Command
	Query    *model.Query

	// Replies and Answer receive the response, if the caller is on this node. Fail closes the channel if there will be no response.
	Replies chan []model.Reply
	Answer  chan model.Answer
	// WaitsForLeader keeps the request queued while a cluster has no leader. Without it, the request fails after a few seconds.
	WaitsForLeader bool

	// Remote is set if the caller is on another node.
	Remote RemoteCaller
}

// RemoteCaller says where the response to another node's request goes.
type RemoteCaller struct {
	Session model.Session
	// Number identifies the request within the session.
	Number      int64
	WireVersion int
}

// NewCommands returns a request with the given commands, for a caller on this node.
func NewCommands(commands []model.Command) *Request {
	return &Request{Commands: commands, Replies: make(chan []model.Reply, 1)}
}

// NewQuery returns a request with the given query, for a caller on this node.
func NewQuery(query model.Query) *Request {
	return &Request{Query: &query, Answer: make(chan model.Answer, 1)}
}

// Fail tells a caller on this node that no response will come.
func (r *Request) Fail() {
	if r.Query != nil {
		close(r.Answer)
	} else {
		close(r.Replies)
	}
}

// Submit queues a request for the next Step. A query from this node needs no commit, so it is queued for AnswerQueries instead.
func (l *Leader) Submit(r *Request) {
	if r.Answer != nil {
		l.queries = append(l.queries, r)
		return
	}
	l.pending.requests = append(l.pending.requests, r)
	l.pending.Commands = append(l.pending.Commands, r.Commands...)
}

// AnswerQueries answers this node's queries from memory, so it works even while the store is down. A query
// about a partition or trigger that is not in memory is answered after the next step, which reads it.
func (l *Leader) AnswerQueries() {
	for _, r := range l.queries {
		if l.state.LacksRows(r.Query) {
			l.pending.requests = append(l.pending.requests, r)
		} else {
			r.Answer <- l.state.Answer(*r.Query)
		}
	}
	l.queries = nil
}

// Replies pairs each request of the current step with its part of the batch's replies.
func (l *Leader) Replies(batch *core.Batch) iter.Seq2[*Request, []model.Reply] {
	return func(yield func(*Request, []model.Reply) bool) {
		rest := batch.Replies
		for _, r := range l.pending.requests[:l.pending.steppedRequests] {
			n := len(r.Commands)
			if !yield(r, rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (l *Leader) reply(batch *core.Batch) {
	for r, replies := range l.Replies(batch) {
		if r.Replies != nil {
			r.Replies <- replies
		}
		if r.Answer != nil {
			r.Answer <- l.state.Answer(*r.Query)
		}
	}
}
