package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// maxRunsInView bounds JobView.Runs.
const maxRunsInView = 20

// viewSingleJob describes a job in full, for a query about that job alone. It adds State, Data and what the
// job would have to wait for to the result of viewJob.
func (r *reader) viewSingleJob(j *job, q *model.Query) model.JobView {
	v := r.viewJob(j, q, true)
	v.State = j.userState
	if j.active() {
		v.Data = j.def.Data
		v.LimitFull = r.limits.describeFull(j)
		v.NoNode = r.pools.describeNoNode(j)
		if r.pools.place(j, nil) == nil {
			v.PoolFull = r.pools.describeFull(j.pool)
		}
	}
	return v
}

// viewJob describes a job. If detailed is set, it includes removed triggers, and each trigger's Excluded, Before and After.
func (r *reader) viewJob(j *job, q *model.Query, detailed bool) model.JobView {
	v := model.JobView{JobRecord: j.JobRecord, Unfinished: len(j.runs), MovingFrom: r.jobs.movingFrom(j)}
	v.Alerts = nil // No reader needs them, and they would make a listing much larger.
	for _, run := range j.runs[:min(len(j.runs), maxRunsInView)] {
		v.Runs = append(v.Runs, run.record)
	}
	if j.hasOrphans() {
		v.Orphans = new(j.orphans())
	}
	if q.NoTriggers {
		v.NextFire = nextFire(j)
	} else {
		v.Triggers = viewTriggers(j, q, detailed)
	}
	if !j.active() {
		return v
	}
	if j.requests != nil && len(j.requests.window) > 0 {
		first := &j.requests.window[0]
		v.NextRequest = cursor.Later(first.DueAt, first.ScheduledAt)
	}
	def := j.def
	v.Description = def.Description
	v.Plugin = def.Plugin
	v.Pool = def.Pool
	v.Listener = def.Listener
	v.Overlap = def.Overlap
	v.Timeout = def.Timeout
	v.Inputs = def.Inputs
	v.InputSchemas = def.InputSchemas.JSON()
	v.Limits = def.Limits
	v.RunOn = def.RunOn
	v.ExpectSuccessWithin = def.ExpectSuccessWithin
	v.Attempts = def.Retry.Attempts
	v.Recover = def.Recover
	v.PausedInFile = def.Paused
	v.AllTriggersPaused = j.allTriggersPaused()
	return v
}

func nextFire(j *job) (next time.Time) {
	for t := range j.triggers.all() {
		if t.willRun() {
			next = cursor.EarliestSet(next, t.Next)
		}
	}
	return next
}

func viewTriggers(j *job, q *model.Query, detailed bool) (views []model.TriggerView) {
	views = slices.Grow(views, j.triggers.size)
	limiter := timesLimiter{query: *q}
	for t := range j.triggers.all() {
		if !detailed && t.Removed() && !t.orphaned() {
			continue
		}
		v := limiter.view(t)
		if detailed && q.Times > 0 && q.TimesLimit == "" && !v.FromFinish {
			v.Excluded = excludedTimes(t, q)
			v.Before = t.TimeBefore(q.From)
			v.After, _ = t.AllTimes().Next(cursor.JustBefore(q.Until))
		}
		views = append(views, v)
	}
	if j.active() {
		for i, t := range j.def.RequestTriggers() {
			views = append(views, model.TriggerView{Label: t.Label, Description: t.Description, Paused: j.Paused || j.pausedTriggers[t.Label]})
			if i < len(j.def.After) { // The after triggers come first.
				views[len(views)-1].Follows = j.def.After[i].Job
			}
		}
	}
	return views
}

// timesLimiter applies Query.TimesLimit to the triggers of one job. As it finds scheduled times, it reduces the count
// or the range in its copy of the query, so that the remaining triggers compute fewer times.
type timesLimiter struct {
	query model.Query
	// earliest holds the earliest scheduled times found so far. It is used only for NextTimes.
	earliest []time.Time
}

func (l *timesLimiter) view(t *trigger) model.TriggerView {
	q := &l.query
	if q.TimesLimit == "" {
		return viewTrigger(t, q)
	}
	otherTrigger := q.Trigger != "" && q.Trigger != t.Label()
	if otherTrigger || t.Removed() || (q.TimesLimit == model.NextTimes && !t.willRun()) {
		return viewTrigger(t, &model.Query{})
	}
	v := viewTrigger(t, q)
	if q.TimesLimit == model.AnyTimes {
		q.Times -= len(v.Times)
		return v
	}
	owed, _ := slices.BinarySearchFunc(v.Times, t.Next, time.Time.Compare)
	l.earliest = append(l.earliest, v.Times[owed:]...)
	if len(l.earliest) > 2*q.Times {
		// The remaining triggers matter only if they have an earlier time than these.
		slices.SortFunc(l.earliest, time.Time.Compare)
		l.earliest = l.earliest[:q.Times]
		q.Until = l.earliest[q.Times-1]
	}
	return v
}

func viewTrigger(t *trigger, q *model.Query) model.TriggerView {
	v := model.TriggerView{
		Label: t.Label(), Description: t.Spec.Describe(), Paused: t.paused(), HasSchedule: true, ID: t.ID,
		Next: t.Next, Previous: t.Previous, LoadedAt: t.LoadedAt, RemovedAt: t.RemovedAt, RestartedAt: t.Restart.Start,
		Zone: t.Spec.Zone().String(), Calendar: t.Calendar, Moves: t.Exclusion.Move != 0, Added: t.Added, Stopped: t.Stopped,
		FromFinish: t.Spec.FromFinish(), AwaitedRun: t.AwaitedRun, Interval: t.Spec.Elapsed(),
	}
	if t.orphaned() {
		v.Orphaned = t.compileError
		if !t.job.active() {
			v.Orphaned = t.job.inactiveCause()
		}
	}
	if t.Def != nil {
		v.Misfire = t.Def.Misfire
		v.Priority = t.Def.Priority
		v.Jitter = t.Def.Jitter
	}
	if t.waiter.queued.heap != nil {
		v.WaitReason = t.WaitReason
		v.WaitMessage = t.WaitMessage(t.WaitReason)
	}
	switch {
	case q.Times <= 0:
	case v.FromFinish:
		// The times before and after Next depend on the runs.
		if !t.Finished() && !t.Next.Before(q.From) && t.Next.Before(q.Until) {
			v.Times = []time.Time{t.Next}
		}
	default:
		v.Times = timesInRange(t.AllTimes(), q)
		if err := cmp.Or(t.Spec.CheckKnown(q.From), t.Spec.CheckKnown(cursor.JustBefore(q.Until))); err != nil {
			v.TimesError = err.Error()
		}
	}
	return v
}

// excludedTimes lists the times in the query's range that the trigger's calendar drops or moves.
func excludedTimes(t *trigger, q *model.Query) []time.Time {
	if t.Calendar == "" {
		return nil
	}
	times, err := t.TimesWithoutCalendar()
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(timesInRange(times, q), func(at time.Time) bool { return !t.Excludes(at) })
}

// timesInRange lists up to q.Times of a schedule's times in the query's range.
func timesInRange(times *schedule.Schedule, q *model.Query) (list []time.Time) {
	at, ok := times.Next(cursor.JustBefore(q.From))
	for ok && at.Before(q.Until) && len(list) < q.Times {
		list = append(list, at)
		at, ok = times.Next(at)
	}
	return list
}
