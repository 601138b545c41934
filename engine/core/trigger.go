package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// trigger is a job's trigger that has a schedule. It implements cursor.Recorder to receive its cursor's changes.
type trigger struct {
	cursor.Cursor
	step   *step
	job    *job
	waiter waiter

	// previous and next are the trigger's neighbours in the linked list of the job's triggerSet.
	previous, next *trigger
	// upcoming is the trigger's entry in triggerTable.upcoming.
	upcoming handle[*trigger]
	changeMarks
	// rowState and counted are used only for a paged trigger. counted is how the job's totals count it now.
	rowState
	counted triggerCategory
	// handedOver means that the job's partitions have continued from this trigger's position.
	handedOver bool
	// countedAsOrphan means that the trigger is counted in triggerSet.orphans.
	countedAsOrphan bool
	forgotten       bool
	// countedActivity is how the trigger is counted in triggerSet.byActivity.
	countedActivity triggerActivity
}

// triggerActivity says whether a trigger will start runs.
type triggerActivity uint8

const (
	activityNone triggerActivity = iota // It is removed, or its schedule has ended.
	activityScheduled
	activityPaused
	activityCount
)

func (t *trigger) activity() triggerActivity {
	switch {
	case t.forgotten || t.Ended() || t.Removed():
		return activityNone
	case t.paused():
		return activityPaused
	}
	return activityScheduled
}

// SavePosition implements cursor.Recorder.
func (t *trigger) SavePosition() {
	t.set().noteLastRun(t)
	t.dirty = true
	t.touch()
}

// WriteGap implements cursor.Recorder.
func (t *trigger) WriteGap(gap *model.Gap) {
	t.step.writeGap(model.PartitionKey(t.Job, t.Extra().Partition), t.Label(), t.ID, gap)
}

// ReportGap implements cursor.Recorder.
func (t *trigger) ReportGap(gap *model.Gap, first time.Time, count int64) {
	t.step.emitGap(model.PartitionKey(t.Job, t.Extra().Partition), t.Label(), gap, first, count)
	t.step.reportToJoins(&model.Run{
		Job: t.job.root().Key, Partition: cmp.Or(t.Extra().Partition, t.job.partitionName()),
		TriggerID: t.ID, ScheduledAt: first, LastAt: gap.Last, Count: count, Status: gap.Status, Reason: gap.Reason,
	})
	t.step.countDowntimeMisses(t.job.root().Key, gap, count)
}

// Withdraw deletes a history record. It implements cursor.Recorder.
func (t *trigger) Withdraw(id event.RunID) {
	changes := &t.step.batch.Changes
	changes.Withdrawn = append(changes.Withdrawn, id)
}

// OldestPendingTime implements cursor.Recorder. Only the file's triggers check each other's runs.
func (t *trigger) OldestPendingTime() (oldest time.Time) {
	if t.Added() != nil {
		return oldest
	}
	for other := range t.set().all() {
		if other.Added() == nil && (!other.Removed() || other.InGracePeriod()) {
			oldest = cursor.EarliestSet(oldest, other.Next)
		}
	}
	return oldest
}

// touch marks the trigger for reindexing at the end of the step.
func (t *trigger) touch() {
	t.job.forgetLabels()
	t.job.root().forgetLabels()
	if !t.touched {
		t.touched = true
		t.step.touchedTriggers = append(t.step.touchedTriggers, t)
	}
}

// describesJob reports whether listings show the trigger as its job's own. Of a job's partitions, they show only one.
func (t *trigger) describesJob() bool {
	return t.job.partition == nil || t.job == t.job.root().rows.representative
}

// isWaiting reports whether the trigger is due and cannot start.
func (t *trigger) isWaiting() bool { return t.waiter.queued.heap != nil }

func (t *trigger) paged() bool { return t.Extra().Paging != nil }

// set returns the set that the trigger is in.
func (t *trigger) set() *triggerSet {
	if t.paged() {
		return &t.job.rows.triggers
	}
	return &t.job.triggers
}

func (t *trigger) paused() bool {
	holds := func(p model.Pause) bool { return !p.Ended && (p.Until.IsZero() || p.Until.After(t.step.Now)) }
	pausedByLabel := t.job.extra().pausedTriggers[t.Label()] || t.job.root().extra().pausedTriggers[t.Label()]
	return t.waiter.job.Paused || pausedByLabel || slices.ContainsFunc(t.Extra().Pauses, holds)
}

// runsBeside returns the unfinished runs of the job or partition in which the trigger runs.
func (tt *triggerTable) runsBeside(t *trigger) []*run {
	if j := tt.jobs.byKey[model.PartitionKey(t.Job, t.Extra().Partition)]; j != nil {
		return j.runs
	}
	return nil
}

// willRun reports whether the trigger has a next time that is going to run.
func (t *trigger) willRun() bool { return !t.forgotten && !t.Finished() && !t.Removed() && !t.paused() }

// orphaned reports whether the trigger was added at run time and cannot run its remaining scheduled times.
func (t *trigger) orphaned() bool { return t.Added() != nil && t.Removed() && !t.Ended() }

func (t *trigger) clearCompileError() {
	if t.Extra().CompileError != "" {
		t.EditExtra().CompileError = ""
	}
}

// inputs returns the inputs that each of the trigger's runs gets.
func (t *trigger) inputs() map[string]string {
	if t.Added() == nil {
		return t.job.withPartitionInput(nil)
	}
	return t.Added().Inputs
}

// ownInputs is like inputs, but leaves out the value of for_each.
func (t *trigger) ownInputs() map[string]string {
	if t.Added() == nil {
		return nil
	}
	return t.Added().Inputs
}

