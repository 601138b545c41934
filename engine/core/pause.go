package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pauser pauses and resumes jobs and triggers at an operator's request.
type pauser struct {
	*editor
}

// apply carries out DoPause and DoResume.
func (p *pauser) apply(c *model.Command) (reply model.Reply, err error) {
	pause := c.Verb == model.DoPause
	jobs := p.jobs.matching(c.Job)
	if len(jobs) == 0 {
		return reply, p.jobs.notFound(c.Job)
	}
	allPausedInFile := !slices.ContainsFunc(jobs, func(j *job) bool { return !j.def.Paused })
	if !pause && c.Trigger == "" && allPausedInFile {
		return reply, model.Refuse(model.Conflict, "%s is paused in the file; remove its `paused: true`", c.Job)
	}
	for _, j := range jobs {
		if c.Trigger != "" {
			p.setTriggersPaused(j, c.Trigger, pause, &reply)
			continue
		}
		reply.Names = append(reply.Names, j.Key)
		if j.PausedByHand != pause {
			j.PausedByHand = pause
			reply.Changed = true
			p.saveJob(j)
		}
		// A glob is how everything is resumed after maintenance. That should not restart triggers that runs have stopped.
		if !pause && j.Key == c.Job {
			p.resumeStopped(slices.Collect(j.triggers.all()), &reply)
		}
		p.updatePaused(j)
	}
	p.endEdit()
	if len(reply.Names) == 0 {
		return reply, noSuchTrigger(c.Job, c.Trigger)
	}
	return reply, nil
}

func (p *pauser) setTriggersPaused(j *job, pattern string, pause bool, reply *model.Reply) {
	for _, label := range matchingLabels(j, pattern) {
		reply.Names = append(reply.Names, j.Key+":"+label)
		triggers := j.triggers.withLabel(label)
		if !pause {
			p.resumeStopped(triggers, reply)
		}
		if j.pausedTriggers[label] == pause {
			continue
		}
		for _, t := range triggers {
			p.beforePauseChange(t)
		}
		p.jobs.setTriggerPaused(j, label, pause)
		p.emit(pauseEvent(pause), j.Key, label)
		reply.Changed = true
	}
}

// matchingLabels lists the job's active triggers of every kind that a label or glob names.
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

// resumeStopped restarts those of the triggers that a run has stopped.
func (p *pauser) resumeStopped(triggers []*trigger, reply *model.Reply) {
	for _, t := range triggers {
		if t.Stopped && !t.Removed() {
			t.Resume()
			p.triggers.sleep(t)
			p.emit(event.JobResumed, t.Job, t.Label())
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
