package core

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// JobView is a job as it stands.
type JobView struct {
	JobState
	Description, Plugin, Pool string
	Listener                  *config.Listener
	Overlap                   config.Overlap
	Timeout                   time.Duration
	Inputs                    []string
	// Runs are the first of its Unfinished runs.
	Runs       []Run
	Unfinished int
	// NextRequest is when its first queued request is due.
	NextRequest time.Time
	Triggers    []TriggerView
	// Data, whose references are unresolved, and State are given for a single job.
	Data  *data.Value
	State json.RawMessage
}

// TriggerView is a trigger as it stands. An after or watch trigger has only the first three fields.
type TriggerView struct {
	Label, Description string
	Paused             bool

	Timed             bool
	Next, Previous    time.Time
	Loaded, RemovedAt time.Time
	Zone, Calendar    string
	Misfire           config.Misfire
	Priority          int
	Added             *config.TriggerSpec
	Stopped           bool
	// Held is why it is due and has not started.
	Held   event.Reason
	HeldBy string
	// Times are those that the query asked for, on its present schedule, also from
	// before it was loaded. Excluded are those that its calendar drops or moves.
	Times, Excluded []time.Time
}

const runsShown = 20

func (s *State) viewJob(j *job, q *Query, whole bool) JobView {
	v := JobView{JobState: j.JobState, Unfinished: len(j.runs)}
	for _, r := range j.runs[:min(len(j.runs), runsShown)] {
		v.Runs = append(v.Runs, r.record)
	}
	if b := j.backlog; b != nil && len(b.window) > 0 {
		v.NextRequest = later(b.window[0].DueAt, b.window[0].ScheduledAt)
	}
	for _, t := range j.triggers {
		if whole || !t.removed() {
			v.Triggers = append(v.Triggers, viewTrigger(t, q))
		}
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
	if whole {
		v.Data = def.Data
	}
	for _, cause := range causesOf(def) {
		paused := j.Paused || slices.Contains(j.PausedTriggers, cause.Label)
		v.Triggers = append(v.Triggers, TriggerView{Label: cause.Label, Description: cause.Description, Paused: paused})
	}
	return v
}

func viewTrigger(t *trigger, q *Query) TriggerView {
	v := TriggerView{
		Label: t.label(), Description: t.spec.Describe(), Paused: t.paused(), Timed: true,
		Next: t.Next, Previous: t.Previous, Loaded: t.Loaded, RemovedAt: t.RemovedAt,
		Zone: t.spec.Zone().String(), Calendar: t.Calendar, Added: t.Added, Stopped: t.Stopped,
	}
	if t.def != nil {
		v.Misfire, v.Priority = t.def.Misfire, t.def.Priority
	}
	if t.waiter.line.queue != nil {
		v.Held, v.HeldBy = t.held, t.why(t.held)
	}
	if q.Times == 0 {
		return v
	}
	v.Times = timesIn(t.grid(), q)
	if t.Calendar == "" {
		return v
	}
	if spec, err := schedule.ParseKey(t.Schedule, nil); err == nil {
		bare := trigger{Position: t.Position, spec: spec}
		v.Excluded = slices.DeleteFunc(timesIn(bare.grid(), q), func(at time.Time) bool {
			allowed, _ := t.times.Allowed(at)
			return allowed.Equal(at)
		})
	}
	return v
}
