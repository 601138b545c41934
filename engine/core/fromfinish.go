package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A trigger with `from: finish` has no next scheduled time until its run has an outcome. The run may go back to its
// job's queue before that, so both runs and queued requests call runEnded.

// awaitedRunCheckInterval is how often checkAwaitedRun is called for a run that lasts longer than its trigger's interval.
const awaitedRunCheckInterval = time.Minute

// await makes the trigger wait for the end of a run.
func (tt *triggerTable) await(t *trigger, id event.RunID) {
	t.Await(id)
	tt.awaiting[id] = append(tt.awaiting[id], t)
}

// runEnded continues the triggers that wait for a record, which now has an outcome.
func (tt *triggerTable) runEnded(record *model.Run) {
	for _, t := range tt.awaiting[record.ID] {
		if t.forgotten {
			continue
		}
		t.RunEnded(truncateToMillis(record.FinishedAt))
		if t.Removed() || t.Stopped {
			tt.resetTimer(t)
		} else {
			tt.resetTimerAfterAdvance(t)
		}
	}
	delete(tt.awaiting, record.ID)
}

// awaitReplacedRun is called for a new trigger. If it has `from: finish`, and a trigger that was removed from the job
// still has a run, it waits for that run. So editing the interval during a run still leaves a delay after that run.
func (tt *triggerTable) awaitReplacedRun(t *trigger) {
	if !t.Spec.FromFinish() || t.Finished() {
		return
	}
	for _, r := range tt.runsBeside(t) {
		if t.Added() != nil && r.record.Trigger != t.Name() {
			continue // The run's trigger may only be paged out.
		}
		if starter := t.job.triggerWithID(r.record.TriggerID); r.record.TriggerID != 0 && (starter == nil || starter.Removed()) {
			tt.await(t, r.record.ID)
			return
		}
	}
}

// awaitReportedRun is called at the end of a restore. A trigger with `from: finish` must wait for a run that it started
// in a commit that was lost. Such a run is known only by the trigger's label.
func (tt *triggerTable) awaitReportedRun(t *trigger) {
	if !t.Spec.FromFinish() || t.Finished() {
		return
	}
	runs := tt.runsBeside(t)
	if i := slices.IndexFunc(runs, func(r *run) bool { return r.assigned() && r.record.Trigger == t.Label() }); i >= 0 {
		tt.await(t, runs[i].record.ID)
		tt.resetTimer(t)
	}
}

// checkAwaitedRun notes that a long run blocks its trigger, so that the run can become stuck. The trigger misses no
// times, so nothing else would report a run that hangs.
func (d *dispatcher) checkAwaitedRun(t *trigger) {
	if r := d.runs.byID[t.Extra().AwaitedRun]; t.blockedByItsRun() && !d.Ledger.Standby {
		j := t.job
		if r != nil {
			j = r.job
		}
		d.health.noteBlocked(j, t, false)
	}
	d.triggers.resetTimer(t)
}

// blockedByItsRun reports whether the trigger would have a time to run if its awaited run ended now.
func (t *trigger) blockedByItsRun() bool {
	if t.Extra().AwaitedRun == 0 || t.Removed() || t.Stopped || t.paused() {
		return false
	}
	_, hasTimesLeft := t.AllTimes().Restart(t.step.Now, t.Extra().Restart.Left).Next(cursor.JustBefore(t.step.Now))
	return hasTimesLeft
}

func (j *job) hasTriggerBlockedByItsRun() bool {
	for t := range j.allTriggers() {
		if t.blockedByItsRun() {
			return true
		}
	}
	return false
}
