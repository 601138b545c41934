package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// run is a run that has begun and has no outcome. It is with a node if its
// record has a session, and otherwise waits for one.
type run struct {
	waiter
	record model.Run
	detail model.Detail
	// cause is nil for a request, and after a restart.
	cause *trigger
	// pool is where it has a slot, which a reload does not change.
	pool *pool
	// began is when it was last handed to a node, and due when it could first have been.
	began, due time.Time
	index      int // In its job's runs.
	// maybeHandled is State.mayHaveBeenHandled of the result that is being taken in.
	maybeHandled bool
	// keptBytes is its part of State.retryBytes.
	keptBytes int
}

func (s *State) track(j *job, record model.Run) *run {
	r := &run{record: record, index: len(j.runs)}
	r.init(j, int64(record.ID))
	r.run = r
	if record.Detail != nil {
		r.detail = *record.Detail
	}
	s.runs[record.ID], j.runs = r, append(j.runs, r)
	return r
}

func (s *State) untrack(r *run) {
	runs := r.job.runs
	last := len(runs) - 1
	runs[r.index], runs[last].index = runs[last], r.index
	runs[last], r.job.runs = nil, runs[:last]
	delete(s.runs, r.record.ID)
	s.releaseInputs(r)
	r.rest()
}

func (r *run) occupy(p *pool) {
	r.pool = p
	p.used[r.record.Session]++
}

// vacate takes the run back from its node.
func (r *run) vacate() {
	if r.pool != nil {
		r.pool.used[r.record.Session]--
	}
	r.pool, r.record.Session, r.detail.Phase, r.detail.Epoch = nil, 0, "", 0
	r.detail.MaybeClaimed = false
	r.detail.MaybeEnded = false
	r.detail.Restored = false
	r.detail.Assignment++
	r.job.executing--
}

// release lets what waits for the job try again.
func (s *State) release(j *job) {
	// Under overlap: replace, a run may be waiting only for its turn to ask the vetoes.
	if j.executing > 0 && (j.def == nil || j.def.Overlap != config.OverlapReplace) {
		return
	}
	for j.waiting.Len() > 0 {
		s.wakeAt(j.waiting.take(), s.now)
	}
}

// start runs the trigger's next time. The record and the advance are one
// commit, which is what keeps a time from running twice.
func (s *State) start(t *trigger, following time.Time, node *model.Member) {
	at, j := t.Next, t.job
	r := s.track(j, model.Run{
		ID: s.newRunID(), Job: j.Key, Trigger: t.label(), TriggerID: t.ID,
		ScheduledAt: at, LastAt: at, Count: 1, Attempt: 1,
	})
	r.cause, r.record.DueAt = t, t.startOf(at)
	t.caughtUp = (time.Time{})
	if t.runsEveryTime() && s.misfired(t) {
		t.caughtUp = s.now
	}
	r.detail = model.Detail{Data: t.def.Own, Priority: t.def.Priority, PreviousAt: t.Previous, NextAt: following}
	if t.Added != nil {
		r.detail.Inputs = t.Added.Inputs
	}
	s.hand(r, node)

	if j.returning > 0 {
		t.Ran = t.Ran.Add(at)
	} else {
		t.Ran = nil
	}
	t.LastRun, t.LateSince, t.held = at, time.Time{}, ""
	s.advance(t, at, following)
}

// hand gives a run a slot on a node.
func (s *State) hand(r *run, node *model.Member) {
	record := &r.record
	if record.Status == model.Retrying && !r.detail.Recovering {
		record.Attempt++
	}
	r.due = later(record.DueAt, r.detail.RequestedAt)
	record.Status, record.Reason, record.Error, record.DueAt = model.Running, "", "", time.Time{}
	record.Node, record.Session = node.Node, node.Session
	s.releaseInputs(r)
	r.occupy(r.job.pool)
	r.job.executing++
	s.send(r)
}

