package core

import (
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// addTrigger adds a trigger at run time. It replaces any added trigger with the same name.
func (e *editor) addTrigger(j *job, c *model.Command) (model.Reply, error) {
	def, err := e.compileTrigger(j, c)
	if err != nil {
		return model.Reply{}, err
	}
	created, changed := e.putTrigger(j, def, c.NewTrigger)
	e.endEdit()
	e.skipIfMisfired(created)
	return model.Reply{Changed: changed, Names: []string{j.Key + ":" + def.Name}}, nil
}

// putTrigger adds or replaces a trigger that compileTrigger has accepted. It returns the trigger if it has a new position.
func (e *editor) putTrigger(j *job, def *config.Trigger, spec *config.TriggerSpec) (created *trigger, changed bool) {
	t := j.addedTrigger(def.Name)
	wasPaused := t != nil && t.Added().Paused
	switch {
	case !keepsPosition(t, def):
		t = e.replaceAddedTrigger(j, t, def, spec)
		created = t
	case t.Removed() || !t.Added().Equal(spec):
		t.EditExtra().Added = spec
		e.redefineTrigger(t, def)
		t.clearCompileError()
		t.SavePosition()
	default:
		return nil, false
	}
	if spec.Paused != wasPaused {
		e.applyPausedKey(t, created != nil)
	}
	e.triggers.resetTimer(t)
	e.triggers.expireIfFinished(t)
	return created, true
}

// applyPausedKey pauses or resumes an added trigger as its spec says.
func (e *editor) applyPausedKey(t *trigger, isNew bool) {
	var pauses []model.Pause
	if t.Added().Paused {
		pauses = []model.Pause{{Trigger: t.Name()}}
	}
	if isNew && t.Added().Paused {
		e.jobs.setPauses(t.job, t.Name(), pauses) // A new trigger has no past times to record, and needs no second event.
	} else {
		e.replacePauses(t.job, t.Name(), pauses)
	}
}

// skipIfMisfired applies `misfire: skip` to a new trigger, which may be nil. Otherwise a scheduled time that is already
// too late would wait for the job's current run, or replace that run.
func (e *editor) skipIfMisfired(t *trigger) {
	if t == nil || !t.Due() {
		return
	}
	t.SkipMisfired()
	if !t.Due() {
		e.triggers.resetTimerAfterAdvance(t)
	}
}

// keepsPosition reports whether def has the same schedule as old, and so can continue from old's position. old may be
// nil. It is false for a relative one-shot, because `at: +1m` means a new time whenever it is added.
func keepsPosition(old *trigger, def *config.Trigger) bool {
	return old != nil && old.Schedule == def.Schedule.Key() && (!old.OneShot() || !old.Spec.Relative())
}

// compileTrigger compiles the trigger that a command adds to the job. It returns an error if the trigger is not allowed.
func (e *editor) compileTrigger(j *job, c *model.Command) (*config.Trigger, error) {
	return e.compileTriggerWith(j, j.def, c)
}

// compileTriggerWith is like compileTrigger, for the given definition of the job.
func (e *editor) compileTriggerWith(j *job, jobDef *config.Job, c *model.Command) (*config.Trigger, error) {
	spec := c.NewTrigger
	if spec == nil {
		return nil, model.Refuse(model.Invalid, "no trigger is given")
	}
	if j.IsListener {
		return nil, model.Refuse(model.Invalid, "%s is a listener, which cannot have triggers", j.Key)
	}
	old := j.addedTrigger(spec.Name)
	if old != nil && old.Def != nil && old.Added().Equal(spec) && keepsPosition(old, old.Def) && e.Config.IsTriggerCurrent(jobDef, old.Def) {
		return old.Def, nil
	}
	def, err := e.definitionFor(jobDef, c, old == nil || old.SpreadByName)
	if err != nil {
		return nil, err
	}
	if len(def.Refusals) > 0 {
		return nil, def.Refusals
	}
	if j.active() && j.hasFileTrigger(def.Name) {
		return nil, model.Refuse(model.Conflict, "%s:%s is in the file; edit it there, or choose another name", j.Key, def.Name)
	}
	if keepsPosition(old, def) {
		return def, nil
	}
	if problem := def.Schedule.AmbiguousEnd(e.Now); problem != nil {
		return nil, config.Problems{{Cause: problem.Cause, Remedy: problem.Remedy}}
	}
	return def, e.checkNotExpired(j, def)
}

// definitionFor returns the command's CompiledTrigger if that is still valid. Otherwise it compiles the command's trigger.
func (e *editor) definitionFor(jobDef *config.Job, c *model.Command, spreadByName bool) (*config.Trigger, error) {
	if def := c.CompiledTrigger; def != nil && spreadByName && e.Config.IsTriggerCurrent(jobDef, def) {
		return def, nil
	}
	return e.Config.CompileStoredTrigger(jobDef, c.NewTrigger, spreadByName)
}

// checkNotExpired refuses a new trigger that has no scheduled time recent enough to run. An older time may already have
// run under an earlier trigger, and nothing that is still stored would show that.
func (e *editor) checkNotExpired(j *job, def *config.Trigger) error {
	if def.Schedule.Startup() {
		return nil
	}
	times := def.Schedule.Bind(e.Now)
	if _, remains := times.Next(cursor.Later(cursor.JustBefore(e.Horizon()), j.extra().ForgottenUntil)); remains {
		return nil
	}
	count, last := times.Span(model.FromMillis(0), e.Now)
	if count == 0 {
		return model.Refuse(model.Invalid, "the trigger %q has no scheduled times; check its schedule", def.Name)
	}
	return model.Refuse(model.Invalid,
		"the last time of the trigger %q, %s, is older than the history that is kept (history.keep is %s), so it may have run already; give it a later time",
		def.Name, event.FormatTime(last), schedule.FormatDuration(e.Config.History.Keep))
}

// deleteAddedTrigger carries out DoRemoveTrigger. It also works for the triggers of a removed job.
func (e *editor) deleteAddedTrigger(key, label string) (model.Reply, error) {
	if j := e.jobs.named(key); j != nil {
		if t := j.addedTrigger(label); t != nil {
			e.removeAddedTrigger(t)
			e.endEdit()
			return model.Reply{Changed: true, Names: []string{j.Key + ":" + label}}, nil
		}
	}
	j, err := e.jobs.getActive(key)
	if err != nil {
		return model.Reply{}, err
	}
	if !j.hasFileTrigger(label) {
		return model.Reply{}, noSuchTrigger(j.Key, label)
	}
	return model.Reply{}, errInFile(j, label)
}

func errInFile(j *job, label string) error {
	return model.Refuse(model.Conflict, "%s:%s is in the file; remove it there, or pause it", j.Key, label)
}

func noSuchTrigger(job, label string) error {
	return model.Refuse(model.NotFound, "%s has no trigger %q", job, label)
}

// checkFromRun validates a command that a run has sent. Such a command is applied only if the run succeeds.
func (e *editor) checkFromRun(c *model.Command) error {
	j, err := e.jobs.getActive(e.jobs.currentKey(c.Job))
	switch {
	case err != nil:
		return err
	case c.Verb == model.DoAddTrigger:
		_, err = e.compileTrigger(j, c)
		return err
	case c.Verb == model.DoTrigger:
		return checkQueuedRun(j, c)
	case c.Verb != model.DoRemoveTrigger:
		return model.Refuse(model.Invalid, "a run can only queue runs, and add and remove triggers; it cannot send %q", c.Verb)
	case j.requestTrigger(c.Trigger) != nil:
		return model.Refuse(model.Conflict, "%s:%s has no schedule to stop; remove it from the file", j.Key, c.Trigger)
	}
	return nil
}

// applyFromRun applies a change to a trigger that checkFromRun has accepted, and that has the job's current key. Removing a trigger
// that does not exist does nothing. A run in a partition stops a trigger of the file only for that partition.
func (e *editor) applyFromRun(c *model.Command, sender *job) (changed bool) {
	j := e.jobs.byKey[c.Job]
	if c.Verb == model.DoAddTrigger {
		reply, _ := e.addTrigger(j, c) // checkFromRun has reported any error.
		return reply.Changed
	}
	if sender.root() == j {
		j = sender
	}
	switch t := j.activeTrigger(c.Trigger); {
	case t == nil:
		return false
	case t.Added() != nil:
		e.removeAddedTrigger(t)
		e.endEdit()
	case t.Stopped:
		return false
	default:
		t.Stop()
		e.emit(event.TriggerRemoved, t.Job, t.Label()).Note = j.root().Key + ":" + t.Label() + " was stopped by a run; `sidereal resume` starts it again"
		e.triggers.resetTimer(t)
	}
	return true
}

func (e *editor) deleteAddedJob(key string) (model.Reply, error) {
	j := e.jobs.named(key)
	if j == nil || !j.active() && !j.disabled() {
		return model.Reply{}, e.jobs.notFound(key)
	}
	if j.Added == nil {
		return model.Reply{}, model.Refuse(model.Conflict, "%s is in the file; remove it there, or pause it", j.Key)
	}
	for t := range j.allTriggers() {
		e.removeAddedTrigger(t)
	}
	e.deletePagedTriggers(j, e.Ledger.LastTrigger)
	j.Deleted = true
	e.saveJob(j)
	e.removeJob(j)
	e.endEdit()
	return model.Reply{Changed: true, Names: []string{j.Key}}, nil
}

// deletePagedTriggers deletes the job's paged triggers that are orphaned, or whose id is at most the given one. They are
// deleted from the store as they are read.
func (e *editor) deletePagedTriggers(j *job, through model.TriggerID) {
	if j.rows != nil {
		j.rows.DeletedThrough = max(j.rows.DeletedThrough, through)
		j.rows.OrphansDeletedAt = e.Now
		e.rows.beginScan(j)
		e.saveJob(j)
	}
}

// deleteOrphans deletes the job's orphaned triggers, and the job itself if it is disabled.
func (e *editor) deleteOrphans(key string) (reply model.Reply, err error) {
	j := e.jobs.named(key)
	if j == nil {
		return reply, e.jobs.notFound(key)
	}
	defer e.endEdit()
	hasPagedOrphans := j.orphanedTriggers() > int(j.triggers.orphans)
	if hasPagedOrphans {
		var through model.TriggerID
		if !j.active() {
			through = e.Ledger.LastTrigger
		}
		e.deletePagedTriggers(j, through)
	}
	for t := range j.allTriggers() {
		if t.orphaned() || t.paged() && !j.active() {
			reply.Names = append(reply.Names, j.Key+":"+t.Name())
			e.deleteTrigger(t)
		}
	}
	if j.disabled() {
		j.Deleted = true
		e.saveJob(j)
		reply.Names = append(reply.Names, j.Key)
	}
	reply.Changed = len(reply.Names) > 0 || hasPagedOrphans
	return reply, nil
}
