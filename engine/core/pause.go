package core

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pausePage is about how many jobs or triggers one paged command pauses or resumes.
const pausePage = 1000

const pauseEndedNote = " is resumed, because its pause has reached its end"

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
	if c.Partition != "" {
		err = cs.setPartitionPaused(c, &reply)
		return reply, err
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

// setPartitionPaused applies the command to one partition, or to its triggers.
func (cs *commands) setPartitionPaused(c *model.Command, reply *model.Reply) error {
	j, err := cs.jobs.getActive(c.Job)
	if err != nil {
		return err
	}
	note := cs.pauseNote
	p, err := cs.subjectOf(j, c)
	if err != nil {
		return err
	}
	cs.pauseNote = note // Activating the partition has ended the edit.
	if c.Trigger == "" {
		cs.setJobPaused(p, c, reply)
	} else {
		cs.setTriggersPaused(p, c, "", reply)
	}
	if len(reply.Names) == 0 {
		return model.Refuse(model.NotFound, "the partition %q of %s has no trigger %q of its own; leave out the partition", c.Partition, j.Key, c.Trigger)
	}
	return nil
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
	key := j.root().Key
	reply.Names = append(reply.Names, key)
	cs.applyToPauses(c, j, wholeJob, reply)
	if c.Verb == model.DoPause {
		return
	}
	if j.Paused {
		reply.StillPaused = append(reply.StillPaused, key)
	}
	// Restart the triggers that runs have stopped only if the command names the job exactly. Operators resume all
	// jobs with a glob after maintenance, and do not mean to restart such triggers.
	if key == c.Job {
		for _, owner := range append([]*job{j}, j.fanOut()...) {
			cs.resumeStopped(slices.Collect(owner.triggers.all()), reply)
		}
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
	glob := c.Glob
	if c.Job != j.root().Key || c.Trigger != label {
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
	paused := len(pauses) > 0
	switch {
	case paused == (len(j.pausesOf(label)) > 0):
	case label != wholeJob:
		for _, t := range j.triggersWithLabel(label) {
			e.beforePauseChange(t)
		}
		e.noteTriggerPause(j, label, paused)
	case j.partition != nil:
		defer e.notePartitionPause(j, paused)
	}
	changed := e.jobs.setPauses(j, label, pauses)
	if j.active() {
		e.updatePaused(j)
	}
	return changed
}

func (e *editor) noteTriggerPause(j *job, label string, paused bool) {
	e.addPauseNote(e.emit(pauseEvent(paused), j.Key, label), j.root().Key+":"+label)
}

// notePartitionPause is called after a partition's own pause has begun or ended.
func (e *editor) notePartitionPause(p *job, paused bool) {
	parent := p.partition.parent
	e.addPauseNote(e.emit(pauseEvent(paused), p.Key, ""), parent.Key+" ("+p.partition.name+")")
	if !paused && p.extra().Activity != nil {
		p.editExtra().Activity = new(*p.extra().Activity)
		p.editExtra().Activity.ResumedAt = cursor.EarliestSet(e.Now, e.pauseEndedAt)
	}
	// Its added triggers and its requests may be waiting for a slot.
	e.rearm(p)
	e.chooseRepresentative(parent)
}

// endExpiredTriggerPauses is like endExpiredPauses for the pauses of a paged trigger.
func (e *editor) endExpiredTriggerPauses(t *trigger) {
	for end := firstPauseEnd(t.Extra().Pauses); !end.IsZero() && !end.After(e.Now); end = firstPauseEnd(t.Extra().Pauses) {
		i := slices.IndexFunc(t.Extra().Pauses, func(p model.Pause) bool { return p.Until.Equal(end) })
		t.EditExtra().Pauses = endPause(slices.Clone(t.Extra().Pauses), i)
		t.SavePosition()
		if t.Extra().Pauses == nil && !t.Removed() {
			t.Skip(cursor.JustBefore(end), event.ReasonPaused)
			t.EndWait()
			e.triggers.resetTimer(t)
			e.emit(event.JobResumed, t.Job, t.Name()).Note = t.Job + ":" + t.Name() + pauseEndedNote
		}
	}
}

// endExpiredPauses removes the timed pauses whose end has been reached.
func (e *editor) endExpiredPauses() {
	hasEnded := func(until time.Time) bool { return !until.IsZero() && !until.After(e.Now) }
	if !hasEnded(e.jobs.nextPauseEnd()) {
		return
	}
	defer e.endEdit()
	e.pauseNote = pauseEndedNote
	for hasEnded(e.jobs.nextPauseEnd()) {
		j := e.jobs.pauseEnds.pop()
		expired := slices.DeleteFunc(slices.Clone(j.extra().Pauses), func(p model.Pause) bool { return !hasEnded(p.Until) })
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
	if c.Glob != "" && j.activeTrigger(c.Trigger) != nil {
		labels = []string{c.Trigger} // The name is exact, even if it looks like a glob.
	}
	if c.Paged && len(labels) > pausePage {
		slices.Sort(labels)
		labels = labels[:pausePage]
		reply.ContinueAfter = j.Key + ":" + labels[pausePage-1]
	}
	for _, label := range labels {
		name := j.root().Key + ":" + label
		reply.Names = append(reply.Names, name)
		if resume {
			cs.resumeStopped(j.triggersWithLabel(label), reply)
		}
		cs.applyToPauses(c, j, label, reply)
		if resume && len(j.pausesOf(label)) > 0 {
			reply.StillPaused = append(reply.StillPaused, name)
		}
	}
}

// matchingLabels returns the labels of the job's active triggers that match a label or glob, including after and watch
// triggers.
func matchingLabels(j *job, pattern string) (labels []string) {
	glob := newKeyGlob(pattern)
	if j.partition != nil {
		for t := range j.triggers.all() {
			if !t.Removed() && (t.Label() == pattern || glob.matches(t.Label())) {
				labels = append(labels, t.Label())
			}
		}
		return labels
	}
	// An unnamed cron trigger's label looks like a glob, and is treated as one.
	if glob.literal() {
		if j.activeTrigger(pattern) != nil || j.requestTrigger(pattern) != nil {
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
