package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// selfFenceAfter is how long after its last heartbeat the node cancels its leased runs.
// That leaves those runs the last third of the node timeout to end, before the node can be declared dead.
func (n *Node) selfFenceAfter() time.Duration { return n.opts.NodeTimeout * 2 / 3 }

// StoreCallTimeout returns how long a tick may wait for the store before the node must
// cancel its leased runs. There is no limit if the node has no leased run to cancel.
func (n *Node) StoreCallTimeout() (timeout time.Duration, limited bool) {
	for _, cancelled := range n.leasedRuns {
		if !cancelled {
			return n.selfFenceAfter() - (n.opts.Clock().Uptime - n.lastHeartbeat.Uptime), true
		}
	}
	return 0, false
}

func (n *Node) cancelLeasedRuns() {
	count := 0
	byRun := func(a, b model.Ticket) int { return cmp.Compare(a.Run, b.Run) }
	for _, ticket := range slices.SortedFunc(maps.Keys(n.leasedRuns), byRun) {
		if !n.leasedRuns[ticket] {
			n.leasedRuns[ticket] = true
			n.opts.Cancel(ticket.Run, event.ReasonShutdown)
			count++
		}
	}
	if count > 0 {
		n.report(event.SchedulerError, fmt.Sprintf("this node cannot reach the store, so it is cancelling the runs (%d) that another node may start again", count), nil)
	}
}

// startRun starts a run on this node. If the last heartbeat is so old that the node may be
// declared dead, as after a pause of the process, it returns the run to the leader instead.
func (n *Node) startRun(start *model.Start) {
	if n.sinceHeartbeat() >= n.selfFenceAfter() {
		n.returnUnstarted(start.Ticket)
		return
	}
	if start.Leased {
		n.leasedRuns[start.Ticket] = false
	}
	n.attempts.begin(start, n.recordTime())
	if size := receivedBytes(start.Inputs, start.ParentResults); size > itemOverhead {
		n.unsent.rewriteBytes[start.Ticket] = size
	}
	n.opts.Start(start)
	if start.MustConfirm {
		n.unsent.started = append(n.unsent.started, start.Ticket)
	}
}

// returnUnstarted tells the leader that the node did not start the run.
func (n *Node) returnUnstarted(ticket model.Ticket) {
	n.Done(model.Result{Ticket: ticket, Status: model.Queued, FinishedAt: n.opts.Clock().Wall})
}

// Done queues a run's result for the leader.
func (n *Node) Done(result model.Result) {
	if n.leasedRuns[result.Ticket] && result.Status == model.Interrupted {
		result.Reason = event.ReasonCrash
		result.Error = "its node lost touch with the store"
	}
	result.ClaimedAt = n.claimedAt[result.Ticket]
	result.FinishedAt = n.toRecordTime(result.FinishedAt)
	delete(n.leasedRuns, result.Ticket)
	delete(n.claimedAt, result.Ticket)
	n.attempts.end(result, n.failover.latest.Number, n.opts.Clock().Uptime)
	n.unsent.addResult(result)
}
