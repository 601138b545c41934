package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// editTriggers carries out DoEditTriggers. It checks all the edits before it applies any.
func (e *editor) editTriggers(c *model.Command) (reply model.Reply, err error) {
	defs, err := e.checkEdits(c.Edits)
	if err != nil {
		return reply, err
	}
	var created []*trigger
	for i := range c.Edits {
		edit := c.Edits[i]
		j := e.jobs.byKey[edit.Job]
		changed := false
		if defs[i] != nil {
			var t *trigger
			t, changed = e.putTrigger(j, defs[i], edit.NewTrigger)
			created = append(created, t)
			if changed {
				reply.Put++
			}
		} else if t := j.addedTrigger(edit.Trigger); t != nil {
			e.removeAddedTrigger(t)
			changed = true
			reply.Removed++
		}
		edit.Actor = c.Actor
		e.auditCommand(&edit, &model.Reply{Changed: changed})
	}
	e.endEdit()
	for _, t := range created {
		e.skipIfMisfired(t)
	}
	reply.Changed = reply.Put+reply.Removed > 0
	return reply, nil
}

// checkEdits returns the definition of each trigger to add, and nil for each to remove.
func (e *editor) checkEdits(edits []model.Command) ([]*config.Trigger, error) {
	defs := make([]*config.Trigger, len(edits))
	seen := make(map[model.TriggerName]bool, len(edits))
	for i := range edits {
		edit := &edits[i]
		def, err := e.checkEdit(edit)
		name := model.TriggerName{Job: edit.Job, Name: triggerNameOf(edit)}
		if err == nil && seen[name] {
			err = model.Refuse(model.Invalid, "the batch has the trigger %s:%s twice; keep one of the two", name.Job, name.Name)
		}
		if err != nil {
			refusal := *refusalOf(err)
			refusal.Edit = i
			return nil, &refusal
		}
		seen[name] = true
		defs[i] = def
	}
	return defs, nil
}

func (e *editor) checkEdit(edit *model.Command) (*config.Trigger, error) {
	j := e.jobs.named(edit.Job)
	if edit.Verb == model.DoRemoveTrigger && j != nil && j.addedTrigger(edit.Trigger) != nil {
		return nil, nil
	}
	j, err := e.jobs.getActive(edit.Job)
	switch {
	case err != nil:
		return nil, err
	case edit.Verb == model.DoAddTrigger:
		return e.compileTrigger(j, edit)
	case edit.Verb != model.DoRemoveTrigger:
		return nil, model.Refuse(model.Invalid, "a batch can only add and remove triggers; it cannot have %q", edit.Verb)
	case j.hasFileTrigger(edit.Trigger):
		return nil, errInFile(j, edit.Trigger)
	}
	return nil, nil
}

// removeAddedTrigger deletes an added trigger because a caller asked for that. If the trigger made its partition's last
// run, the partition stops counting towards the job's health.
func (e *editor) removeAddedTrigger(t *trigger) {
	owner := e.jobs.byKey[model.PartitionKey(t.job.Key, t.Extra().Partition)]
	if owner != nil && owner.extra().Activity != nil && owner.extra().Activity.Trigger == t.Name() && owner.active() && !owner.def.FansOut() {
		e.health.markIdle(owner)
		owner.editExtra().Activity = &model.PartitionActivity{At: owner.extra().Activity.At, ResumedAt: owner.extra().Activity.ResumedAt, Idle: true}
		e.saveJob(owner)
	}
	e.removeTriggerKeepingHealth(t)
}

// removeTriggerKeepingHealth deletes an added trigger. None of its runs starts afterwards, except one that another node
// has already been offered.
func (e *editor) removeTriggerKeepingHealth(t *trigger) {
	j := t.job
	for _, r := range e.firstAttemptsOf(t) {
		e.rows.noteRequeued(r)
	}
	if len(j.rowsOrEmpty().Requeued) > 0 {
		j.rows.Requeued = slices.Clone(j.rows.Requeued)
		for i := range j.rows.Requeued {
			entry := &j.rows.Requeued[i]
			entry.Removed = entry.Removed || entry.Trigger == t.Name()
		}
		e.saveJob(j)
	}
	e.jobs.setPauses(j, t.Name(), nil)
	e.deleteTrigger(t)
}

// firstAttemptsOf returns the trigger's runs that are assigned for their first attempt. Even if such a run is recorded as
// started, its node may still report that it never started.
func (e *editor) firstAttemptsOf(t *trigger) []*run {
	j := t.job
	if j.assignedRuns == 0 && (j.rows == nil || j.rows.partitions.Len() == 0) {
		return nil
	}
	// An earlier version of the trigger may have named another partition, so all the assigned runs are searched.
	if e.firstAttempts == nil {
		e.firstAttempts = map[model.TriggerName][]*run{}
		for _, p := range e.pools.all {
			e.indexFirstAttempts(p.runs)
		}
	}
	runs := e.firstAttempts[model.TriggerName{Job: j.Key, Name: t.Name()}]
	// A run from a previous leader has no slot while its job or partition has no definition.
	if owner := e.jobs.byKey[model.PartitionKey(j.Key, t.Extra().Partition)]; owner != nil && !owner.active() {
		for _, r := range owner.runs {
			if r.isFirstScheduledAttempt() && r.record.Trigger == t.Name() {
				runs = append(runs, r)
			}
		}
	}
	return runs
}

func (e *editor) indexFirstAttempts(runs []*run) {
	for _, r := range runs {
		if r.isFirstScheduledAttempt() {
			name := model.TriggerName{Job: r.job.root().Key, Name: r.record.Trigger}
			e.firstAttempts[name] = append(e.firstAttempts[name], r)
		}
	}
}

// isFirstScheduledAttempt reports whether a trigger started the run, and it is assigned for its first attempt.
func (r *run) isFirstScheduledAttempt() bool {
	return r.assigned() && r.record.Attempt == 1 && !r.detail.Recovering && r.record.TriggerID != 0
}

// noteRequeued lists a run of an added trigger that has not started, so that removing the trigger can prevent its start.
func (t *rowTable) noteRequeued(r *run) {
	j := r.job.root()
	if j.requeuedIndex(r.record.ID) < 0 {
		rows := t.of(j)
		rows.Requeued = append(slices.Clip(rows.Requeued), model.RequeuedRun{Run: r.record.ID, Trigger: r.record.Trigger})
		t.saveJob(j)
	}
}

// forgetRequeued undoes noteRequeued, once the run has started or ended.
func (s *step) forgetRequeued(j *job, id event.RunID) {
	j = j.root()
	if i := j.requeuedIndex(id); i >= 0 {
		j.rows.Requeued = slices.Delete(slices.Clone(j.rows.Requeued), i, i+1)
		s.saveJob(j)
	}
}

func (j *job) requeuedIndex(id event.RunID) int {
	return slices.IndexFunc(j.rowsOrEmpty().Requeued, func(entry model.RequeuedRun) bool { return entry.Run == id })
}

// triggerWasRemoved reports whether the run must not start, because its trigger was removed after it first was due.
func (j *job) triggerWasRemoved(id event.RunID) bool {
	j = j.root()
	i := j.requeuedIndex(id)
	return i >= 0 && j.rows.Requeued[i].Removed
}
