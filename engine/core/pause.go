package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pauseOrResume carries out DoPause and DoResume.
func (cs *commands) pauseOrResume(c *model.Command) (reply model.Reply, err error) {
	pause := c.Verb == model.DoPause
	jobs := cs.jobs.matching(c.Job)
	if len(jobs) == 0 {
		return reply, cs.jobs.notFound(c.Job)
	}
	allPausedInFile := !slices.ContainsFunc(jobs, func(j *job) bool { return !j.def.Paused })
	if !pause && c.Trigger == "" && allPausedInFile {
		return reply, model.Refuse(model.Conflict, "%s is paused in the file; remove its `paused: true`", c.Job)
	}
	for _, j := range jobs {
		if c.Trigger != "" {
			cs.setTriggersPaused(j, c.Trigger, pause, &reply)
			continue
		}
		reply.Names = append(reply.Names, j.Key)
		if j.PausedByHand != pause {
			j.PausedByHand = pause
			reply.Changed = true
			cs.saveJob(j)
		}
		// Restart the triggers that runs have stopped only if the command names the job exactly. Operators resume all
		// jobs with a glob after maintenance, and do not mean to restart such triggers.
		if !pause && j.Key == c.Job {
			cs.resumeStopped(slices.Collect(j.triggers.all()), &reply)
		}
		cs.updatePaused(j)
	}
	cs.endEdit()
	if len(reply.Names) == 0 {
		return reply, noSuchTrigger(c.Job, c.Trigger)
	}
	return reply, nil
}

func (cs *commands) setTriggersPaused(j *job, pattern string, pause bool, reply *model.Reply) {
	for _, label := range matchingLabels(j, pattern) {
		reply.Names = append(reply.Names, j.Key+":"+label)
		triggers := j.triggers.withLabel(label)
		if !pause {
			cs.resumeStopped(triggers, reply)
		}
		if j.pausedTriggers[label] == pause {
			continue
		}
		for _, t := range triggers {
			cs.beforePauseChange(t)
		}
		cs.jobs.setTriggerPaused(j, label, pause)
		cs.emit(pauseEvent(pause), j.Key, label)
		reply.Changed = true
	}
}

// matchingLabels returns the labels of the job's active triggers that match a label or glob, including after and watch
// triggers.
func matchingLabels(j *job, pattern string) (labels []string) {
	glob := newKeyGlob(pattern)
	// An unnamed cron trigger's label looks like a glob, and is treated as one.
	if glob.literal() {
		if j.triggers.active(pattern) != nil || j.requestTrigger(pattern) != nil {
			return []string{pattern}
		}
		return nil
	}
	for _, label := range j.triggerLabels() {
		if glob.matches(label) {
			labels = append(labels, label)
		}
	}
	return labels
}

// resumeStopped restarts each of the given triggers that a run has stopped.
func (cs *commands) resumeStopped(triggers []*trigger, reply *model.Reply) {
	for _, t := range triggers {
		if t.Stopped && !t.Removed() {
			t.Resume()
			cs.triggers.sleep(t)
			cs.emit(event.JobResumed, t.Job, t.Label())
			reply.Changed = true
		}
	}
}

func pauseEvent(paused bool) event.Kind {
	if paused {
		return event.JobPaused
	}
	return event.JobResumed
}
