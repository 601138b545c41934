package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pausePage is about how many jobs or triggers one paged command pauses or resumes.
const pausePage = 1000

// pauseOrResume carries out DoPause and DoResume.
func (cs *commands) pauseOrResume(c *model.Command) (reply model.Reply, err error) {
	pause := c.Verb == model.DoPause
	if !pause && c.After == "" {
		if err := cs.checkPauseTargets(c); err != nil {
			return reply, err
		}
	}
	defer cs.endEdit()
	afterJob, afterLabel, withinJob := strings.Cut(c.After, ":")
	if j := cs.jobs.byKey[afterJob]; withinJob && j != nil && j.active() {
		cs.setTriggersPaused(j, c, afterLabel, &reply)
	}
	for j := range cs.jobs.matching(c.Job, afterJob) {
		if c.Paged && len(reply.Names) >= pausePage {
			reply.ContinueAfter = cmp.Or(reply.ContinueAfter, afterJob)
			break
		}
		afterJob = j.Key
		if c.Trigger == "" {
			cs.setJobPaused(j, pause, j.Key == c.Job, &reply)
		} else {
			cs.setTriggersPaused(j, c, "", &reply)
		}
	}
	if len(reply.Names) == 0 && c.After == "" {
		return reply, cmp.Or(cs.checkPauseTargets(c), noSuchTrigger(c.Job, c.Trigger))
	}
	return reply, nil
}

// checkPauseTargets refuses a command that matches no job, or that resumes only jobs that the file has paused.
func (cs *commands) checkPauseTargets(c *model.Command) error {
	err := cs.jobs.notFound(c.Job)
	for j := range cs.jobs.matching(c.Job, "") {
		if c.Verb == model.DoPause || c.Trigger != "" || !j.def.Paused {
			return nil
		}
		err = model.Refuse(model.Conflict, "%s is paused in the file; remove its `paused: true`", c.Job)
	}
	return err
}

func (cs *commands) setJobPaused(j *job, pause, namedExactly bool, reply *model.Reply) {
	reply.Names = append(reply.Names, j.Key)
	if j.PausedByHand != pause {
		j.PausedByHand = pause
		reply.Changed = true
		cs.saveJob(j)
	}
	// Restart the triggers that runs have stopped only if the command names the job exactly. Operators resume all
	// jobs with a glob after maintenance, and do not mean to restart such triggers.
	if !pause && namedExactly {
		cs.resumeStopped(slices.Collect(j.triggers.all()), reply)
	}
	cs.updatePaused(j)
}

// setTriggersPaused applies the command to a job's triggers. If there are more than a page of them,
// a paged command takes the first page of labels that sort after afterLabel.
func (cs *commands) setTriggersPaused(j *job, c *model.Command, afterLabel string, reply *model.Reply) {
	pause := c.Verb == model.DoPause
	labels := slices.DeleteFunc(matchingLabels(j, c.Trigger), func(label string) bool { return label <= afterLabel })
	if c.Paged && len(labels) > pausePage {
		slices.Sort(labels)
		labels = labels[:pausePage]
		reply.ContinueAfter = j.Key + ":" + labels[pausePage-1]
	}
	for _, label := range labels {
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
