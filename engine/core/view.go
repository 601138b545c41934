package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

const runsShown = 20

func (s *State) viewJob(j *job, q *model.Query, whole bool) model.JobView {
	v := model.JobView{JobRecord: j.JobRecord, Unfinished: len(j.runs), MovingFrom: s.movingFrom(j)}
	for _, r := range j.runs[:min(len(j.runs), runsShown)] {
		v.Runs = append(v.Runs, r.record)
	}
	if b := j.backlog; b != nil && len(b.window) > 0 && j.def != nil {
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
		v.Data = def.Data
		if s.place(j.pool, j) == nil {
			v.PoolFull = s.holdersOf(j.pool)
		}
	}
	for _, cause := range def.RequestTriggers() {
		paused := j.Paused || slices.Contains(j.PausedTriggers, cause.Label)
		v.Triggers = append(v.Triggers, model.TriggerView{Label: cause.Label, Description: cause.Description, Paused: paused})
	}
	return v
}

func viewTrigger(t *trigger, q *model.Query) model.TriggerView {
	v := model.TriggerView{
		Label: t.label(), Description: t.spec.Describe(), Paused: t.paused(), HasSchedule: true, ID: t.ID,
		Next: t.Next, Previous: t.Previous, LoadedAt: t.LoadedAt, RemovedAt: t.RemovedAt, RestartedAt: t.Restart.Start,
		Zone: t.spec.Zone().String(), Calendar: t.Calendar, Moves: t.Exclusion.Move != 0, Added: t.Added, Stopped: t.Stopped,
	}
	if t.orphaned() {
		v.Orphaned = t.orphanError()
	}
	if t.def != nil {
		v.Misfire, v.Priority, v.Jitter = t.def.Misfire, t.def.Priority, t.def.Jitter
	}
	if t.waiter.line.queue != nil {
		v.WaitReason, v.WaitMessage = t.held, t.why(t.held)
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
func (t *trigger) excludedIn(q *model.Query) []time.Time {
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
