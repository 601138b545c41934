package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func (t *trigger) paused() bool {
	return t.job.Paused || len(t.job.PausedTriggers) > 0 && slices.Contains(t.job.PausedTriggers, t.label())
}

// skipsPaused records a paused trigger's overdue times, and reports whether it is paused.
func (s *State) skipsPaused(t *trigger) bool {
	if !t.paused() {
		return false
	}
	s.skip(t, event.ReasonPaused)
	if !t.Next.IsZero() {
		s.wakeAt(&t.waiter, later(t.startOf(t.Next), s.now.Add(holdReview)))
	}
	return true
}

// setPaused brings the job into line with its config and its operator.
func (s *State) setPaused(j *job) (changed bool) {
	paused := j.def.Paused || j.PausedByHand
	if paused == j.Paused {
		return false
	}
	for _, t := range j.triggers {
		s.closePause(t)
	}
	j.Paused = paused
	s.saveJob(j)
	s.rearm(j)
	return true
}

// closePause ends the present stretch of a trigger that is being paused or
// resumed, so that every time is judged by the state that it fell in.
func (s *State) closePause(t *trigger) {
	if t.removed() {
		return
	}
	if t.paused() {
		s.pass(t, justBefore(s.now), model.Skipped, event.ReasonPaused)
		t.LateSince, t.held = time.Time{}, ""
	} else if s.due(t) {
		s.missOvertaken(t)
	}
	s.sleep(t)
}

func pauseEvent(paused bool) event.Kind {
	if paused {
		return event.JobPaused
	}
	return event.JobResumed
}

func (s *State) pauseMatching(c *model.Command) (reply model.Reply, err error) {
	pause := c.Verb == model.DoPause
	jobs := s.matching(c.Job)
	if len(jobs) == 0 {
		_, err = s.liveJob(c.Job)
		return reply, err
	}
	if !pause && c.Trigger == "" && !slices.ContainsFunc(jobs, func(j *job) bool { return !j.def.Paused }) {
		return reply, model.Refuse(model.Conflict, "%s is paused in the file; take out its `paused: true`", c.Job)
	}
	var news tally
	for _, j := range jobs {
		if c.Trigger != "" {
			s.pauseTriggers(j, c.Trigger, pause, &reply)
			continue
		}
		reply.Names = append(reply.Names, j.Key)
		if j.PausedByHand != pause {
			j.PausedByHand, reply.Changed = pause, true
			s.saveJob(j)
		}
		// A glob is how everything is resumed after maintenance, which should not undo what a job decided.
		if !pause && j.Key == c.Job {
			s.restartStopped(j, "*", &reply)
		}
		if s.setPaused(j) {
			news.add(pauseEvent(pause), j.Key, nil)
		}
	}
	news.flush(s)
	if len(reply.Names) == 0 {
		return reply, model.Refuse(model.NotFound, "%s has no trigger %q", c.Job, c.Trigger)
	}
	return reply, nil
}

func (s *State) pauseTriggers(j *job, glob string, pause bool, reply *model.Reply) {
	if !pause {
		s.restartStopped(j, glob, reply)
	}
	for _, label := range j.labels() {
		if !config.MatchGlob(glob, label) {
			continue
		}
		reply.Names = append(reply.Names, j.Key+":"+label)
		if slices.Contains(j.PausedTriggers, label) == pause {
			continue
		}
		for _, t := range j.triggers {
			if t.label() == label {
				s.closePause(t)
			}
		}
		s.markPaused(j, label, pause)
		s.emit(pauseEvent(pause), j.Key, label)
		reply.Changed = true
	}
}

// restartStopped starts again the file's triggers that a run has stopped. The times since then are skipped.
func (s *State) restartStopped(j *job, glob string, reply *model.Reply) {
	for _, t := range j.triggers {
		if !t.Stopped || t.removed() || !config.MatchGlob(glob, t.label()) {
			continue
		}
		t.Stopped = false
		t.Next = t.timeAfter(t.After)
		s.pass(t, s.now, model.Skipped, event.ReasonRemoved)
		s.save(t)
		s.sleep(t)
		s.emit(event.JobResumed, j.Key, t.label())
		reply.Changed = true
	}
}

func (s *State) markPaused(j *job, label string, paused bool) {
	j.PausedTriggers = slices.DeleteFunc(slices.Clone(j.PausedTriggers), func(other string) bool { return other == label })
	if paused {
		j.PausedTriggers = append(j.PausedTriggers, label)
	}
	s.saveJob(j)
}

// labels lists the job's triggers of every kind.
func (j *job) labels() (labels []string) {
	for _, t := range j.triggers {
		if !t.removed() {
			labels = append(labels, t.label())
		}
	}
	for _, cause := range j.def.RequestTriggers() {
		labels = append(labels, cause.Label)
	}
	return labels
}

// standBy enters or leaves standby, and reports whether that is a change.
func (s *State) standBy(on bool, why string) bool {
	if s.ledger.Standby == on {
		return false
	}
	s.ledger.Standby = on
	if on {
		s.emit(event.SchedulerStandby, "", "").Note = why
	} else {
		s.emit(event.SchedulerResumed, "", "").Note = why
	}
	// What is waiting now waits for another reason.
	for _, key := range s.sortedKeys() {
		for _, t := range s.jobs[key].triggers {
			if t.waiter.line.queue != nil {
				s.sleep(t)
			}
		}
	}
	return true
}
