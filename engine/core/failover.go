package core

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// lostCommitMargin puts the commits after a loss beyond any number that a lost one can have had.
const lostCommitMargin = 1_000_000

// ReportedRun is a node's own account of an attempt that it began. It stands in for the commits that the store has lost.
type ReportedRun struct {
	model.Ticket
	Job, Trigger           string
	ScheduledAt, StartedAt time.Time
	Attempt                int
	Node                   string
	Session                model.Session

	Inputs      map[string]string
	Event       *event.Event
	File        model.Path
	TriggerData *data.Value
	Backfill    bool
	// Result is nil while the attempt is in progress.
	Result *model.Result
}

// noteFailover compares the store's server with the one that took the last commit.
// It must come before the first commit is numbered.
func (s *State) noteFailover() {
	l := &s.ledger
	if s.LostThrough > 0 {
		l.Restored = true
		l.Commit = max(l.Commit, s.LostThrough) + lostCommitMargin
	}
	changed := l.Server != "" && l.Server != s.Server
	l.Server = s.Server
	if !changed && s.LostThrough == 0 {
		return
	}
	// A node's claim of an offer may be among what was lost.
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		if r := s.runs[id]; r.record.Session != 0 {
			r.detail.MaybeClaimed = true
			r.detail.MaybeEnded = r.detail.MaybeEnded || s.ReportedSessions != nil && !slices.Contains(s.ReportedSessions, r.record.Session)
			s.writeRun(r)
		}
	}
}

// Audit asks a node whether it has a run that the records give to it.
type Audit struct {
	model.Ticket
	Session model.Session
}

// requestAudits asks about each run whose claim or result the store may have lost.
func (s *State) requestAudits() {
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		if r := s.runs[id]; r.detail.MaybeClaimed {
			s.out.Audits = append(s.out.Audits, Audit{r.ticket(), r.record.Session})
		}
	}
}

// adoptWitnessed records what the nodes ran, in the order in which it began.
func (s *State) adoptWitnessed(runs []ReportedRun, known *knownRequests) {
	latestTry := map[event.RunID]int{}
	for i := range runs {
		latestTry[runs[i].Run] = max(latestTry[runs[i].Run], runs[i].Assignment)
	}
	byStart := func(a, b ReportedRun) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.Run, b.Run))
	}
	for _, w := range slices.SortedFunc(slices.Values(runs), byStart) {
		if w.Assignment < latestTry[w.Run] {
			continue
		}
		if r := s.runForWitness(&w, known); r != nil {
			s.adopt(r, &w)
			known.note(r.record)
		}
	}
}

// runForWitness returns the run that w tells of, with no node, or nil if the store knows as much.
func (s *State) runForWitness(w *ReportedRun, known *knownRequests) *run {
	if r := s.runs[w.Run]; r != nil {
		if r.detail.Assignment > w.Assignment {
			return nil
		}
		if r.record.Session != 0 {
			r.vacate()
		}
		r.rest()
		return r
	}
	record, stored := known.byID[w.Run]
	switch {
	case stored && record.Status == model.Queued:
		if record.Detail.Assignment > w.Assignment {
			return nil
		}
		s.pull(s.job(record.Job), &record)
		record.Job = s.currentKey(record.Job)
		return s.track(s.job(record.Job), record)
	case stored && (record.Reason != event.ReasonRestored || record.Attempt > w.Attempt):
		return nil
	}
	j := s.job(s.currentKey(w.Job))
	if j.def == nil {
		s.lingering[j.Key] = j
	}
	if !stored && w.Result != nil && !w.Backfill && j.skippedByRestore(w) {
		return nil
	}
	if !stored {
		record = model.Run{ID: w.Run, Job: j.Key, Trigger: w.Trigger, ScheduledAt: w.ScheduledAt, LastAt: w.ScheduledAt, Count: 1}
		record.TriggerID = s.noteWitnessedTime(j, w)
	}
	record.Detail = &model.Detail{Inputs: w.Inputs, Event: w.Event, File: w.File, Data: w.TriggerData, Backfill: w.Backfill}
	s.ledger.LastRun = max(s.ledger.LastRun, w.Run)
	return s.track(j, record)
}

// skippedByRestore reports whether an earlier restore, which had no report from the node, has recorded the run's time.
func (j *job) skippedByRestore(w *ReportedRun) bool {
	covers := func(g model.Gap) bool {
		return g.Reason == event.ReasonRestored && !w.ScheduledAt.Before(g.First) && !w.ScheduledAt.After(g.Last)
	}
	return slices.ContainsFunc(j.triggers, func(t *trigger) bool {
		return t.spec != nil && t.label() == w.Trigger && slices.ContainsFunc(t.Gaps, covers) &&
			t.timeAfter(justBefore(w.ScheduledAt)).Equal(w.ScheduledAt)
	})
}

// noteWitnessedTime returns the trigger that still owes the run's time, or zero if none does.
func (s *State) noteWitnessedTime(j *job, w *ReportedRun) model.TriggerID {
	at := w.ScheduledAt
	for _, t := range j.triggers {
		if !s.ledger.Restored || t.spec == nil || t.label() != w.Trigger || t.Next.IsZero() || at.Before(t.Next) {
			continue
		}
		if !t.timeAfter(justBefore(at)).Equal(at) || slices.ContainsFunc(s.witnessedTimes[t.ID], at.Equal) {
			continue
		}
		if s.witnessedTimes == nil {
			s.witnessedTimes = map[model.TriggerID][]time.Time{}
		}
		s.witnessedTimes[t.ID] = append(s.witnessedTimes[t.ID], at)
		return t.ID
	}
	return 0
}

// adopt gives the run to the node that has told of it, and takes in its result if it has ended.
func (s *State) adopt(r *run, w *ReportedRun) {
	j, record, d := r.job, &r.record, &r.detail
	record.Status = model.Running
	record.Reason = ""
	record.Error = ""
	record.DueAt = time.Time{}
	record.FinishedAt = time.Time{}
	record.StartedAt = earliestSet(record.StartedAt, w.StartedAt)
	record.Attempt = w.Attempt
	record.Node = w.Node
	record.Session = w.Session
	d.Assignment = w.Assignment
	d.Epoch = w.Epoch
	d.VetoesPassed = true
	d.Restored = w.Result != nil
	r.began = w.StartedAt
	j.executing++
	if j.pool != nil {
		r.occupy(j.pool)
	}
	// Lost commits have changed the state since the store's version of it.
	if w.StateVersion > j.StateVersion {
		j.StateVersion = w.StateVersion
		s.saveJob(j)
	}
	s.writeRun(r)
	if w.Result != nil {
		s.finish(w.Result)
	}
}

// stateSuperseded reports whether a later run of the job has started from the state
// that this one left, in commits that were lost. Its own change then needs no saving.
func (r *run) stateSuperseded(result *model.Result) bool {
	def := r.job.def
	return r.maybeHandled && result.StateVersion < r.job.StateVersion && (def == nil || def.Overlap != config.OverlapAllow)
}
