package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// editor gives jobs and triggers new definitions, and removes them. Reloads, renames and commands all use it, and call
// endEdit when they are done.
type editor struct {
	*step
	tables
	health *healthTracker
	// staleTriggers are added triggers that must be compiled again under the active config, in a later step.
	staleTriggers []*trigger
	edit
}

// edit is the editor's state during one reload or command.
type edit struct {
	// loading means that the jobs and positions have just been read from the store, and have no definitions yet.
	loading bool
	// startup means that `at: startup` triggers fire.
	startup bool
	// pagingIn is like loading, for one paged trigger.
	pagingIn bool
	changes  changeLog
	// renamed are the jobs that this edit has given a new key.
	renamed map[*job]bool
	// newOrphans are added triggers of one job that this edit has orphaned, and has not reported yet.
	newOrphans []*trigger
	// rememberedRuns caches the result of triggersWithRuns for each job.
	rememberedRuns map[*job][]*cursor.Cursor
	// firstAttempts caches the runs that firstAttemptsOf searches, so that a batch of removals visits them only once.
	firstAttempts map[model.TriggerName][]*run
	// pauseEndedAt is the end time of the timed pause that this edit is ending. It can be long before Now, if the
	// scheduler was down when the pause expired.
	pauseEndedAt time.Time
	// pauseNote is appended to the job's or trigger's name to form the note of each pause or resume event. It may be
	// empty.
	pauseNote string
}

// endEdit raises the events that the edit has collected, and resets the edit's state.
func (e *editor) endEdit() {
	e.reportNewOrphans()
	e.changes.emitTo(e.step)
	e.edit = edit{}
}

// defineJob gives a job its definition. Triggers whose schedule is unchanged keep their positions.
func (e *editor) defineJob(j *job, def *config.Job) {
	raiseAlertsAgain := j.wasUnhealthyWhenRemoved()
	e.updateRecord(j, def)
	j.def = def
	if j.extra().compileError != "" {
		j.editExtra().compileError = ""
	}
	j.forgetLabels()
	j.pool = e.pools.getOrAdd(def.Pool)
	e.touchJob(j)
	if j.requests != nil {
		j.requests.checkedRun = 0
	}
	if j.partition == nil {
		e.definePartitions(j)
		e.rows.revisitAll(j)
		e.rows.scanIfEdited(j)
	}
	e.defineTriggers(j)
	e.updatePaused(j)
	for _, r := range j.runs {
		if r.assigned() && r.pool == nil {
			j.pool.takeSlot(r) // The run was started by a previous leader.
		}
		// If a limit is added to a running job, its runs acquire the limit now, so that they count against it. A run
		// that is still checking its vetoes waits for the limit instead.
		if r.assigned() && r.state != runCheckingVetoes && e.limits.acquire(r, def.Limits) {
			e.runs.save(r)
		}
	}
	e.health.applyDefinition(j)
	e.health.openMissingAlerts(j, raiseAlertsAgain)
	e.health.closeRemovedAlerts(j)
	e.rearm(j)
}

// updateRecord updates the JobRecord from the job's definition, and logs whether the job was added or changed.
func (e *editor) updateRecord(j *job, def *config.Job) {
	isNew := j.Digest == 0 || j.removed()
	if j.partition != nil {
		if isNew {
			e.saveJob(j)
		}
		j.markDefined(def)
		return
	}
	if j.rows != nil && j.removed() && e.Now.Sub(j.extra().RemovedAt) > e.Config.Scheduler.MisfireThreshold {
		j.rows.ReturnedAt = e.Now
	}
	if isNew || j.Digest != def.Digest {
		switch {
		case e.renamed[j]: // The rename has its own event.
		case isNew:
			e.changes.add(event.JobAdded, j.Key, "")
		default:
			e.changes.add(event.JobChanged, j.Key, "")
		}
		j.markDefined(def)
		e.saveJob(j)
	}
	if len(def.Inputs)+len(j.extra().InputNames) > 0 {
		extra := j.editExtra()
		extra.InputNames = def.Inputs
		extra.InputTypes = def.InputSchemas.Types()
	}
	j.IsListener = def.Listener != nil
	j.OnlyWatches = len(def.Watches) > 0 && len(def.Triggers)+len(def.After) == 0
	choices := def.TriggerChoices()
	if len(choices) < 2 {
		choices = nil
	}
	if !slices.Equal(choices, j.extra().NeedsTrigger) {
		j.editExtra().NeedsTrigger = choices
		e.saveJob(j)
	}
}

