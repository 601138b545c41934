package core

import (
	"cmp"
	"slices"
	"strings"
	"time"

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
	if pause {
		reply.Until = cs.endOf(c)
		cs.pauseNote = describePause(reply.Until, c.Reason)
	}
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
			cs.setJobPaused(j, c, &reply)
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

func (cs *commands) setJobPaused(j *job, c *model.Command, reply *model.Reply) {
	reply.Names = append(reply.Names, j.Key)
	cs.applyToPauses(c, j, wholeJob, reply)
	if c.Verb == model.DoPause {
		return
	}
	if j.Paused {
		reply.StillPaused = append(reply.StillPaused, j.Key)
	}
	// Restart the triggers that runs have stopped only if the command names the job exactly. Operators resume all
	// jobs with a glob after maintenance, and do not mean to restart such triggers.
	if j.Key == c.Job {
		cs.resumeStopped(slices.Collect(j.triggers.all()), reply)
	}
}

// applyToPauses applies the command to the pauses of a job or trigger. A further pause with no end and no reason is
// stored, but is not reported as a change if there is already a pause with no end.
func (cs *commands) applyToPauses(c *model.Command, j *job, label string, reply *model.Reply) {
	isPlainPause := c.Verb == model.DoPause && c.For == 0 && c.Reason == ""
	alreadyPaused := isPlainPause && slices.ContainsFunc(j.pausesOf(label), func(p model.Pause) bool { return !p.Ended && p.Until.IsZero() })
	if cs.replacePauses(j, label, cs.pausesAfter(c, j, label)) && !alreadyPaused {
		reply.Changed = true
	}
}

// pausesAfter returns the pauses that the job or trigger has once the command is applied.
func (cs *commands) pausesAfter(c *model.Command, j *job, label string) []model.Pause {
	glob := ""
	if c.Job != j.Key || c.Trigger != label {
		glob = strings.TrimSuffix(c.Job+":"+c.Trigger, ":")
	}
	pauses := j.pausesOf(label)
	i := slices.IndexFunc(pauses, func(p model.Pause) bool { return p.Glob == glob })
	if c.Verb == model.DoResume {
		if glob == "" || i < 0 {
			return nil
		}
		return endPause(pauses, i)
	}
	added := model.Pause{Trigger: label, Glob: glob, Until: cs.endOf(c), Length: c.For, Reason: c.Reason}
	if i < 0 {
		return append(pauses, added)
	}
	added.Reason = cmp.Or(c.Reason, pauses[i].Reason)
	pauses[i] = added
	return pauses
}

// endPause marks pauses[i] as ended. It returns nil if all the pauses have then ended.
func endPause(pauses []model.Pause, i int) []model.Pause {
	pauses[i] = model.Pause{Trigger: pauses[i].Trigger, Glob: pauses[i].Glob, Ended: true}
	if !slices.ContainsFunc(pauses, func(p model.Pause) bool { return !p.Ended }) {
		return nil
	}
	return pauses
}

// endOf returns when the pause or standby that a command asks for ends, or zero if it has no end.
func (s *step) endOf(c *model.Command) time.Time {
	if c.For == 0 {
		return time.Time{}
	}
	return roundUpToMillis(s.Now.Add(c.For))
}

// replacePauses gives a job or trigger new pauses, and pauses or resumes it if necessary. It reports whether the pauses
// have changed.
func (e *editor) replacePauses(j *job, label string, pauses []model.Pause) bool {
	if paused := len(pauses) > 0; label != wholeJob && paused != j.pausedTriggers[label] {
		for _, t := range j.triggers.withLabel(label) {
			e.beforePauseChange(t)
		}
		e.addPauseNote(e.emit(pauseEvent(paused), j.Key, label), j.Key+":"+label)
	}
	changed := e.jobs.setPauses(j, label, pauses)
	if j.active() {
		e.updatePaused(j)
	}
	return changed
}

// endExpiredPauses removes the timed pauses whose end has been reached.
func (e *editor) endExpiredPauses() {
	hasEnded := func(until time.Time) bool { return !until.IsZero() && !until.After(e.Now) }
	if !hasEnded(e.jobs.nextPauseEnd()) {
		return
	}
	defer e.endEdit()
	e.pauseNote = " is resumed, because its pause has reached its end"
	for hasEnded(e.jobs.nextPauseEnd()) {
		j := e.jobs.pauseEnds.pop()
		expired := slices.DeleteFunc(slices.Clone(j.Pauses), func(p model.Pause) bool { return !hasEnded(p.Until) })
		slices.SortStableFunc(expired, func(a, b model.Pause) int { return a.Until.Compare(b.Until) })
		for _, pause := range expired {
			pauses := j.pausesOf(pause.Trigger)
			// A reload in this step may have moved the pause to another label. The next step then ends it.
			if i := slices.Index(pauses, pause); i >= 0 {
				e.pauseEndedAt = pause.Until
				e.replacePauses(j, pause.Trigger, endPause(pauses, i))
			}
		}
	}
}

// describePause returns the edit's pauseNote for a new pause.
func describePause(until time.Time, reason string) string {
	if until.IsZero() && reason == "" {
		return ""
	}
	return " is paused" + describeEndAndReason(until, reason)
}

func describeEndAndReason(until time.Time, reason string) (text string) {
	if !until.IsZero() {
		text = " until " + event.FormatTime(until)
	}
	if reason != "" {
		text += " (reason: " + reason + ")"
	}
	return text
}

// addPauseNote completes a job.paused or job.resumed event, which may be nil.
func (e *editor) addPauseNote(change *event.Event, name string) {
	if change != nil && e.pauseNote != "" {
		change.Note = name + e.pauseNote
	}
}

// setTriggersPaused applies the command to a job's triggers. If there are more than a page of them,
// a paged command takes the first page of labels that sort after afterLabel.
func (cs *commands) setTriggersPaused(j *job, c *model.Command, afterLabel string, reply *model.Reply) {
	resume := c.Verb == model.DoResume
	labels := slices.DeleteFunc(matchingLabels(j, c.Trigger), func(label string) bool { return label <= afterLabel })
	if c.Paged && len(labels) > pausePage {
		slices.Sort(labels)
		labels = labels[:pausePage]
		reply.ContinueAfter = j.Key + ":" + labels[pausePage-1]
	}
	for _, label := range labels {
		reply.Names = append(reply.Names, j.Key+":"+label)
		if resume {
			cs.resumeStopped(j.triggers.withLabel(label), reply)
		}
		cs.applyToPauses(c, j, label, reply)
		if resume && j.pausedTriggers[label] {
			reply.StillPaused = append(reply.StillPaused, j.Key+":"+label)
		}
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
			cs.triggers.resetTimer(t)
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
