package core

import (
	"reflect"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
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
		return nil, refuse(Invalid, "%s cannot be given that trigger", j.Key)
	}
	def, err := s.cfg.AddedTrigger(j.def, spec)
	if err != nil {
		return nil, err
	}
	if len(def.Refusals) > 0 {
		return nil, def.Refusals
	}
	if t := j.trigger(def.Name); t != nil && t.Added == nil || causeOf(j.def, def.Name) != nil {
		return nil, refuse(Conflict, "%s:%s is in the file; edit it there, or choose another name", j.Key, def.Name)
	}
	return def, nil
}

func (s *State) addTrigger(j *job, spec *config.TriggerSpec) (Reply, error) {
	def, err := s.buildTrigger(j, spec)
	if err != nil {
		return Reply{}, err
	}
	r, reply := reload{State: s}, Reply{Changed: true, Names: []string{j.Key + ":" + def.Name}}
	for _, t := range slices.Clone(j.triggers) {
		if t.Added != nil && t.removed() && t.Name == def.Name {
			s.forgetTrigger(t)
		}
	}
	t := j.trigger(def.Name)
	// A relative one-shot is meant afresh each time, as when a run sets its own next time.
	if t != nil && t.Schedule == def.Schedule.Key() && (!t.oneShot() || !t.spec.Relative()) {
		reply.Changed = !reflect.DeepEqual(t.Added, spec)
		r.keepTrigger(t, def)
	} else {
		if t != nil {
			s.dropTrigger(t)
		}
		t = r.introduce(j, def)
	}
	t.Added, j.extended = spec, true
	s.save(t)
	s.sleep(t)
	s.retireAdded(t)
	r.news.flush(s)
	return reply, nil
}

func (s *State) removeAddedTrigger(j *job, label string) (Reply, error) {
	switch t := j.trigger(label); {
	case t == nil && causeOf(j.def, label) == nil:
		return Reply{}, refuse(NotFound, "%s has no trigger %q", j.Key, label)
	case t == nil || t.Added == nil:
		return Reply{}, refuse(Conflict, "%s:%s is in the file; remove it there, or pause it", j.Key, label)
	default:
		s.dropTrigger(t)
		s.markPaused(j, label, false)
		return Reply{Changed: true, Names: []string{j.Key + ":" + label}}, nil
	}
}

// dropTrigger removes an added trigger for good.
func (s *State) dropTrigger(t *trigger) {
	s.emit(event.TriggerRemoved, t.Job, t.label())
	s.missDowntime(t, s.now)
	s.pass(t, s.now, Skipped, event.ReasonRemoved)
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
func (s *State) checkFromRun(c *Command) error {
	j, err := s.liveJob(c.Job)
	switch {
	case err != nil:
		return err
	case c.Verb == DoAddTrigger:
		_, err = s.buildTrigger(j, c.NewTrigger)
		return err
	case c.Verb != DoRemoveTrigger:
		return refuse(Invalid, "a run can add and remove triggers, and not %q", c.Verb)
	case causeOf(j.def, c.Trigger) != nil:
		return refuse(Conflict, "%s:%s has no schedule to stop; remove it from the file", j.Key, c.Trigger)
	}
	return nil
}

// obeyRun makes a change that checkFromRun has passed. Removing a trigger that is not there is none.
func (s *State) obeyRun(c *Command) {
	j := s.jobs[c.Job]
	switch t := j.trigger(c.Trigger); {
	case c.Verb == DoAddTrigger:
		_, _ = s.addTrigger(j, c.NewTrigger)
	case t == nil:
	case t.Added != nil:
		s.dropTrigger(t)
	case !t.Stopped:
		s.pass(t, s.now, Skipped, event.ReasonRemoved)
		t.Stopped, t.Next = true, time.Time{}
		s.emit(event.TriggerRemoved, j.Key, t.label()).Note = j.Key + ":" + t.label() + " was stopped by a run, until its schedule is changed"
		s.save(t)
		s.sleep(t)
	}
}

func (s *State) addJob(spec *config.JobSpec) (Reply, error) {
	if spec == nil {
		return Reply{}, refuse(Invalid, "no job is given")
	}
	def, err := s.cfg.AddedJob(spec)
	if err != nil {
		return Reply{}, err
	}
	if len(def.Refusals) > 0 {
		return Reply{}, def.Refusals
	}
	if j := s.jobs[def.Key]; j != nil && j.Added == nil && j.Digest != 0 {
		// Even a removed one: its state, and the jobs that come after it, are the file's.
		return Reply{}, refuse(Conflict, "%s is, or lately was, in the file; choose another name", def.Key)
	}
	r, j := reload{State: s}, s.job(def.Key)
	reply := Reply{Changed: j.def == nil || j.Digest != def.Digest, Names: []string{def.Key}}
	j.Added, j.Retired = spec, false
	s.saveJob(j)
	r.define(j, def)
	r.news.flush(s)
	return reply, nil
}

func (s *State) removeAddedJob(j *job) (Reply, error) {
	if j.Added == nil {
		return Reply{}, refuse(Conflict, "%s is in the file; remove it there, or pause it", j.Key)
	}
	for _, t := range slices.Clone(j.triggers) {
		s.dropTrigger(t)
	}
	r := reload{State: s}
	j.Retired = true
	r.removeJob(j)
	r.news.flush(s)
	return Reply{Changed: true, Names: []string{j.Key}}, nil
}

// redefineAdded builds an added job under a new config, and reports whether that still allows it.
func (r *reload) redefineAdded(j *job) bool {
	if j.Added == nil || j.Retired {
		return false
	}
	def, err := r.cfg.AddedJob(j.Added)
	if err == nil {
		r.define(j, def)
	} else if j.RemovedAt.IsZero() {
		e := r.emit(event.SchedulerError, j.Key, "")
		e.Note, e.Error = j.Key+", which was added at run time, is set aside until the config allows it", err.Error()
	}
	return err == nil
}

// keepAdded builds an added trigger under its job's new definition.
func (r *reload) keepAdded(t *trigger) {
	def, err := r.cfg.AddedTrigger(t.job.def, t.Added)
	switch {
	case err != nil:
		if !t.removed() {
			e := r.emit(event.SchedulerError, t.Job, t.Name)
			e.Note, e.Error = t.Job+":"+t.Name+", which was added at run time, is set aside until the config allows it", err.Error()
		}
		r.removeTrigger(t)
		return
	case def.Schedule.Key() != t.Schedule: // The zone that it inherits has changed.
		spec, j := t.Added, t.job
		if t.spec != nil || r.recall(t) {
			r.dropTrigger(t)
		}
		t = r.introduce(j, def)
		t.Added = spec
	default:
		r.keepTrigger(t, def)
	}
	r.sleep(t)
	r.retireAdded(t)
}
