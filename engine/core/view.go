package core

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// JobView is a job as it stands.
type JobView struct {
	JobState
	Description, Plugin, Pool    string
	Listener                     *config.Listener
	Overlap                      config.Overlap
	Timeout, ExpectSuccessWithin time.Duration
	Attempts                     int
	Recover, PausedInFile        bool
	Inputs                       []string
	// Runs are the first of its Unfinished runs.
	Runs       []Run
	Unfinished int
	// NextRequest is when its first queued request is due.
	NextRequest time.Time
	Triggers    []TriggerView
	// Data, whose references are unresolved, and State are given for a single job.
	Data  *data.Value
	State json.RawMessage
	// Orphans is set if the job has any.
	Orphans *Orphans `json:",omitempty"`
	// PoolFull, for a single job too, says who holds its pool if no slot is free.
	PoolFull string
}

// NextAt is the soonest time of its unpaused triggers and its queued requests, or zero.
func (v *JobView) NextAt() time.Time {
	next := v.NextRequest
	for i := range v.Triggers {
		if t := &v.Triggers[i]; t.Fires() && (next.IsZero() || t.Next.Before(next)) {
			next = t.Next
		}
	}
	return next
}

// HealthOf returns the health of the trigger with that label, or nil if it shares the job's.
func (v *JobView) HealthOf(label string) *TriggerHealth {
	i := slices.IndexFunc(v.TriggerHealth, func(h TriggerHealth) bool { return h.Trigger == label && h.RemovedAt.IsZero() })
	if i < 0 {
		return nil
	}
	return &v.TriggerHealth[i]
}

// LastOutcome returns the latest run of a failing trigger, with that trigger's
// label, or else the job's latest run. Another trigger's success does not hide a failure.
func (v *JobView) LastOutcome() (last Outcome, trigger string) {
	for _, h := range v.TriggerHealth {
		if isFailing(h) && !h.Last.At.Before(last.At) {
			last, trigger = h.Last, h.Trigger
		}
	}
	return cmp.Or(last, v.Last), trigger
}

// Schedule says in words when it runs.
func (v *JobView) Schedule() string {
	var parts []string
	for i := range v.Triggers {
		if t := &v.Triggers[i]; t.RemovedAt.IsZero() {
			parts = append(parts, t.Description)
		}
	}
	switch {
	case v.Listener != nil && v.Listener.Veto:
		return "before each run that it may veto"
	case v.Listener != nil:
		return "on " + strings.Join(v.Listener.Events, ", ")
	case len(parts) == 0:
		return "on demand"
	}
	return strings.Join(parts, "; ")
}

// TriggerView is a trigger as it stands. An after or watch trigger has only the first three fields.
type TriggerView struct {
	Label, Description string
	Paused             bool

	Timed             bool
	ID                TriggerID
	Next, Previous    time.Time
	Loaded, RemovedAt time.Time
	// Restarted is when a misfire began its interval again. Its times before that are not known.
	Restarted      time.Time
	Zone, Calendar string
	// Moves says that its calendar moves times, and does not drop them.
	Moves    bool
	Jitter   time.Duration
	Misfire  config.Misfire
	Priority int
	Added    *config.TriggerSpec
	Stopped  bool
	// Orphaned is why it cannot run, if it was added at run time and the config does not allow it.
	Orphaned string `json:",omitempty"`
	// Held is why it is due and has not started.
	Held   event.Reason
	HeldBy string
	// Times are those that the query asked for, on its present schedule, also from
	// before it was loaded.
	Times []time.Time
	// TimesError is set if Times may be wrong, because the calendar does not cover the query's range.
	TimesError string
	// For a single job, Excluded are those that its calendar drops or moves, and
	// Before and After its times on each side of the range.
	Excluded      []time.Time
	Before, After time.Time
}

// Fires reports whether it has a next time, and is to run it.
func (t *TriggerView) Fires() bool { return !t.Next.IsZero() && !t.Paused && t.RemovedAt.IsZero() }

const runsShown = 20

func (s *State) viewJob(j *job, q *Query, whole bool) JobView {
	v := JobView{JobState: j.JobState, Unfinished: len(j.runs)}
	for _, r := range j.runs[:min(len(j.runs), runsShown)] {
		v.Runs = append(v.Runs, r.record)
	}
	if b := j.backlog; b != nil && len(b.window) > 0 {
		v.NextRequest = later(b.window[0].DueAt, b.window[0].ScheduledAt)
	}
	if o, has := j.orphans(); has {
		v.Orphans = &o
	}
	for _, t := range j.triggers {
		if !whole && t.removed() && !t.orphaned() {
			continue
		}
		view := viewTrigger(t, q)
		if whole && q.Times > 0 {
			view.Excluded, view.Before = t.excludedIn(q), t.timeBefore(q.From)
			view.After, _ = t.grid().Next(justBefore(q.Until))
		}
		v.Triggers = append(v.Triggers, view)
	}
	if whole {
		v.State = j.data
	}
	def := j.def
	if def == nil {
		return v
	}
	v.Description, v.Plugin, v.Pool, v.Listener = def.Description, def.Plugin, def.Pool, def.Listener
	v.Overlap, v.Timeout, v.Inputs = def.Overlap, def.Timeout, def.Inputs
	v.ExpectSuccessWithin, v.Attempts, v.Recover, v.PausedInFile = def.ExpectSuccessWithin, def.Retry.Attempts, def.Recover, def.Paused
	if whole {
		if v.Data = def.Data; s.place(j.pool, j) == nil {
			v.PoolFull = s.holdersOf(j.pool)
		}
	}
	for _, cause := range def.Causes() {
		paused := j.Paused || slices.Contains(j.PausedTriggers, cause.Label)
		v.Triggers = append(v.Triggers, TriggerView{Label: cause.Label, Description: cause.Description, Paused: paused})
	}
	return v
}

func viewTrigger(t *trigger, q *Query) TriggerView {
	v := TriggerView{
		Label: t.label(), Description: t.spec.Describe(), Paused: t.paused(), Timed: true, ID: t.ID,
		Next: t.Next, Previous: t.Previous, Loaded: t.Loaded, RemovedAt: t.RemovedAt, Restarted: t.Grid.Start,
		Zone: t.spec.Zone().String(), Calendar: t.Calendar, Moves: t.Exclusion.Move != 0, Added: t.Added, Stopped: t.Stopped,
	}
	if t.orphaned() {
		v.Orphaned = t.orphanError()
	}
	if t.def != nil {
		v.Misfire, v.Priority, v.Jitter = t.def.Misfire, t.def.Priority, t.def.Jitter
	}
	if t.waiter.line.queue != nil {
		v.Held, v.HeldBy = t.held, t.why(t.held)
	}
	if q.Times > 0 {
		v.Times = timesIn(t.grid(), q)
		if err := t.spec.CheckKnown(q.From); err != nil {
			v.TimesError = err.Error()
		} else if err := t.spec.CheckKnown(justBefore(q.Until)); err != nil {
			v.TimesError = err.Error()
		}
	}
	return v
}

// excludedIn lists the times that the trigger would have in the query's range, but for its calendar.
func (t *trigger) excludedIn(q *Query) []time.Time {
	if t.Calendar == "" {
		return nil
	}
	spec, err := schedule.ParseKey(t.Schedule, nil)
	if err != nil {
		return nil
	}
	bare := trigger{Position: t.Position, spec: spec}
	return slices.DeleteFunc(timesIn(bare.grid(), q), func(at time.Time) bool {
		allowed, _ := t.times.Allowed(at)
		return allowed.Equal(at)
	})
}
