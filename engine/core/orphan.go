package core

import (
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// orphaned reports whether the trigger was added at run time, has times left, and cannot run them.
func (t *trigger) orphaned() bool { return t.Added != nil && t.removed() && !t.Next.IsZero() }

// disabled reports whether the job was added at run time, and the config no longer allows it.
func (j *job) disabled() bool { return j.def == nil && j.Added != nil && !j.Deleted }

// orphans reports false if the job has none.
func (j *job) orphans() (model.Orphans, bool) {
	o := model.Orphans{Job: j.Key}
	if j.RenamedTo != "" || j.def != nil && !j.extended {
		return o, false
	}
	for _, t := range j.triggers {
		if t.orphaned() {
			o.Triggers++
			if o.Error == "" {
				o.Error = t.orphanError()
			}
		}
	}
	if j.def == nil {
		o.Requests = j.Queued
		o.Error = j.orphanError()
	}
	return o, o.Requests > 0 || o.Triggers > 0 || j.disabled()
}

func (j *job) orphanError() string {
	if j.disabled() {
		return j.buildError
	}
	return "the job was removed"
}

func (t *trigger) orphanError() string {
	if t.job.def == nil {
		return t.job.orphanError()
	}
	return t.buildError
}

// warnOfOrphans is for a job that has just been removed.
func (r *reload) warnOfOrphans(j *job) {
	o, has := j.orphans()
	if !has || j.disabled() {
		return
	}
	remedy := "put the job back, or give its new definition `renamed_from: " + j.Key + "`"
	if j.Deleted {
		remedy = "add the job again"
	}
	r.emit(event.SchedulerWarning, j.Key, "").Note = fmt.Sprintf(
		"%s was removed, which leaves %s that cannot run; %s, or delete them with `sidereal cancel %[1]s --orphaned`", j.Key, o.Summary(), remedy)
}

// reportOrphanedTriggers raises one error for the added triggers that the job's new definition does not allow.
func (r *reload) reportOrphanedTriggers(j *job, triggers []*trigger) {
	if len(triggers) == 0 {
		return
	}
	e := r.emit(event.SchedulerError, j.Key, triggers[0].Name)
	e.Count = int64(len(triggers))
	e.Note = fmt.Sprintf("%s of %s cannot run with this config, such as %q", model.Plural(e.Count, "added trigger"), j.Key, triggers[0].Name)
	e.Error = triggers[0].buildError
}

// removeOrphanedTriggers carries out DoRemoveOrphans.
func (s *State) removeOrphanedTriggers(key string) (reply model.Reply, err error) {
	j := s.jobs[key]
	if j == nil {
		_, err = s.liveJob(key)
		return reply, err
	}
	for _, t := range slices.Clone(j.triggers) {
		if t.orphaned() {
			reply.Names = append(reply.Names, j.Key+":"+t.Name)
			s.dropTrigger(t)
		}
	}
	if j.disabled() {
		j.Deleted = true
		s.saveJob(j)
		reply.Names = append(reply.Names, j.Key)
	}
	reply.Changed = len(reply.Names) > 0
	return reply, nil
}
