package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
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
	v.State = j.extra().userState
	t := j.root().pagedTrigger(q.Trigger)
	if t != nil && t.Spec != nil && !q.NoTriggers && (j.partition == nil || t.Extra().Partition == j.partition.name) {
		v.Triggers = append(v.Triggers, viewDetailedTrigger(t, &timesLimiter{query: *q}))
	}
	if j.active() {
		v.Data = j.def.Data
		v.Partitioning = j.def.Partitioning
		v.LimitFull = r.limits.describeFull(j)
		v.NoNode = r.pools.describeNoNode(j)
		if r.pools.place(j, nil) == nil {
			v.PoolFull = r.pools.describeFull(j.pool)
		}
	}
	return v
}

// answerPartition answers a query about one of the job's partitions.
func (r *reader) answerPartition(j *job, q *model.Query, a *model.Answer) {
	p := r.jobs.byKey[model.PartitionKey(j.Key, q.Partition)]
	if p == nil || !p.partition.stored && len(p.runs)+p.partition.boundTriggers == 0 {
		a.Refusal = refusalOf(noSuchPartition(j, q.Partition))
		return
	}
	v := r.viewSingleJob(p, q)
	v.Key = j.Key
	v.Partition = q.Partition
	v.Added = j.Added
	v.InputNames = j.extra().InputNames
	v.NeedsTrigger = j.extra().NeedsTrigger
	v.LastBackfill = j.extra().LastBackfill
	v.MovingFrom = r.jobs.movingFrom(j)
	v.Orphans = nil
	if rows := j.rows; rows != nil { // A caller needs these to read the partition's paged triggers.
		v.Rows = &model.JobRows{Triggers: rows.allTriggers, DeletedThrough: rows.DeletedThrough, OrphansDeletedAt: rows.OrphansDeletedAt}
	}
	a.Jobs = []model.JobView{v}
}

// addPartitionHealth makes the view of a job include the health of its partitions.
func (j *job) addPartitionHealth(v *model.JobView) {
	rows := j.rows
	if rows == nil || rows.allPartitions.Stored == 0 {
		return
	}
	switch {
	case j.Failing:
	case rows.allPartitions.Failing > 0 && rows.LastFailure.Run != 0:
		v.Last = rows.LastFailure.Outcome
		v.LastPartition = rows.LastFailure.Partition
	case rows.Last.Run != 0 && !rows.Last.At.Before(j.last.At):
		v.Last = rows.Last.Outcome
		v.LastPartition = rows.Last.Partition
	}
	v.Failing = j.Failing || rows.allPartitions.Failing > 0
	v.Overdue = j.Overdue || rows.allPartitions.Overdue > 0
	v.LastSuccess = cursor.Later(j.LastSuccess, rows.LastSuccess)
	v.SucceededAt = cursor.Later(j.SucceededAt, rows.SucceededAt)
}

// addRows makes the view of a job include its partitions and the totals of its rows.
func (j *job) addRows(v *model.JobView) {
	if j.rows == nil {
		return
	}
	j.addPartitionHealth(v)
	totals := j.rows.allPartitions
	v.Rows = new(j.rows.JobRows)
	v.Rows.Partitions = totals
	v.Rows.Triggers = j.rows.allTriggers
	v.Rows.Alerts = nil
	v.Rows.Requeued = nil
	v.Unfinished += int(totals.Unfinished)
	v.Queued += totals.Queued
	if totals.Unfinished+totals.Queued == 0 {
		return
	}
	for p := range j.partitionsInMemory() {
		for _, run := range p.runs[:min(len(p.runs), maxRunsInView-len(v.Runs))] {
			v.Runs = append(v.Runs, run.record)
		}
		v.NextRequest = cursor.EarliestSet(v.NextRequest, p.nextRequest())
	}
}

// nextRequest returns when the first queued request is due, or zero if there is none or the job is removed.
func (j *job) nextRequest() time.Time {
	if !j.active() || j.requests == nil || len(j.requests.window) == 0 {
		return time.Time{}
	}
	return j.requests.window[0].ExpectedAt()
}

