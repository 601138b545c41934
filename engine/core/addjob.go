package core

import (
	"cmp"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// addJobWithTriggers carries out DoAddJob. It checks the job and all its new triggers before it changes anything.
func (cs *commands) addJobWithTriggers(c *model.Command) (model.Reply, error) {
	def, err := cs.compileAddedJob(c)
	if err != nil && len(c.Edits) > 0 {
		refusal := *refusalOf(err)
		refusal.Edit = model.NoEdit
		err = &refusal
	}
	if err == nil {
		err = cs.checkNewTriggers(def, c.Edits)
	}
	if err != nil {
		return model.Reply{}, err
	}
	j := cs.jobs.getOrAdd(def.Key)
	reply := model.Reply{Changed: !j.active() || !j.def.SameDefinition(def), Names: []string{def.Key}}
	j.Added = c.NewJob
	j.Deleted = false
	cs.saveJob(j)
	cs.defineJob(j, def)
	cs.endEdit()
	if len(c.Edits) == 0 {
		return reply, nil
	}
	cs.loader.activate()
	edited, err := cs.editTriggers(c)
	reply.Changed = reply.Changed || edited.Changed
	return reply, err
}

// compileAddedJob returns the definition of a job that is to be added. It returns an error if the job is not allowed.
func (e *editor) compileAddedJob(c *model.Command) (*config.Job, error) {
	if c.NewJob == nil {
		return nil, model.Refuse(model.Invalid, "no job is given")
	}
	def, err := e.Config.CompileJob(c.NewJob)
	if err != nil {
		return nil, err
	}
	if len(def.Refusals) > 0 {
		return nil, def.Refusals
	}
	j := e.jobs.byKey[def.Key]
	if j == nil {
		return def, nil
	}
	if j.Added == nil && j.Digest != 0 {
		// A job that was removed from the file is refused too. Otherwise the added job would take over its state, and
		// the after triggers that name it.
		return nil, model.Refuse(model.Conflict, "%s is in the file, or was removed from it recently; choose another name", def.Key)
	}
	return def, e.checkReplacement(j, def, c.Edits)
}

// checkNewTriggers checks the edits of a DoAddJob against the job's new definition.
func (e *editor) checkNewTriggers(def *config.Job, edits []model.Command) error {
	j := cmp.Or(e.jobs.byKey[def.Key], &job{Key: def.Key})
	for i := range edits {
		_, err := e.compileTriggerWith(j, def, &edits[i])
		if edits[i].Job != def.Key {
			err = model.Refuse(model.Conflict, "the config has just changed the job's key to %s; try again", def.Key)
		}
		if err != nil {
			refusal := *refusalOf(err)
			refusal.Edit = i
			return &refusal
		}
	}
	return nil
}

// checkReplacement refuses a new definition of an added job if the job's added triggers or queued requests could not
// run with that definition. It ignores the triggers that the edits replace. The sender must check the paged triggers.
func (e *editor) checkReplacement(j *job, def *config.Job, edits []model.Command) error {
	if j.active() && j.def.SameDefinition(def) {
		return nil
	}
	for t := range j.triggers.all() {
		if t.Added() == nil || t.Removed() || t.Ended() || e.Config.IsTriggerCurrent(def, t.Def) {
			continue
		}
		if _, err := e.Config.CompileStoredTrigger(def, t.Added(), t.SpreadByName); err != nil && !replacesTrigger(edits, t.Name()) {
			return model.Refuse(model.Conflict, "the trigger %q of %s could not run with this definition; replace or remove it first: %s",
				t.Name(), j.Key, err)
		}
	}
	partitions, _ := e.rows.totals(j)
	for _, name := range j.extra().InputNames {
		if queued := j.Queued + partitions.Queued; queued > 0 && !slices.Contains(def.Inputs, name) {
			return model.Refuse(model.Conflict, "%s has %s that may use the input %q; keep that input until they have run, or cancel them first",
				j.Key, model.Plural(queued, "queued request"), name)
		}
	}
	return nil
}

func replacesTrigger(edits []model.Command, name string) bool {
	return slices.ContainsFunc(edits, func(edit model.Command) bool { return triggerNameOf(&edit) == name })
}
