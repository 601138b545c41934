package core

import (
	"reflect"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// trigger returns the job's trigger in force with that label, or nil.
func (j *job) trigger(label string) *trigger {
	for _, t := range j.triggers {
		if !t.removed() && t.label() == label {
			return t
		}
	}
	return nil
}

func (s *State) buildTrigger(j *job, spec *config.TriggerSpec) (*config.Trigger, error) {
	if spec == nil || j.listener {
		return nil, model.Refuse(model.Invalid, "%s cannot be given that trigger", j.Key)
	}
	def, err := s.cfg.CompileTrigger(j.def, spec)
	if err != nil {
		return nil, err
	}
	if len(def.Refusals) > 0 {
		return nil, def.Refusals
	}
	if t := j.trigger(def.Name); t != nil && t.Added == nil || causeOf(j.def, def.Name) != nil {
		return nil, model.Refuse(model.Conflict, "%s:%s is in the file; edit it there, or choose another name", j.Key, def.Name)
	}
	if t := j.addedTrigger(def.Name); t != nil && t.continues(def) {
		return def, nil
	}
	if problem := def.Schedule.AmbiguousEnd(s.now); problem != nil {
		return nil, config.Problems{{Cause: problem.Cause, Remedy: problem.Remedy}}
	}
	return def, s.checkNotExpired(j, def)
}

// addedTrigger returns the job's added trigger with that name, even if the config does not allow it, or nil.
func (j *job) addedTrigger(name string) *trigger {
	for _, t := range j.triggers {
		if t.Added != nil && t.Name == name {
			return t
		}
	}
	return nil
}

// continues reports whether def is the same schedule as the trigger's. A relative
// one-shot never is, since it is meant afresh each time, as when a run sets its own next time.
func (t *trigger) continues(def *config.Trigger) bool {
	return t.Schedule == def.Schedule.Key() && (!t.oneShot() || !t.spec.Relative())
}

func (s *State) addTrigger(j *job, spec *config.TriggerSpec) (model.Reply, error) {
	def, err := s.buildTrigger(j, spec)
	if err != nil {
		return model.Reply{}, err
	}
	r, reply := reload{State: s}, model.Reply{Changed: true, Names: []string{j.Key + ":" + def.Name}}
	t := j.addedTrigger(def.Name)
	isNew := t == nil || !t.continues(def)
	if isNew {
		t = r.replaceAdded(j, t, def)
	} else {
		reply.Changed = t.removed() || !reflect.DeepEqual(t.Added, spec)
		r.keepTrigger(t, def)
	}
	t.buildError = ""
	t.Added, j.extended = spec, true
	s.save(t)
	s.sleep(t)
	s.retireAdded(t)
	r.news.flush(s)
	// A time that is too late on arrival must not wait for the job's running run, or replace it.
	if isNew && s.due(t) {
		s.skipMisfired(t)
		if !s.due(t) {
			s.settle(t)
		}
	}
	return reply, nil
}

func (s *State) removeAddedTrigger(key, label string) (model.Reply, error) {
	// The added triggers of a removed job can be deleted too.
	if j := s.jobs[key]; j != nil {
		if t := j.addedTrigger(label); t != nil {
			s.dropTrigger(t)
			s.markPaused(j, label, false)
			return model.Reply{Changed: true, Names: []string{j.Key + ":" + label}}, nil
		}
	}
	j, err := s.liveJob(key)
	switch {
	case err != nil:
		return model.Reply{}, err
	case j.trigger(label) == nil && causeOf(j.def, label) == nil:
		return model.Reply{}, model.Refuse(model.NotFound, "%s has no trigger %q", j.Key, label)
	}
	return model.Reply{}, model.Refuse(model.Conflict, "%s:%s is in the file; remove it there, or pause it", j.Key, label)
}

// dropTrigger removes an added trigger for good.
func (s *State) dropTrigger(t *trigger) {
	s.emit(event.TriggerRemoved, t.Job, t.label())
	s.missDowntime(t, s.now)
	s.pass(t, s.now, model.Skipped, event.ReasonRemoved)
	s.forgetTrigger(t)
}

// retireAdded lets an added trigger with no time left be forgotten, once
// history is. Until then, adding it again repeats nothing.
func (s *State) retireAdded(t *trigger) {
	if t.Added != nil && t.Next.IsZero() {
		s.lingering[t.Job] = t.job
	}
}

// checkFromRun checks one of the changes that a run asks for with its success.
func (s *State) checkFromRun(c *model.Command) error {
	j, err := s.liveJob(s.currentKey(c.Job))
	switch {
	case err != nil:
		return err
	case c.Verb == model.DoAddTrigger:
		_, err = s.buildTrigger(j, c.NewTrigger)
		return err
	case c.Verb != model.DoRemoveTrigger:
		return model.Refuse(model.Invalid, "a run can add and remove triggers, and not %q", c.Verb)
	case causeOf(j.def, c.Trigger) != nil:
		return model.Refuse(model.Conflict, "%s:%s has no schedule to stop; remove it from the file", j.Key, c.Trigger)
	}
	return nil
}

// obeyRun makes a change that checkFromRun has passed. Removing a trigger that is not there is none.
func (s *State) obeyRun(c *model.Command) {
	j := s.jobs[s.currentKey(c.Job)]
	switch t := j.trigger(c.Trigger); {
	case c.Verb == model.DoAddTrigger:
		_, _ = s.addTrigger(j, c.NewTrigger)
	case t == nil:
	case t.Added != nil:
		s.dropTrigger(t)
	case !t.Stopped:
		s.pass(t, s.now, model.Skipped, event.ReasonRemoved)
		t.Stopped, t.Next = true, time.Time{}
		s.emit(event.TriggerRemoved, j.Key, t.label()).Note = j.Key + ":" + t.label() + " was stopped by a run; `sidereal resume` starts it again"
		s.save(t)
		s.sleep(t)
	}
}

func (s *State) addJob(spec *config.JobSpec) (model.Reply, error) {
	if spec == nil {
		return model.Reply{}, model.Refuse(model.Invalid, "no job is given")
	}
	def, err := s.cfg.CompileJob(spec)
	if err != nil {
		return model.Reply{}, err
	}
	if len(def.Refusals) > 0 {
		return model.Reply{}, def.Refusals
	}
	if j := s.jobs[def.Key]; j != nil && j.Added == nil && j.Digest != 0 {
		// Even a removed one: its state, and the jobs that come after it, are the file's.
		return model.Reply{}, model.Refuse(model.Conflict, "%s is, or lately was, in the file; choose another name", def.Key)
	}
	r, j := reload{State: s}, s.job(def.Key)
	if err := s.checkReplacement(j, def); err != nil {
		return model.Reply{}, err
	}
	reply := model.Reply{Changed: j.def == nil || j.Digest != def.Digest, Names: []string{def.Key}}
	j.Added, j.Deleted = spec, false
	s.saveJob(j)
	r.define(j, def)
	r.news.flush(s)
	return reply, nil
}

// checkReplacement refuses a new definition of an added job that its triggers or requests could not run with.
func (s *State) checkReplacement(j *job, def *config.Job) error {
	if j.Digest == def.Digest {
		return nil
	}
	for _, t := range j.triggers {
		if t.Added == nil || t.removed() || t.Next.IsZero() {
			continue
		}
		if _, err := s.cfg.CompileTrigger(def, t.Added); err != nil {
			return model.Refuse(model.Conflict, "the trigger %q of %s could not run with this definition; replace or remove it first: %s", t.Name, j.Key, err)
		}
	}
	for _, name := range j.InputNames {
		if j.Queued > 0 && !slices.Contains(def.Inputs, name) {
			return model.Refuse(model.Conflict, "%s has %s that may use the input %q; keep that input until they have run, or cancel them first",
				j.Key, model.Plural(j.Queued, "queued request"), name)
		}
	}
	return nil
}

func (s *State) removeAddedJob(key string) (model.Reply, error) {
	j := s.jobs[key]
	if j == nil || j.def == nil && !j.disabled() {
		_, err := s.liveJob(key)
		return model.Reply{}, err
	}
	if j.Added == nil {
		return model.Reply{}, model.Refuse(model.Conflict, "%s is in the file; remove it there, or pause it", j.Key)
	}
	for _, t := range slices.Clone(j.triggers) {
		s.dropTrigger(t)
	}
	r := reload{State: s}
	j.Deleted = true
	s.saveJob(j)
	r.removeJob(j)
	r.news.flush(s)
	return model.Reply{Changed: true, Names: []string{j.Key}}, nil
}

// redefineAdded builds an added job under a new config, and reports whether that still allows it.
func (r *reload) redefineAdded(j *job) bool {
	if j.Added == nil || j.Deleted {
		return false
	}
	def, err := r.cfg.CompileJob(j.Added)
	if err == nil {
		j.buildError = ""
		r.define(j, def)
		return true
	}
	if j.buildError == "" {
		e := r.emit(event.SchedulerError, j.Key, "")
		e.Note = j.Key + ", which was added at run time, cannot run with this config"
		e.Error = err.Error()
	}
	j.buildError = err.Error()
	return false
}

// keepAdded builds an added trigger under its job's new definition, and reports whether that still allows it.
func (r *reload) keepAdded(t *trigger) bool {
	def, err := r.cfg.CompileTrigger(t.job.def, t.Added)
	if err == nil {
		err = def.Refusals.Err()
	}
	if err != nil {
		t.buildError = err.Error()
		r.removeTrigger(t)
		return false
	}
	t.buildError = ""
	if def.Schedule.Key() == t.Schedule {
		r.keepTrigger(t, def)
	} else { // The zone that it inherits has changed.
		t = r.rezoneAdded(t, def)
	}
	r.sleep(t)
	r.retireAdded(t)
	return true
}

// rezoneAdded replaces an added trigger whose times have moved. A one-off that has run does not run again.
func (r *reload) rezoneAdded(old *trigger, def *config.Trigger) *trigger {
	j, spec, finished := old.job, old.Added, old.Next.IsZero()
	if old.spec == nil && !r.recall(old) {
		old = nil
	}
	t := r.replaceAdded(j, old, def)
	t.Added = spec
	if finished && t.oneShot() && !t.Next.IsZero() {
		t.advance(t.Next, time.Time{})
	}
	return t
}