// markDefined records the digest of the job's definition, and that the job is not removed.
func (j *job) markDefined(def *config.Job) {
	j.Digest = def.Digest
	if j.removed() {
		j.editExtra().RemovedAt = time.Time{}
	}
}

func (e *editor) defineTriggers(j *job) {
	existing := slices.Collect(j.triggers.all())
	fromFile := slices.DeleteFunc(slices.Clone(existing), func(t *trigger) bool { return t.Added() != nil })
	defs := j.fileTriggers()
	pairs := pairTriggers(defs, fromFile)
	fileIndex := 0
	for _, t := range existing {
		if t.Added() != nil {
			e.refreshAddedTrigger(t)
			continue
		}
		switch {
		case pairs.taken[fileIndex]:
		case len(j.rowsOrEmpty().names) > 0:
			e.dropOwnTrigger(t)
		default:
			e.removeTrigger(t)
		}
		fileIndex++
	}
	e.reportNewOrphans()
	for i, def := range defs {
		t, found := pairs.partnerOf(i)
		if found {
			e.redefineTrigger(t, def)
		} else {
			t = e.newTrigger(j, def, model.Position{})
			e.alignNewTrigger(t)
			e.triggers.awaitReplacedRun(t)
			e.changes.addNewTrigger(t)
		}
		e.triggers.resetTimer(t)
	}
}

// newTrigger creates a trigger whose schedule starts now. The position is zero for a trigger in the file.
func (e *editor) newTrigger(j *job, def *config.Trigger, position model.Position) *trigger {
	e.Ledger.LastTrigger++
	position.ID = e.Ledger.LastTrigger
	position.Job = j.Key
	position.Name = def.Name
	lastRun := cursor.Later(position.LastRun, j.triggers.lastRun())
	position.LastRun = time.Time{}
	t := e.triggers.add(j, position)
	t.set().update(t, func() { t.Start(def, lastRun) })
	if t.Spec.Startup() && !e.startup {
		t.Finish()
	}
	return t
}

// redefineTrigger gives a trigger a new definition with the same schedule, and keeps its position. It also reactivates
// a removed trigger.
func (e *editor) redefineTrigger(t *trigger, def *config.Trigger) {
	j := t.job
	for _, owner := range [...]*job{j, j.root()} {
		if old := t.Label(); def.Label() != old && owner.extra().pausedTriggers[old] {
			e.jobs.movePauses(owner, old, owner, def.Label())
		}
	}
	t.set().update(t, func() { t.Redefine(def, e.loadMode(j)) })
	if t.Added() != nil {
		if partition := j.def.PartitionOf(t.Added().Inputs); partition != t.Extra().Partition {
			t.EditExtra().Partition = partition
			t.SetGaps(nil) // Their records stay in the previous partition.
			t.SavePosition()
		}
	}
	if t.Removed() {
		if own := t.takeOverFromJob(); own != nil {
			t.set().update(t, func() {
				t.RenewGracePeriod(own.After)
				t.InheritRuns(&own.Cursor)
			})
		}
		t.set().update(t, func() { t.Reactivate(j.triggers.lastRun(), e.triggersWithRuns(j)) })
		e.changes.addTriggerAdded(t)
	}
	if e.startup && t.Spec.Startup() {
		t.FireAtStartup()
	}
}

func (e *editor) loadMode(j *job) cursor.LoadMode {
	switch {
	case e.pagingIn:
		return cursor.AfterDowntime
	case !e.loading:
		return cursor.AlreadyLoaded
	case e.Takeover && j.active() && len(j.runs) > 0 && j.def.Overlap != config.OverlapAllow:
		return cursor.BlockedByRunningJob
	}
	return cursor.AfterDowntime
}

// triggersWithRuns returns the cursors of the job's triggers that ran while another of its triggers was removed. If the
// removed trigger is added back, it must not repeat those scheduled times.
func (e *editor) triggersWithRuns(j *job) []*cursor.Cursor {
	if cursors, cached := e.rememberedRuns[j]; cached {
		return cursors
	}
	var cursors []*cursor.Cursor
	for t := range j.triggers.all() {
		if len(t.Extra().Ran) > 0 {
			cursors = append(cursors, &t.Cursor)
		}
	}
	if e.rememberedRuns == nil {
		e.rememberedRuns = map[*job][]*cursor.Cursor{}
	}
	e.rememberedRuns[j] = cursors
	return cursors
}

