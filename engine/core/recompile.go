package core

import (
	"fmt"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A job or trigger that was added at run time is stored as its spec, and compiled against the active config. Most
// reloads do not affect the compiled definition. The definition becomes stale when a reload changes a setting that it
// inherits, such as the defaults. A stale definition stays in use until a later step compiles the spec again.

// maxCompilesPerStep bounds how many stale jobs and triggers one step compiles.
const maxCompilesPerStep = 256

// mayCompile reports whether this step may compile another definition. There is no limit while loading.
func (e *editor) mayCompile() bool { return e.loading || e.compiled < maxCompilesPerStep }

// refreshAddedJob updates an added job's definition for the active config. It disables the job if the job's spec no
// longer compiles.
func (e *editor) refreshAddedJob(j *job) {
	if j.active() && e.Config.IsJobCurrent(j.def) {
		e.defineJob(j, j.def)
		return
	}
	def, err := e.Config.CompileJob(j.Added)
	if err == nil {
		e.defineJob(j, def)
		return
	}
	if j.extra().compileError == "" {
		report := e.emit(event.SchedulerError, j.Key, "")
		report.Note = j.Key + ", which was added at run time, cannot run with this config"
		report.Error = err.Error()
	}
	j.editExtra().compileError = err.Error()
	e.removeJob(j)
}

// refreshAddedTrigger updates an added trigger's definition for the active config and its job's definition. If the
// trigger's spec is no longer valid, the trigger is orphaned: it stays stored, but cannot run.
func (e *editor) refreshAddedTrigger(t *trigger) {
	if t.Def != nil && e.Config.IsTriggerCurrent(t.job.def, t.Def) {
		e.triggers.resetTimer(t) // Reset the timer, because the job's pool or overlap policy may have changed.
		return
	}
	if !e.mayCompile() {
		e.staleTriggers = append(e.staleTriggers, t)
		e.triggers.resetTimer(t)
		return
	}
	e.compiled++
	e.recompileTrigger(t)
}

// recompileTrigger compiles an added trigger's spec with the active config. It returns the trigger, or its replacement.
func (e *editor) recompileTrigger(t *trigger) *trigger {
	def, err := e.Config.CompileStoredTrigger(t.job.def, t.Added(), t.SpreadByName)
	if err == nil {
		err = def.Refusals.Err()
	}
	if err != nil {
		e.orphanTrigger(t, err)
		return t
	}
	t.clearCompileError()
	if def.Schedule.Key() == t.Schedule {
		e.redefineTrigger(t, def)
	} else {
		t = e.changeZone(t, def)
	}
	e.triggers.resetTimer(t)
	e.triggers.expireIfFinished(t)
	return t
}

// compileStaleTriggers compiles the triggers that earlier steps postponed.
func (e *editor) compileStaleTriggers() {
	for len(e.staleTriggers) > 0 && e.mayCompile() {
		t := e.staleTriggers[0]
		e.staleTriggers = e.staleTriggers[1:]
		if !t.forgotten && t.job.active() {
			e.refreshAddedTrigger(t)
		}
	}
	if len(e.staleTriggers) == 0 {
		e.staleTriggers = nil
	}
}

// changeZone replaces an added trigger whose scheduled times have changed because its inherited time zone changed. A
// one-shot trigger that has already run does not run again.
func (e *editor) changeZone(old *trigger, def *config.Trigger) *trigger {
	j, spec, wasFinished := old.job, old.Added(), old.Finished()
	if !e.ensureSchedule(old) {
		old = nil
	}
	t := e.replaceAddedTrigger(j, old, def, spec)
	if wasFinished && t.OneShot() {
		t.Finish()
	}
	return t
}

// replaceAddedTrigger creates a trigger that is added at run time. It first deletes the old trigger, if there is one.
func (e *editor) replaceAddedTrigger(j *job, old *trigger, def *config.Trigger, spec *config.TriggerSpec) *trigger {
	position := model.Position{Added: spec, Partition: j.def.PartitionOf(spec.Inputs), SpreadByName: true}
	var pauses []model.Pause
	if old != nil {
		position.LastRun = old.LastRun
		position.SpreadByName = old.SpreadByName
		pauses = j.pausesOf(old.Name())
		e.jobs.setPauses(j, old.Name(), nil)
		e.deleteTrigger(old)
	}
	// An `at: startup` trigger must be in memory when the engine starts.
	if int(j.triggers.addedCount) >= e.Paging.unpagedTriggers() && !def.Schedule.Startup() {
		position.Paging = &model.Paging{Corrections: e.Ledger.Corrections}
		e.rows.prepareFirst(j)
	}
	t := e.newTrigger(j, def, position)
	e.jobs.setPauses(j, t.Name(), pauses)
	t.SchedulePastTimes(j.extra().ForgottenUntil, position.LastRun)
	if old != nil {
		e.triggers.awaitReplacedRun(t)
	}
	e.touchJob(j)
	e.changes.addNewTrigger(t)
	return t
}

func (e *editor) orphanTrigger(t *trigger, cause error) {
	reported := t.Extra().CompileError != ""
	t.EditExtra().CompileError = cause.Error()
	e.removeTrigger(t)
	if reported || !t.orphaned() {
		return
	}
	if t.paged() {
		t.job.rows.OrphanCause = t.Extra().CompileError
		if t.job.rows.Triggers.Orphaned > 0 {
			return // A scan finds them a page at a time, and only the first page is reported.
		}
	}
	if len(e.newOrphans) > 0 && e.newOrphans[0].job != t.job {
		e.reportNewOrphans()
	}
	e.newOrphans = append(e.newOrphans, t)
}

// reportNewOrphans emits a single error event for all the triggers in newOrphans, and empties that list.
func (e *editor) reportNewOrphans() {
	if len(e.newOrphans) == 0 {
		return
	}
	first := e.newOrphans[0]
	report := e.emit(event.SchedulerError, first.Job, first.Name())
	report.Count = int64(len(e.newOrphans))
	report.Note = fmt.Sprintf("%s of %s cannot run with this config, such as %q", model.Plural(report.Count, "added trigger"), first.Job, first.Name())
	report.Error = first.Extra().CompileError
	e.newOrphans = nil
}
