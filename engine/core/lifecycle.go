package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxWokenTriggers is how many of a job's blocked triggers try again when one of the job's runs ends. Only one of them
// can start, so waking thousands after every run would be quadratic work.
const maxWokenTriggers = 16

// lifecycle takes a run from its start to its outcome.
type lifecycle struct {
	*step
	tables
	health    *healthTracker
	listeners *listeners
	editor    *editor
	commands  *commands
}

// startScheduled starts a run for the scheduled time t.Next. The argument `following` is the scheduled time after
// t.Next. The run's record and the trigger's new position are in the same commit, so the scheduled time cannot run
// twice.
func (l *lifecycle) startScheduled(t *trigger, following time.Time, node *model.Member) {
	j := t.waiter.job
	if t.Spec.FromFinish() {
		following = time.Time{} // It is not known until the run ends.
	}
	r := l.runs.add(j, &model.Run{
		ID: l.NewRunID(), Trigger: t.Label(), TriggerID: t.ID,
		ScheduledAt: t.Next, LastAt: t.Next, Count: 1, Attempt: 1, DueAt: t.DueAt(),
	})
	r.trigger = t
	r.detail.Inputs = t.inputs()
	r.detail.Data = t.Def.Own
	r.detail.Priority = t.Def.Priority
	r.detail.PreviousAt = t.Previous
	r.detail.NextAt = following
	l.assign(r, node)

	// If another trigger of the job was removed and may be added back, remember this scheduled time, so that the other
	// trigger does not repeat it.
	remember := !t.paged() && t.job.triggers.mayReturn > 0
	t.MarkStarted(following, remember)
	if t.Spec.FromFinish() {
		l.triggers.await(t, r.record.ID)
	}
}

// assign gives a run a slot on a node, for its next attempt.
func (l *lifecycle) assign(r *run, node *model.Member) {
	record := &r.record
	if record.Status == model.Retrying && !r.detail.Recovering {
		record.Attempt++
	}
	r.dueAt = cursor.Later(record.DueAt, r.detail.RequestedAt)
	r.setRunningOn(node.Node, node.Session)
	l.runs.uncountInputs(r)
	r.job.pool.takeSlot(r)
	r.startPending = true
	// The limits can lack room only if replaceRuns is checking the run's vetoes early. The run is then requeued.
	if l.limits.haveRoom(r.job) {
		l.limits.acquire(r, r.job.def.Limits)
	}
	l.send(r)
}

func (r *run) setRunningOn(node string, session model.Session) {
	r.record.Status = model.Running
	r.record.Reason = ""
	r.record.Error = ""
	r.record.DueAt = time.Time{}
	r.record.Node = node
	r.record.Session = session
}

// send tells the run's node to start work. The node checks the run's vetoes if any are pending, and otherwise runs the
// job.
func (l *lifecycle) send(r *run) {
	r.assignedAt = l.Now
	r.detail.Epoch = l.Epoch
	r.detail.MaybeClaimed = false
	var vetoes []*config.Job
	if !r.detail.VetoesPassed {
		vetoes = l.listeners.vetoesFor(r.job, r.record.Trigger)
	}
	switch {
	case len(vetoes) > 0:
		r.setState(runCheckingVetoes)
	case r.record.Session != l.Session:
		r.setState(runOffered)
		r.detail.AwaitsConfirmation = r.holdsLimitWithRate()
	default:
		l.markRunning(r)
	}
	l.runs.save(r)
	l.addStart(r, vetoes)
}

func (l *lifecycle) addStart(r *run, vetoes []*config.Job) {
	j, record, detail := r.job, &r.record, &r.detail
	l.batch.Starts = append(l.batch.Starts, model.Start{
		Ticket: r.ticket(), Node: record.Node, Session: record.Session, Vetoes: vetoes,
		Job: j.def, Config: l.Config, Added: j.root().Added, Partition: record.Partition, Trigger: record.Trigger, State: j.extra().userState,
		ScheduledAt: record.ScheduledAt, StartedAt: l.Now, PreviousAt: detail.PreviousAt, NextAt: detail.NextAt, LastSuccessAt: j.LastSuccess,
		Attempt: record.Attempt, LastAttempt: record.Attempt >= j.def.Retry.Attempts, Recovering: detail.Recovering,
		Backfill: detail.Backfill, Rerun: detail.Rerun, Inputs: detail.Inputs, Key: record.CallerKey(), Event: detail.Event, File: detail.File,
		Leased:        l.Epoch != 0 && (j.def.Overlap != config.OverlapAllow || r.holdsLimitWithMax()),
		MustConfirm:   detail.AwaitsConfirmation,
		ParentResults: detail.ParentResults,
	})
	start := &l.batch.Starts[len(l.batch.Starts)-1]
	start.TriggerData, start.Data = r.data()
	if len(j.health().TriggerHealth) > 0 {
		i := r.healthIndex()
		start.LastSuccessAt = j.health().TriggerHealth[i].LastSuccess
		start.OthersFailing = j.stillFailingAfterSuccess(i)
	}
	start.OthersFailing = start.OthersFailing || j.Failing && r.cannotRepair() || j.otherPartitionsFailing()
	beginsRerunOfFile := detail.Rerun != nil && detail.File != nil && record.Attempt == 1 && !detail.Recovering
	if detail.VetoCount > 0 || beginsRerunOfFile {
		start.VetoedStamp = new(detail.Stamp)
	}
}

