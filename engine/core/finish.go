package core

import (
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// maxRecoveries keeps a run that brings its engine down from doing so for ever.
	maxRecoveries = 3
)

var errStateConflict = errors.New("the job's state changed while it ran, so its own change was not saved")

// finish takes in a result, and decides whether the run is over.
func (s *State) finish(given *model.Result) {
	r := s.holding(given.Ticket)
	if r == nil || given.OfferExpired && r.detail.MaybeClaimed {
		return
	}
	result, d := *given, &r.detail
	if result.Output != nil {
		s.out.Changes.Outputs = append(s.out.Changes.Outputs, model.Output{Run: result.Run, Data: result.Output})
	}
	asking := d.Phase == model.PhaseVetoCheck
	r.maybeHandled = s.mayHaveBeenHandled(r, &result)
	if !asking && !result.ClaimedAt.IsZero() {
		r.began, r.record.StartedAt = result.ClaimedAt, earlier(r.record.StartedAt, result.ClaimedAt)
	}
	if asking && result.Status == model.Succeeded {
		d.VetoesPassed = true
		if !r.maybeHandled && s.mayProceed(r) {
			d.Assignment++
			s.send(r)
			return
		}
	}
	r.vacate()
	unrun := result.Status == model.Queued || asking && (result.Status == model.Succeeded || result.Status == model.Interrupted)
	if result.Status == model.Succeeded && !unrun {
		if err := s.commitWork(r, &result); err != nil {
			result.Status, result.Reason, result.Error = model.Failed, event.ReasonError, err.Error()
		}
	}
	switch {
	case d.CancelReason != "" && (unrun || result.Status != model.Succeeded):
		s.conclude(r, &model.Result{Status: model.Cancelled, Reason: d.CancelReason, FinishedAt: result.FinishedAt})
	case r.maybeHandled && (unrun || asking):
		s.skipRestoredRun(r)
	case unrun:
		s.takeBack(r)
	case result.Status == model.Skipped:
		s.vetoed(r, &result)
	case !s.retry(r, &result):
		s.conclude(r, &result)
	}
}

// commitWork saves what a successful run changed: all of it, or with an error none.
func (s *State) commitWork(r *run, result *model.Result) error {
	j := r.job
	if r.detail.Backfill {
		return nil
	}
	if r.stateSuperseded(result) {
		result.State = nil
	}
	if result.State != nil && result.StateVersion != j.StateVersion {
		return errStateConflict
	}
	for i := range result.Commands {
		if err := s.checkFromRun(&result.Commands[i]); err != nil {
			return err
		}
	}
	if result.State != nil {
		s.setData(j, result.State)
	}
	for i := range result.Commands {
		s.obeyRun(&result.Commands[i])
	}
	return nil
}

func (s *State) setData(j *job, json []byte) {
	j.data = json
	j.StateVersion++
	s.saveJob(j)
	s.out.Changes.UserStates = append(s.out.Changes.UserStates, model.UserState{Job: j.Key, JSON: json})
}

// retry has the run go again if its job asks for that, and reports whether it does.
func (s *State) retry(r *run, result *model.Result) bool {
	def, record, d := r.job.def, &r.record, &r.detail
	if def == nil {
		return false
	}
	attempts, delay := def.Retry.Attempts, result.RetryAfter
	if attempts == 0 && delay > 0 {
		attempts = model.MaxRequestedAttempts
	}
	recovers := result.Status == model.Interrupted && def.Recover && d.Recoveries < maxRecoveries
	if !recovers && (result.Status != model.Failed || result.Permanent || record.Attempt >= attempts) {
		return false
	}
	if delay == 0 && !recovers {
		delay = def.Retry.DelayAfter(record.Attempt)
	}
	if r.maybeHandled && (recovers || result.FinishedAt.Add(delay).Before(s.ledger.RestoredAt)) {
		record.Error = result.Error
		s.skipRestoredRun(r)
		return true
	}
	r.maybeHandled = false
	record.Status, record.Reason, record.Error = model.Retrying, result.Reason, result.Error
	s.emitRun(event.RunRetrying, record).Took = delay
	d.Recovering = recovers
	if recovers {
		d.Recoveries++
	}
	s.postpone(r, delay)
	return true
}

// takeBack has a run wait again for an attempt that its job never heard of.
func (s *State) takeBack(r *run) {
	record := &r.record
	if record.Attempt > 1 || !record.StartedAt.IsZero() {
		record.Status = model.Retrying
		if !r.detail.Recovering {
			record.Attempt--
		}
		s.postpone(r, 0)
		return
	}
	s.untrack(r)
	if r.detail.RequestedAt.IsZero() {
		r.detail.RequestedAt = record.ScheduledAt
	}
	r.detail.RequestedAt = earlier(r.detail.RequestedAt, s.now)
	record.Status, record.Attempt, record.Node, record.Detail = model.Queued, 0, "", new(r.detail)
	record.DueAt = earlier(r.detail.RequestedAt, s.ledger.TrustedTime)
	if r.detail.Forced {
		record.DueAt = forcedDue()
	}
	s.push(r.job, *record)
	s.release(r.job)
}

// postpone has a run wait, with no slot, for its next try.
func (s *State) postpone(r *run, delay time.Duration) {
	// Rounded up, since a retry must not come early.
	r.record.DueAt = model.FromMillis(s.now.Add(delay + time.Millisecond - 1).UnixMilli())
	s.writeRun(r)
	s.keepInputs(r)
	s.wakeAt(&r.waiter, r.record.DueAt)
	s.release(r.job)
}

// conclude records a run's outcome, with all that follows from it.
func (s *State) conclude(r *run, result *model.Result) {
	j, record := r.job, &r.record
	s.untrack(r)
	record.Status, record.Reason, record.Error = result.Status, result.Reason, result.Error
	record.FinishedAt, record.DueAt = later(result.FinishedAt, record.StartedAt), time.Time{}
	s.writeRun(r)
	e := s.emitRun(outcomeEvent(record.Status), record)
	if record.Status != model.Interrupted && !record.StartedAt.IsZero() {
		e.Took = max(record.FinishedAt.Sub(r.began), 0)
	}
	if record.CancelledBeforeStart() {
		s.freeKey(record)
	}
	s.recordOutcome(r)
	s.follow(r)
	s.release(j)
}

func outcomeEvent(status model.Status) event.Kind {
	switch status {
	case model.Succeeded:
		return event.RunSucceeded
	case model.Cancelled:
		return event.RunCancelled
	case model.Interrupted:
		return event.RunInterrupted
	default:
		return event.RunFailed
	}
}
