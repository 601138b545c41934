package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A vetoed file is asked about again after a delay that doubles between these.
const minVetoDelay, maxVetoDelay = time.Second, 30 * time.Second

// vetoesOf returns the listeners to ask before a run.
func (s *State) vetoesOf(j *job, trigger string) (defs []*config.Job) {
	for _, veto := range s.vetoes {
		if !j.listener && !veto.Paused && veto.def.Listener.Matches(j.Key, trigger) {
			defs = append(defs, veto.def)
		}
	}
	return defs
}

// vetoesToAsk returns the veto listeners that the waiter's run has still to pass.
func (s *State) vetoesToAsk(w *waiter) []*config.Job {
	switch {
	case len(s.vetoes) == 0:
		return nil
	case w.trigger != nil:
		return s.vetoesOf(w.job, w.trigger.label())
	case w.detail().VetoesPassed:
		return nil
	case w.run != nil:
		return s.vetoesOf(w.job, w.run.record.Trigger)
	}
	return s.vetoesOf(w.job, w.backlog.window[0].Trigger)
}

// askBeforeReplacing asks the vetoes about a run that would replace another, and
// reports whether it has taken the waiter's run to do so. The asking needs no free
// slot, since the old run may hold the only one. If no listener objects, the run
// is queued, and only then replaces the old one.
func (s *State) askBeforeReplacing(w *waiter) bool {
	j := w.job
	node := s.leastBusy(j.pool, j, s.vetoesToAsk(w)...)
	if node == nil || slices.ContainsFunc(j.runs, func(r *run) bool { return r.detail.Phase == model.PhaseVetoCheck }) {
		return false
	}
	if w.trigger != nil {
		s.fire(w.trigger, node)
	} else {
		s.startRequest(w.backlog, node)
	}
	return true
}

// mayProceed reports whether a run that no listener has vetoed can go on in the slot that it has.
func (s *State) mayProceed(r *run) bool {
	j, session := r.job, r.record.Session
	switch {
	case r.detail.CancelReason != "" || j.def == nil || s.stopping || !s.ready(session):
		return false
	case r.pool != nil && r.pool.used[session] > r.pool.size:
		return false
	case j.def.Overlap == config.OverlapReplace && r.record.Attempt == 1:
		return len(j.runs) == 1
	}
	return j.def.Overlap == config.OverlapAllow || j.executing == 1
}

// vetoed records a run as skipped: in one record with the time before it, if that was vetoed too.
func (s *State) vetoed(r *run, result *model.Result) {
	record, why := &r.record, result.Error
	s.untrack(r)
	record.Attempt = 0
	keepsFile := r.detail.File != nil && !result.Permanent
	if keepsFile && r.detail.VetoCount > 0 {
		s.deferFile(r, record.ID, why)
		s.release(r.job)
		return
	}
	record.Status, record.Reason, record.Error, record.FinishedAt = model.Skipped, event.ReasonVetoed, why, s.now
	s.writeRun(r)
	e := s.emitRun(event.FireSkipped, record)
	e.Count = 1
	s.release(r.job)
	if keepsFile {
		s.deferFile(r, s.newRunID(), why)
	}
	// The clock may have come back from a jump while the listeners were asked.
	s.withdrawRecord(record, s.ledger.LatestTime)

	i := slices.IndexFunc(r.job.triggers, func(t *trigger) bool { return t.ID == record.TriggerID })
	if i < 0 || !r.job.triggers[i].After.Equal(record.ScheduledAt) {
		return
	}
	t, at := r.job.triggers[i], record.ScheduledAt
	gap := t.lastGap()
	if gap != nil && gap.Reason == event.ReasonVetoed && gap.Message == why && gap.Last.Equal(r.detail.PreviousAt) && t.adjoins(gap, at) {
		gap.Last, gap.Until, gap.Count, e.Run = at, at, gap.Count+1, gap.Run
		s.saveGap(t.job, t, gap)
		s.out.Changes.Withdrawn = append(s.out.Changes.Withdrawn, record.ID)
	} else {
		s.addGap(t, model.Gap{Run: record.ID, From: justBefore(at), First: at, Last: at, Until: at, Count: 1, Status: model.Skipped, Reason: event.ReasonVetoed, Message: why})
	}
	s.save(t)
}

// deferFile queues a vetoed file again, since its watch will not report it a
// second time. However long the veto lasts, the file has one queued request.
func (s *State) deferFile(r *run, id event.RunID, why string) {
	const doublings = 10
	d, at := &r.detail, r.record.ScheduledAt
	delay := min(minVetoDelay<<min(d.VetoCount, doublings), maxVetoDelay)
	s.push(r.job, model.Run{
		ID: id, Job: r.job.Key, Trigger: r.record.Trigger, ScheduledAt: at, LastAt: at, Count: 1,
		DueAt: earlier(s.now, s.ledger.TrustedTime).Add(delay), Status: model.Queued, Reason: event.ReasonVetoed, Error: why,
		Detail: &model.Detail{File: d.File, Stamp: d.Stamp, Data: d.Data, Priority: d.Priority, Assignment: d.Assignment, VetoCount: d.VetoCount + 1},
	})
}