// send tells the run's node what to do: ask its vetoes, or run its job.
func (s *State) send(r *run) {
	j, record, d := r.job, &r.record, &r.detail
	r.began, d.Phase, d.Epoch = s.now, "", s.Epoch
	d.MaybeClaimed = false
	var vetoes []*config.Job
	if !d.VetoesPassed {
		vetoes = s.vetoesOf(j, record.Trigger)
	}
	switch {
	case len(vetoes) > 0:
		d.Phase = model.PhaseVetoCheck
	case record.Session != s.Session:
		d.Phase = model.PhaseOffered
	default:
		s.begun(r)
	}
	s.writeRun(r)
	own, merged := r.data()
	lastSuccess, othersFailing := j.LastSuccess, false
	if len(j.TriggerHealth) > 0 {
		i := r.healthIndex()
		lastSuccess = j.TriggerHealth[i].LastSuccess
		othersFailing = j.failingBesides(i)
	}
	var vetoedStamp *string
	if d.VetoCount > 0 {
		vetoedStamp = new(d.Stamp)
	}
	s.out.Starts = append(s.out.Starts, model.Start{
		Ticket: r.ticket(), Job: j.def, Config: s.cfg, Added: j.Added, Trigger: record.Trigger, Data: merged, TriggerData: own,
		ScheduledAt: record.ScheduledAt, StartedAt: s.now, PreviousAt: d.PreviousAt, NextAt: d.NextAt,
		LastSuccessAt: lastSuccess, OthersFailing: othersFailing, VetoedStamp: vetoedStamp, Attempt: record.Attempt, LastAttempt: record.Attempt >= j.def.Retry.Attempts,
		Recovering: d.Recovering, Backfill: d.Backfill, Inputs: d.Inputs, Event: d.Event, File: d.File, State: j.data,
		Vetoes: vetoes, Node: record.Node, Session: record.Session,
		Leased: s.Epoch != 0 && j.def.Overlap != config.OverlapAllow,
	})
}

func (r *run) ticket() model.Ticket {
	return model.Ticket{Run: r.record.ID, Assignment: r.detail.Assignment, Epoch: r.detail.Epoch, StateVersion: r.job.StateVersion}
}

// holding returns the run that is with a node on that ticket, or nil.
func (s *State) holding(t model.Ticket) *run {
	if r := s.runs[t.Run]; r != nil && r.record.Session != 0 && r.detail.Assignment == t.Assignment && r.detail.Epoch == t.Epoch {
		return r
	}
	return nil
}

// data returns the run's data as the config has it now, so that a retry gains
// from a mended file. What its trigger had serves if that is gone.
func (r *run) data() (own, merged *data.Value) {
	j, label := r.job, r.record.Trigger
	if t := r.cause; t != nil && t.def != nil {
		return t.def.Own, t.def.Data
	}
	for _, t := range j.triggers {
		if t.def != nil && (t.ID == r.record.TriggerID || label != "" && t.matchesLabel(label, r.record.TriggerID)) {
			return t.def.Own, t.def.Data
		}
	}
	if cause := causeOf(j.def, label); cause != nil {
		return cause.Own, cause.Data
	}
	return r.detail.Data, data.Merge(j.def.Data, r.detail.Data)
}

// begun notes that the job's own work is under way.
func (s *State) begun(r *run) {
	r.detail.Phase = ""
	if r.record.StartedAt.IsZero() {
		r.record.StartedAt = s.now
	}
	if e := s.emitRun(event.RunStarted, &r.record); !r.due.IsZero() {
		e.Late = max(s.now.Sub(r.due), 0)
	}
}

func (s *State) claimed(ticket model.Ticket) {
	if r := s.holding(ticket); r != nil && r.detail.Phase == model.PhaseOffered {
		s.begun(r)
		s.writeRun(r)
	}
}

// writeRun writes the record, with as much detail as it will need.
func (s *State) writeRun(r *run) {
	d, def := &r.detail, r.job.def
	r.record.Detail = nil
	switch asked := len(d.Inputs) > 0 || d.Omitted != nil || d.Event != nil || d.File != nil || d.Backfill; {
	case r.record.Status.Final():
		if asked {
			r.record.Detail = &model.Detail{Inputs: d.Inputs, Omitted: d.Omitted, Event: d.Event, File: d.File, Backfill: d.Backfill}
		}
	case asked || d.Assignment > 0 || d.Epoch != 0 || d.Phase != "" || d.CancelReason != "" || d.Restored || d.MaybeClaimed || d.Data != nil || def == nil || def.Recover || def.Retry.Attempts > 1:
		r.record.Detail = new(*d)
	}
	s.write(&r.record)
}

// cancel ends a run: at once if it is waiting, and otherwise when its node has.
func (s *State) cancel(r *run, reason event.Reason) {
	switch {
	case r.record.Session == 0:
		s.conclude(r, &model.Result{Status: model.Cancelled, Reason: reason, FinishedAt: s.now})
	case r.detail.CancelReason == "":
		r.detail.CancelReason = reason
		s.writeRun(r)
		s.out.Cancels = append(s.out.Cancels, model.Cancel{Run: r.record.ID, Session: r.record.Session, Reason: reason})
	}
}

// repeatCancels tells nodes again what the last leader may not have lived to.
func (s *State) repeatCancels() {
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		if r := s.runs[id]; r.record.Session != 0 && r.detail.CancelReason != "" {
			s.out.Cancels = append(s.out.Cancels, model.Cancel{Run: id, Session: r.record.Session, Reason: r.detail.CancelReason})
		}
	}
}