// removeJob marks a job and its triggers as removed, so that the job starts no more runs. The sweeper deletes the job
// once its history is pruned.
func (e *editor) removeJob(j *job) {
	j.def = nil
	e.touchJob(j)
	e.rearm(j)
	e.jobs.expiring.add(j)
	justRemoved := !j.removed()
	if justRemoved {
		j.editExtra().RemovedAt = e.Now
		e.saveJob(j)
		e.changes.add(event.JobRemoved, j.Key, "")
	}
	for t := range j.triggers.all() {
		e.removeTrigger(t)
	}
	if j.partition != nil {
		return
	}
	e.definePartitions(j)
	e.rows.revisitAll(j)
	if j.rows != nil {
		j.rows.allPartitions, j.rows.allTriggers = e.rows.totals(j)
	}
	e.health.closeRemovedAlerts(j)
	if justRemoved && j.hasOrphans() && !j.disabled() {
		e.warnOfOrphans(j)
	}
}

func (e *editor) warnOfOrphans(removed *job) {
	remedy := "put the job back, or give its new definition `renamed_from: " + removed.Key + "`"
	if removed.Deleted {
		remedy = "add the job again"
	}
	e.emit(event.SchedulerWarning, removed.Key, "").Note = fmt.Sprintf(
		"%s was removed, which leaves %s that cannot run; %s, or delete them with `sidereal cancel %[1]s --orphaned`",
		removed.Key, removed.orphans().Summary(), remedy)
}

// removeTrigger marks a trigger as removed. Its position is kept in case the trigger is added back.
func (e *editor) removeTrigger(t *trigger) {
	if !e.ensureSchedule(t) {
		return
	}
	t.Def = nil
	if !t.Removed() {
		t.set().update(t, t.Remove)
		e.changes.add(event.TriggerRemoved, t.Job, t.Label())
	}
	if !t.paged() {
		e.jobs.expiring.add(t.job)
		t.job.triggers.countOrphan(t, t.orphaned())
	}
	e.touchJob(t.job)
	e.triggers.resetTimer(t)
}

// deleteTrigger removes an added trigger permanently.
func (e *editor) deleteTrigger(t *trigger) {
	e.changes.add(event.TriggerRemoved, t.Job, t.Label())
	t.SkipRemovedThrough(e.Now)
	e.triggers.forget(t)
}

// ensureSchedule loads a trigger's schedule from its stored position, unless the schedule is already loaded. If that
// fails, it deletes the trigger and reports false.
func (e *editor) ensureSchedule(t *trigger) bool {
	if t.Spec != nil {
		return true
	}
	err := t.LoadSchedule(e.loadMode(t.job))
	if err != nil {
		report := e.emit(event.SchedulerError, t.Job, t.Name())
		report.Note = "deleting a removed trigger whose schedule cannot be read"
		report.Error = err.Error()
		e.triggers.forget(t)
	}
	return err == nil
}

// updatePaused pauses the job if the file or an operator says so, and resumes it otherwise.
func (e *editor) updatePaused(j *job) {
	paused := j.def.Paused || j.PausedByHand || j.root().PausedByHand
	if paused == j.Paused {
		return
	}
	for t := range j.allTriggers() {
		if !t.Removed() && t.Def != nil {
			e.beforePauseChange(t)
		}
	}
	j.Paused = paused
	if j.rows != nil && !paused {
		j.rows.ResumedAt = cursor.EarliestSet(e.Now, e.pauseEndedAt)
	}
	for p := range j.partitionsInMemory() {
		if p.active() {
			e.updatePaused(p)
		}
	}
	e.saveJob(j)
	e.rearm(j)
	e.addPauseNote(e.changes.add(pauseEvent(paused), j.Key, ""), j.Key)
}

// beforePauseChange records a trigger's past times before it is paused or
// resumed, so that each time gets the reason that applied when it was due.
func (e *editor) beforePauseChange(t *trigger) {
	if t.paused() {
		t.Skip(cursor.JustBefore(cursor.EarliestSet(e.Now, e.pauseEndedAt)), event.ReasonPaused)
		t.EndWait()
	} else if t.Due() {
		t.MissAllButLatest()
	}
	e.triggers.resetTimer(t)
}

// rearm resets the timers of a job's retries, requests and deadline. Call it after a change that may affect whether the
// job can run, such as a pause or a resume.
func (e *editor) rearm(j *job) {
	for _, r := range j.runs {
		if !r.assigned() {
			e.timers.sleepUntil(&r.waiter, r.record.DueAt)
		}
	}
	if j.requests != nil {
		e.requests.arm(j.requests)
	}
	e.health.armDeadline(j)
	e.health.armStuckTimer(j)
}