// viewJob describes a job. If detailed is set, it includes removed triggers, and each trigger's Excluded, Before and After.
func (r *reader) viewJob(j *job, q *model.Query, detailed bool) model.JobView {
	v := model.JobView{JobRecord: j.record(), Unfinished: len(j.runs), MovingFrom: r.jobs.movingFrom(j)}
	v.Alerts = nil // No reader needs them, and they would make a listing much larger.
	for _, run := range j.runs[:min(len(j.runs), maxRunsInView)] {
		v.Runs = append(v.Runs, run.record)
	}
	v.NextRequest = j.nextRequest()
	j.addRows(&v)
	v.FirstWakeAt = j.firstWakeAt()
	if j.hasOrphans() {
		v.Orphans = new(j.orphans())
	}
	if q.NoTriggers {
		v.NextFire = nextFire(j)
	} else {
		v.NextFire = j.nextPagedFire()
		v.Triggers = viewTriggers(j, q, detailed)
	}
	if !j.active() {
		return v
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
	v.Partitioning = def.Partitioning
	v.Partitioning.ForEach.Values = nil // They would make a listing much larger.
	v.ExpectSuccessWithin = def.ExpectSuccessWithin
	v.Attempts = def.Retry.Attempts
	v.Recover = def.Recover
	v.PausedInFile = def.Paused
	v.AllTriggersPaused = j.allTriggersPaused()
	return v
}

// nextPagedFire returns the next scheduled time of the job's paged triggers. It can be too late or zero, if the first
// trigger that the pager waits for will not run.
func (j *job) nextPagedFire() (next time.Time) {
	if j.rows == nil || !j.active() || j.Paused {
		return next
	}
	next = j.rows.triggerPager.nextRun
	for t := range j.rows.triggers.all() {
		if t.willRun() {
			next = cursor.EarliestSet(next, t.Next)
		}
	}
	return next
}

// firstWakeAt returns a lower bound for the stored WakeAt of the job's paged triggers, or zero.
func (j *job) firstWakeAt() time.Time {
	rows := j.rowsOrEmpty()
	first := rows.triggerPager.nextAt
	for t := range rows.triggers.all() {
		first = cursor.EarliestSet(first, t.Extra().Paging.WakeAt)
	}
	return first
}

func nextFire(j *job) time.Time {
	next := j.nextPagedFire()
	for t := range j.listedTriggers() {
		if t.willRun() {
			next = cursor.EarliestSet(next, t.Next)
		}
	}
	return next
}

func viewTriggers(j *job, q *model.Query, detailed bool) (views []model.TriggerView) {
	views = slices.Grow(views, int(j.triggers.size))
	limiter := timesLimiter{query: *q}
	triggers := j.listedTriggers()
	if j.partition != nil {
		triggers = chain(&j.triggers, &j.partition.parent.triggers)
	}
	for t := range triggers {
		switch {
		case j.partition != nil && t.job != j && t.Extra().Partition != j.partition.name:
		case detailed:
			views = append(views, viewDetailedTrigger(t, &limiter))
			j.showWaitingPartition(t, &views[len(views)-1])
		case !t.Removed() || t.orphaned():
			views = append(views, limiter.view(t))
			j.showWaitingPartition(t, &views[len(views)-1])
		}
	}
	if j.active() {
		for i, t := range j.def.RequestTriggers() {
			views = append(views, model.TriggerView{
				Label: t.Label, Unnamed: t.Unnamed, Description: t.Description, Paused: j.Paused || j.root().extra().pausedTriggers[t.Label],
			})
			if i < len(j.def.After) { // The after triggers come first.
				views[len(views)-1].Follows = j.def.After[i].Parents[0].Job
				views[len(views)-1].AfterTrigger = viewAfter(j.def.After[i])
			}
		}
	}
	return views
}

// showWaitingPartition is for a trigger of the job's representative partition. If that trigger is not waiting, the view
// gets the wait reason of the first partition in which it is.
func (j *job) showWaitingPartition(t *trigger, v *model.TriggerView) {
	if t.job == j || t.job != j.rowsOrEmpty().representative || t.isWaiting() {
		return
	}
	for _, p := range j.fanOut() {
		if sibling := p.triggerLike(t); sibling != nil && sibling.isWaiting() {
			v.WaitReason = sibling.WaitReason()
			v.WaitMessage = sibling.WaitMessage(sibling.WaitReason())
			return
		}
	}
}

func viewDetailedTrigger(t *trigger, limiter *timesLimiter) model.TriggerView {
	v := limiter.view(t)
	if q := &limiter.query; q.Times > 0 && q.TimesLimit == "" && !v.FromFinish {
		v.Excluded = excludedTimes(t, q)
		v.Before = t.TimeBefore(q.From)
		v.After, _ = t.AllTimes().Next(cursor.JustBefore(q.Until))
	}
	return v
}

func viewAfter(after *config.AfterTrigger) *model.AfterView {
	return &model.AfterView{
		Jobs: after.ParentKeys(), Statuses: after.Statuses, Within: after.Within,
		All: after.All, IsJoin: after.IsJoin(), PerPartition: after.PerPartition(),
	}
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
		Label: t.Label(), Unnamed: t.Name() == "", Description: t.Spec.Describe(), Paused: t.paused(), HasSchedule: true, ID: t.ID,
		Next: t.Next, Previous: t.Previous, LoadedAt: t.LoadedAt, RemovedAt: t.Extra().RemovedAt, RestartedAt: t.Extra().Restart.Start,
		Zone: t.Spec.Zone().String(), Calendar: t.Extra().Calendar, Moves: t.Extra().Exclusion.Move != 0, Added: t.Added(), Stopped: t.Stopped,
		FromFinish: t.Spec.FromFinish(), AwaitedRun: t.Extra().AwaitedRun, Interval: t.Spec.Elapsed(), Partition: t.Extra().Partition,
	}
	if t.orphaned() || t.paged() && !t.job.active() && !t.Ended() {
		v.Orphaned = t.Extra().CompileError
		if !t.job.active() {
			v.Orphaned = t.job.inactiveCause()
		}
	}
	if t.Def != nil {
		v.Misfire = t.Def.Misfire
		v.Priority = t.Def.Priority
		v.Jitter = t.Def.Jitter
	}
	if t.isWaiting() {
		v.WaitReason = t.WaitReason()
		v.WaitMessage = t.WaitMessage(t.WaitReason())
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
	if t.Extra().Calendar == "" {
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
