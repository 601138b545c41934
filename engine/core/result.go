package core

import (
	"cmp"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxRecoveries limits how often an interrupted run is restarted, so that a run that crashes the engine cannot do so
// forever.
const maxRecoveries = 3

var errStateConflict = errors.New("the job's state changed while it ran, so its own change was not saved")

// applyResult takes the result of an assignment, and decides what happens to the run next. found may be nil if the
// result has no commands.
func (l *lifecycle) applyResult(result model.Result, found *foundRecords) {
	r := l.runs.withTicket(result.Ticket)
	if r == nil || result.OfferExpired && r.detail.MaybeClaimed {
		return
	}
	l.writeOutput(result.Run, result.Output)
	r.outputTail = result.OutputTail
	defer func() { r.outputTail = "" }()
	r.maybeHandled = l.mayHaveBeenHandled(r, &result)
	if r.state == runCheckingVetoes {
		l.applyVetoResult(r, &result)
		return
	}
	if !result.ClaimedAt.IsZero() {
		r.assignedAt = result.ClaimedAt
		r.record.StartedAt = cursor.Earlier(r.record.StartedAt, result.ClaimedAt)
	}
	r.detail.Usage = r.detail.Usage.Plus(result.Usage)
	r.detail.PluginVersion = cmp.Or(result.PluginVersion, r.detail.PluginVersion)
	r.allowForCheckpoints(&result)
	r.unassign()
	if result.Status == model.Succeeded {
		if err := l.saveEffects(r, &result, found); err != nil {
			result.Status = model.Failed
			result.Reason = event.ReasonError
			result.Error = err.Error()
		}
	}
	l.route(r, &result)
	if result.Unschedule != "" && r.record.Status == model.Failed {
		l.commands.unschedule(r, result.Unschedule)
	}
	if r.state == runFinished {
		l.runs.finished = append(l.runs.finished, r)
	}
}

// route finishes, requeues or retries a run that is no longer assigned to a node.
func (l *lifecycle) route(r *run, result *model.Result) {
	neverStarted := result.Status == model.Queued
	switch {
	case r.detail.CancelReason != "" && result.Status != model.Succeeded:
		l.finish(r, &model.Result{Status: model.Cancelled, Reason: r.detail.CancelReason, FinishedAt: result.FinishedAt})
	case neverStarted && r.maybeHandled:
		l.finishSkipped(r, event.ReasonRestored)
	case neverStarted && r.record.Attempt == 1 && !r.detail.Recovering && r.job.triggerWasRemoved(r.record.ID):
		r.record.StartedAt = time.Time{}
		l.finishSkipped(r, event.ReasonRemoved)
	case neverStarted:
		l.requeue(r)
	case result.Status == model.Skipped && result.Permanent && r.detail.Rerun != nil:
		const cause = "the file was changed or deleted after the rerun was requested"
		l.finish(r, &model.Result{Status: model.Failed, Reason: event.ReasonError, Error: cause, FinishedAt: result.FinishedAt})
	case result.Status == model.Skipped:
		l.recordVeto(r, result)
	default:
		l.retryOrFinish(r, result)
	}
}

// saveEffects saves the job state and applies the commands that a successful run returned. If it returns an error, it
// has changed nothing.
func (l *lifecycle) saveEffects(r *run, result *model.Result, found *foundRecords) error {
	j := r.job
	if r.detail.Backfill {
		return nil
	}
	if r.stateSuperseded(result) {
		result.State = nil
	}
	if result.State != nil && result.StateVersion != j.extra().StateVersion {
		return errStateConflict
	}
	for i := range result.Commands {
		if err := l.editor.checkFromRun(&result.Commands[i]); err != nil {
			return err
		}
	}
	if result.State != nil {
		j.editExtra().StateVersion++
		l.saveUserState(j, result.State)
	}
	for i := range result.Commands {
		c := result.Commands[i]
		c.Job = l.jobs.currentKey(c.Job)
		c.Actor = model.JobActorPrefix + j.root().Key
		var reply model.Reply
		if c.Verb == model.DoTrigger {
			reply = l.commands.queueFromRun(&c, r, found)
		} else {
			reply.Changed = l.editor.applyFromRun(&c, j)
		}
		l.auditCommand(&c, &reply)
	}
	return nil
}

func (l *lifecycle) retryOrFinish(r *run, result *model.Result) {
	def, record := r.job.def, &r.record
	recovers := def != nil && def.Recover && result.Status == model.Interrupted && r.detail.Recoveries < maxRecoveries
	if !recovers && !hasAttemptsLeft(r, result) {
		l.finish(r, result)
		return
	}
	delay := result.RetryAfter
	if delay == 0 && !recovers {
		delay = def.Retry.DelayAfter(record.Attempt)
	}
	record.Error = result.Error
	// If the next attempt was due before a restore, it may have run already.
	if r.maybeHandled && (recovers || result.FinishedAt.Add(delay).Before(l.Ledger.RestoredAt)) {
		l.finishSkipped(r, event.ReasonRestored)
		return
	}
	r.maybeHandled = false
	record.Status = model.Retrying
	record.Reason = result.Reason
	l.emitAttempt(event.RunRetrying, r).Took = delay
	r.detail.Recovering = recovers
	if recovers {
		r.detail.Recoveries++
		l.restartBlocking(r.job) // The time for which the engine was down must not count.
	}
	l.awaitRetry(r, delay)
}

// hasAttemptsLeft reports whether the result is a failure that should be retried.
func hasAttemptsLeft(r *run, result *model.Result) bool {
	if !r.job.active() || result.Status != model.Failed || result.Permanent {
		return false
	}
	attempts := r.job.def.Retry.Attempts
	if attempts == 0 && result.RetryAfter > 0 {
		attempts = model.MaxRequestedAttempts
	}
	return r.record.Attempt < attempts
}

func (l *lifecycle) awaitRetry(r *run, delay time.Duration) {
	r.setState(runAwaitingRetry)
	r.record.DueAt = roundUpToMillis(l.Now.Add(delay))
	l.runs.save(r)
	l.runs.countInputs(r)
	l.timers.sleepUntil(&r.waiter, r.record.DueAt)
	l.wakeBlocked(r.job)
}

// requeue reschedules an attempt that was assigned to a node but never started. A first attempt goes back to the job's
// queue as a request. A later attempt becomes a retry that is due at once.
func (l *lifecycle) requeue(r *run) {
	record, detail := &r.record, &r.detail
	if record.Attempt > 1 || detail.Recovering {
		record.Status = model.Retrying
		if !detail.Recovering {
			record.Attempt--
		}
		l.awaitRetry(r, 0)
		return
	}
	if t := r.job.triggerWithID(record.TriggerID); record.TriggerID != 0 && (t == nil || t.Added() != nil) {
		l.rows.noteRequeued(r)
	}
	l.runs.remove(r, runRequeued)
	if detail.RequestedAt.IsZero() {
		detail.RequestedAt = record.ScheduledAt
	}
	detail.RequestedAt = cursor.Earlier(detail.RequestedAt, l.Now)
	record.Status = model.Queued
	record.Attempt = 0
	record.StartedAt = time.Time{} // It is set if a node claimed the run, and then did not start it.
	record.Node = ""
	record.Detail = new(*detail)
	record.DueAt = cursor.Earlier(detail.RequestedAt, l.Ledger.TrustedTime)
	if detail.Forced {
		record.DueAt = pauseOverrideDueAt()
	}
	l.requests.push(r.job, *record)
	l.wakeBlocked(r.job)
}

// finish records a run's outcome, updates the job's health, and queues the jobs that follow it.
func (l *lifecycle) finish(r *run, result *model.Result) {
	record := &r.record
	l.runs.remove(r, runFinished)
	if result.Status == model.Succeeded {
		r.detail.Results = result.Results
	}
	record.End(result.RecordedStatus(), result.Reason, cursor.Later(result.FinishedAt, record.StartedAt))
	record.Error = result.Error
	l.runs.save(r)
	e := l.emitAttempt(outcomeEvent(record.Status), r)
	if record.Status != model.Interrupted && !record.StartedAt.IsZero() {
		e.Took = max(record.FinishedAt.Sub(r.assignedAt), 0)
	}
	if record.CancelledBeforeStart() {
		l.freeKey(record)
	}
	l.triggers.runEnded(record)
	l.health.recordOutcome(r)
	l.listeners.recordDelivery(r)
	l.listeners.queueFollowers(r)
	l.reportRunToJoins(r)
	l.wakeBlocked(r.job)
}

// finishSkipped ends a run that the scheduler skips, and returns the event that it emitted. Unlike finish, it does not update the
// job's health or queue the jobs that follow it.
func (l *lifecycle) finishSkipped(r *run, reason event.Reason) *event.Event {
	l.runs.remove(r, runFinished)
	r.record.End(model.Skipped, reason, l.Now)
	l.runs.save(r)
	l.triggers.runEnded(&r.record)
	l.reportToJoins(&r.record)
	l.wakeBlocked(r.job)
	e := l.emitRun(event.FireSkipped, &r.record)
	e.Count = 1
	return e
}

func outcomeEvent(status model.Status) event.Kind {
	switch status {
	case model.Succeeded:
		return event.RunSucceeded
	case model.Skipped:
		return event.RunSkipped
	case model.Cancelled:
		return event.RunCancelled
	case model.Interrupted:
		return event.RunInterrupted
	default:
		return event.RunFailed
	}
}