// markRunning records that the job itself has started, and emits run.started. r.job.def can be nil
// if the job was removed while the run was offered to another node.
func (l *lifecycle) markRunning(r *run) {
	r.setState(runRunning)
	if !r.detail.AwaitsConfirmation {
		r.endPendingStart(true)
	}
	if !r.job.triggerWasRemoved(r.record.ID) { // Its node may still report that it never started.
		l.forgetRequeued(r.job, r.record.ID)
	}
	if r.record.StartedAt.IsZero() {
		r.record.StartedAt = l.Now
	}
	e := l.emitAttempt(event.RunStarted, r)
	if !r.dueAt.IsZero() {
		e.Late = max(l.Now.Sub(r.dueAt), 0)
	}
}

// applyClaim notes that another node has taken a run that was offered to it.
func (l *lifecycle) applyClaim(claim model.Claim) {
	r := l.runs.withTicket(claim.Ticket)
	if r == nil {
		return
	}
	if r.state == runOffered {
		l.markRunning(r)
		l.runs.save(r)
	}
	if claim.Confirmed && r.detail.AwaitsConfirmation {
		r.stopAwaitingConfirmation()
		l.runs.save(r)
	}
}

// cancel cancels a run. An unassigned run ends at once. For an assigned run, the node is told to stop it, and the run
// ends when the node's result arrives.
func (l *lifecycle) cancel(r *run, reason event.Reason) {
	switch {
	case !r.assigned():
		l.finish(r, &model.Result{Status: model.Cancelled, Reason: reason, FinishedAt: l.Now})
	case r.detail.CancelReason == "":
		r.detail.CancelReason = reason
		l.runs.save(r)
		l.sendCancel(r)
	}
}

func (l *lifecycle) sendCancel(r *run) {
	l.batch.Cancels = append(l.batch.Cancels, model.Cancel{Run: r.record.ID, Session: r.record.Session, Reason: r.detail.CancelReason})
}

// endWaitingWork ends the retries and requests of a removed job or partition. It reports false if a later step must
// continue.
func (l *lifecycle) endWaitingWork(j *job) (done bool) {
	done = true
	for _, r := range slices.Clone(j.runs) {
		switch {
		case r.assigned():
		case l.reserveBytes(r.record.StoredSize()):
			l.cancel(r, event.ReasonRemoved)
		default:
			done = false
		}
	}
	q := j.requests
	if q == nil {
		return done
	}
	for len(q.window) > 0 && l.reserveBytes(q.window[0].StoredSize()) {
		l.requests.endRequest(j, q.window[0], model.Skipped, event.ReasonRemoved)
	}
	if q.moreInStore || len(q.window) > 0 {
		q.pageLimit = largePage
		return false
	}
	return done
}

// reapDeadNodes ends the attempts that are assigned to engines that are no longer members.
func (l *lifecycle) reapDeadNodes() {
	onDeadNode := func(r *run) bool { return r.assigned() && l.pools.member(r.record.Session) == nil }
	for _, r := range l.runs.sorted(onDeadNode) {
		if r.state == runOffered && !r.detail.MaybeClaimed {
			l.applyResult(model.Result{Ticket: r.ticket(), Status: model.Queued, FinishedAt: l.Now}, nil)
			continue
		}
		l.applyResult(model.Result{
			Ticket: r.ticket(), Status: model.Interrupted, Reason: event.ReasonCrash,
			Error: "the engine stopped while it was running", FinishedAt: l.Now,
		}, nil)
	}
}

// wakeBlocked lets the waiters that a job's runs were blocking try again.
func (l *lifecycle) wakeBlocked(j *job) {
	// With `overlap: replace`, wake the waiters even while the job has an assigned run. A waiter may have been blocked
	// only because another run was checking its vetoes.
	replaces := j.active() && j.def.Overlap == config.OverlapReplace
	blocked := j.health().blocked
	if blocked == nil || j.assignedRuns > 0 && !replaces {
		return
	}
	for blocked.others.len() > 0 {
		l.timers.sleepUntil(blocked.others.pop(), l.Now)
	}
	for range min(blocked.triggers.len(), maxWokenTriggers) {
		l.timers.sleepUntil(blocked.triggers.pop(), l.Now)
	}
	if blocked.triggers.len() > 0 {
		l.timers.sleepUntil(&blocked.placeholder, l.Now)
	}
}
