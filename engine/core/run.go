package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// run is a run in progress.
type run struct {
	record Run
	job    *job
	pool   *pool // The one it started in, which a reload does not change.
}

func (s *State) track(r *run) {
	s.runs[r.record.ID] = r
	r.job.running++
	if r.pool != nil {
		r.pool.running++
	}
}

// boot takes the store over: whatever it shows as running died with an earlier engine.
func (s *State) boot() {
	s.up, s.ledger.Session = s.now, s.Session
	// Ids leave as idempotency keys, so neither another store nor a restored
	// backup of this one may hand out the same ones.
	if s.ledger.LastRun == 0 {
		s.ledger.LastRun = event.FirstRunID + event.RunID(s.Session>>4)
	} else {
		s.ledger.LastRun += event.RunID(uint32(s.Session))
	}
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		s.finish(&Result{
			Run: id, Status: Interrupted, Reason: event.ReasonCrash, FinishedAt: s.now,
			Error: "the engine stopped while it was running",
		})
	}
}

func (s *State) newRunID() event.RunID {
	s.ledger.LastRun++
	return s.ledger.LastRun
}

// start runs the trigger's next time. The record and the advance are one
// commit, which is what keeps a time from running twice.
func (s *State) start(t *trigger, following time.Time) {
	at, j := t.Next, t.job
	r := &run{job: j, pool: j.pool, record: Run{
		ID: s.newRunID(), Job: j.Key, Trigger: t.label(), TriggerID: t.ID,
		ScheduledAt: at, LastAt: at, Count: 1, StartedAt: s.now,
		Status: Running, Attempt: 1, Node: s.Node,
	}}
	s.track(r)
	s.report(&r.record, event.RunStarted)
	s.out.Starts = append(s.out.Starts, Start{
		Run: r.record.ID, Job: j.def, Trigger: r.record.Trigger, Data: t.def.Data,
		ScheduledAt: at, StartedAt: s.now, PreviousAt: t.Previous, NextAt: following,
		Attempt: r.record.Attempt, Node: s.Node,
	})

	if j.awaitsReturn() {
		t.Ran = t.Ran.add(at)
	} else {
		t.Ran = nil
	}
	t.LastRun, t.LateSince, t.held = at, time.Time{}, ""
	s.advance(t, at, following)
}

// finish records how a run ended, and frees its slot and its job.
func (s *State) finish(result *Result) {
	r := s.runs[result.Run]
	if r == nil {
		return
	}
	delete(s.runs, result.Run)
	j, record := r.job, &r.record
	record.Status, record.Reason, record.Error = result.Status, result.Reason, result.Error
	record.FinishedAt = later(result.FinishedAt, record.StartedAt)
	e := s.report(record, outcomeEvent(record.Status))
	if record.Status != Interrupted {
		e.Took = record.FinishedAt.Sub(record.StartedAt)
	}
	if result.Output != nil {
		s.out.Changes.Outputs = append(s.out.Changes.Outputs, Output{Run: record.ID, Data: result.Output})
	}
	s.judgeHealth(j, record)

	if r.pool != nil {
		r.pool.running--
	}
	j.running--
	for j.running == 0 && j.waiting.Len() > 0 {
		s.enqueue(j.waiting.take())
	}
}

func outcomeEvent(status Status) event.Kind {
	switch status {
	case Succeeded:
		return event.RunSucceeded
	case Cancelled:
		return event.RunCancelled
	case Interrupted:
		return event.RunInterrupted
	default:
		return event.RunFailed
	}
}

// judgeHealth raises job.failing and job.healthy, once for each change.
func (s *State) judgeHealth(j *job, record *Run) {
	failing := record.Status != Succeeded
	if record.Status == Cancelled || failing == j.Failing {
		return
	}
	j.Failing = failing
	s.saveJob(j)
	if failing {
		s.emitRun(record, event.JobFailing)
	} else {
		s.emitRun(record, event.JobHealthy)
	}
}

// report writes a record, and tells of it.
func (s *State) report(record *Run, kind event.Kind) *event.Event {
	s.out.Changes.Runs = append(s.out.Changes.Runs, *record)
	return s.emitRun(record, kind)
}

func (s *State) emitRun(record *Run, kind event.Kind) *event.Event {
	e := s.emit(kind, record.Job, record.Trigger)
	e.Run, e.ScheduledAt, e.Attempt, e.Node = record.ID, record.ScheduledAt, record.Attempt, record.Node
	e.Reason, e.Error = record.Reason, record.Error
	return e
}
