package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxAttemptBytes limits the total size of the ended attempts that a node keeps.
const maxAttemptBytes = 12 << 20

// attemptLog has a node's recent attempts, in case the store loses the commits that record them.
type attemptLog struct {
	byTicket map[model.Ticket]*attempt
	// ended has the attempts that have a result, oldest first.
	ended []*attempt
	bytes int
	// forgottenThrough is the endCommit of the last attempt that trim dropped.
	forgottenThrough int64
}

type attempt struct {
	core.ReportedRun
	// ranJob is false if the node only ran veto listeners, or returned the run unstarted.
	ranJob bool
	// endCommit is the latest commit that the node knew when the attempt ended.
	endCommit int64
	endedAt   time.Duration
	bytes     int
}

// ticketKey returns a ticket's key in byTicket. It clears StateVersion, because stored records do not have that field.
func ticketKey(t model.Ticket) model.Ticket {
	t.StateVersion = 0
	return t
}

func (l *attemptLog) find(t model.Ticket) *attempt { return l.byTicket[ticketKey(t)] }

func (l *attemptLog) put(a *attempt) {
	if l.byTicket == nil {
		l.byTicket = map[model.Ticket]*attempt{}
	}
	l.byTicket[ticketKey(a.Ticket)] = a
}

func (l *attemptLog) begin(s *model.Start, startedAt time.Time) {
	l.put(&attempt{ranJob: len(s.Vetoes) == 0, ReportedRun: core.ReportedRun{
		Ticket: s.Ticket, Job: s.Job.Key, Trigger: s.Trigger, ScheduledAt: s.ScheduledAt, StartedAt: startedAt, Attempt: s.Attempt,
		Node: s.Node, Session: s.Session, Inputs: s.Inputs, Event: s.Event, File: s.File, TriggerData: s.TriggerData, Backfill: s.Backfill,
		Rerun: s.Rerun, ParentResults: s.ParentResults, Partition: s.Partition,
	}})
}

func (l *attemptLog) end(result model.Result, commit int64, now time.Duration) {
	a := l.find(result.Ticket)
	if a == nil {
		a = &attempt{ReportedRun: core.ReportedRun{Ticket: result.Ticket}}
		l.put(a)
	}
	if a.Result != nil {
		return
	}
	if len(result.Output) > maxKeptOutput {
		result.Output = nil
	}
	a.Result = &result
	a.endCommit = commit
	a.endedAt = now
	a.bytes = reportedRunSize(&a.ReportedRun)
	l.ended = append(l.ended, a)
	l.bytes += a.bytes
	l.trim(now)
}

// trim drops the attempts that ended first, until the log is within its limits on size and age.
func (l *attemptLog) trim(now time.Duration) {
	for len(l.ended) > 0 && (l.bytes > maxAttemptBytes || now-l.ended[0].endedAt > maxRecoveryAge) {
		oldest := l.ended[0]
		l.ended[0] = nil
		l.ended = l.ended[1:]
		l.bytes -= oldest.bytes
		l.forgottenThrough = oldest.endCommit
		delete(l.byTicket, ticketKey(oldest.Ticket))
	}
}

// unknownTo lists the attempts that a store may lack if its latest commit has the given number.
// It also lists all attempts that are still in progress.
func (l *attemptLog) unknownTo(stored int64) (runs []core.ReportedRun) {
	// A result is committed several commits after its attempt ends, so include older attempts too.
	// It is harmless to report an attempt that the store already has.
	const margin = 1000
	for _, a := range l.byTicket {
		if a.ranJob && (a.Result == nil || a.endCommit+margin >= stored) {
			runs = append(runs, a.ReportedRun)
		}
	}
	slices.SortFunc(runs, func(a, b core.ReportedRun) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Assignment, b.Assignment))
	})
	return runs
}

// answerAudit tells the leader what happened to a run that the records assign to this node.
// A run in progress needs no answer.
func (n *Node) answerAudit(ticket model.Ticket) {
	if n.resendResult(ticket) {
		return
	}
	if !n.failover.mayHaveForgottenRuns {
		n.returnUnstarted(ticket)
		return
	}
	n.Done(model.Result{
		Ticket: ticket, Status: model.Interrupted, Reason: event.ReasonCrash, FinishedAt: n.opts.Clock().Wall,
		Error: "the store lost commits, and its node no longer knows how it ended",
	})
}

// resendResult sends an attempt's result again, if the attempt has ended. It reports whether the node knows the
// ticket. This detects a duplicate offer, which a store may deliver after it has lost commits.
func (n *Node) resendResult(ticket model.Ticket) bool {
	a := n.attempts.find(ticket)
	if a != nil && a.Result != nil {
		n.unsent.results = append(n.unsent.results, *a.Result)
	}
	return a != nil
}