// triggerTable keeps the triggers' timers, and the index of their next times.
type triggerTable struct {
	*step
	timers *timers
	jobs   *jobTable
	rows   *rowTable
	// upcoming holds the triggers that will run, ordered by next scheduled time. It is updated at the end of each
	// step.
	upcoming heap[*trigger]
	// awaiting holds the triggers that have a Position.AwaitedRun, by that run.
	awaiting map[event.RunID][]*trigger
}

// add creates a trigger at the given position and adds it to the job. The trigger has no definition yet.
func (tt *triggerTable) add(j *job, position model.Position) *trigger {
	t := &trigger{step: tt.step, job: j}
	t.Init(&position, &tt.Env, t)
	t.waiter.init(forTrigger, j, int64(t.ID))
	t.waiter.trigger = t
	t.upcoming.item = t
	if t.paged() {
		tt.rows.of(j)
	}
	t.set().add(t)
	if t.Extra().AwaitedRun != 0 {
		tt.awaiting[t.Extra().AwaitedRun] = append(tt.awaiting[t.Extra().AwaitedRun], t)
	}
	return t
}

// load is like add for a trigger that was read from the store.
func (tt *triggerTable) load(j *job, position model.Position) *trigger {
	t := tt.add(j, position)
	if t.paged() {
		t.counted = categoryOf(&position)
		if position.OrphanCause != "" {
			t.EditExtra().CompileError = position.OrphanCause
		}
		tt.rows.revisit(t)
	}
	return t
}

// drop takes a trigger out of memory.
func (tt *triggerTable) drop(t *trigger) {
	t.waiter.stopWaiting()
	t.unbind()
	t.set().remove(t)
	t.Def = nil
	t.forgotten = true
}

// forget deletes a trigger from memory and from the store. If the trigger was removed, it first records the scheduled
// times from before the removal. Those can be in the future, if the clock has been set back since.
func (tt *triggerTable) forget(t *trigger) {
	if t.Removed() && t.Spec != nil {
		t.SkipRemovedThrough(cursor.JustBefore(t.Extra().RemovedAt))
	}
	tt.drop(t)
	t.touch()
	tt.touchJob(t.job)
	tt.batch.Changes.ForgottenPositions = append(tt.batch.Changes.ForgottenPositions, t.ID)
}

// resetTimer sets the trigger's timer. An active trigger waits for its next scheduled time, or checks its awaited run.
// A removed trigger waits for the end of its grace period.
func (tt *triggerTable) resetTimer(t *trigger) {
	t.touch()
	t.waiter.stopWaiting()
	t.unbind()
	switch {
	case t.InGracePeriod():
		tt.timers.sleepUntil(&t.waiter, t.Extra().GraceEndsAt.Add(time.Millisecond))
	case t.Extra().AwaitedRun != 0 && !t.Removed():
		tt.timers.sleepUntil(&t.waiter, cursor.Later(t.Extra().Restart.Start, tt.Now.Add(awaitedRunCheckInterval)))
	case !t.Finished() && !t.Removed() && t.Def != nil:
		tt.timers.sleepUntil(&t.waiter, t.DueAt())
	}
}

// resetTimerAfterAdvance sets the timer of a trigger whose due times have all been processed.
// It emits an event if the schedule has ended.
func (tt *triggerTable) resetTimerAfterAdvance(t *trigger) {
	t.SetWaitReason("")
	if t.Ended() && !t.Spec.Startup() {
		tt.emit(event.TriggerFinished, model.PartitionKey(t.Job, t.Extra().Partition), t.Label())
	}
	tt.expireIfFinished(t)
	tt.resetTimer(t)
}

// expireIfFinished marks an added trigger for deletion if its schedule has ended. The sweeper deletes it
// once its history is pruned. Until then, adding the same trigger again does not repeat its runs.
func (tt *triggerTable) expireIfFinished(t *trigger) {
	if t.Added() != nil && t.Ended() && !t.paged() {
		tt.jobs.expiring.add(t.job)
	}
}

// withdrawRecord is called after the clock has jumped back to rewoundTo. It removes any later scheduled times from a
// missed or skipped record, so that they are scheduled again.
func (tt *triggerTable) withdrawRecord(record *model.Run, rewoundTo time.Time) {
	if !record.LastAt.After(rewoundTo) || !record.StartedAt.IsZero() {
		return
	}
	j := tt.jobs.byKey[tt.jobs.currentKey(record.Job)]
	if j == nil {
		return
	}
	j = cmp.Or(tt.jobs.byKey[model.PartitionKey(j.Key, record.Partition)], j)
	// Keep the record of a request. It has no trigger that could schedule it again.
	t := j.triggerWithID(record.TriggerID)
	if t == nil || t.Spec == nil {
		return
	}
	t.touch()
	if t.WithdrawRecord(record, rewoundTo) {
		tt.resetTimer(t)
	}
}

// reindex updates the upcoming index and the job's counts for a trigger that the step has changed.
func (tt *triggerTable) reindex(t *trigger) {
	if t.willRun() && (t.describesJob() || t.isWaiting()) {
		tt.upcoming.put(&t.upcoming, rank{at: t.Next.UnixMilli(), tieBreak: int64(t.ID)})
	} else {
		t.upcoming.remove()
	}
	if activity := t.activity(); activity != t.countedActivity {
		t.job.triggers.countActivity(t, activity)
		tt.touchJob(t.job)
	}
	if !t.forgotten && t.orphaned() != t.countedAsOrphan {
		t.job.triggers.countOrphan(t, t.orphaned())
		tt.touchJob(t.job)
	}
}
