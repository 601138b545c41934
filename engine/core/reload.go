package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// reload is the applying of one config, or of one change at run time.
type reload struct {
	*State
	// startup says that `at: startup` fires.
	startup bool
	// first says that the positions come straight from the store.
	first bool
	news  tally
	// renamed are the jobs that have just been given a new key.
	renamed map[*job]bool
	// pausedAfter are the jobs that have a paused trigger. It is nil until a rename needs it.
	pausedAfter []*job
}

// apply puts a config in force. It touches only the jobs that have changed.
func (s *State) apply(cfg *config.Config, booting bool) {
	r := reload{State: s, startup: booting && !s.Takeover, first: s.cfg == nil}
	s.cfg, s.next, s.audience = cfg, nil, audience{}
	for name := range cfg.Pools {
		s.pool(name)
	}
	r.renameJobs()
	for _, def := range cfg.Jobs {
		j := s.job(def.Key)
		j.seen, j.Added, j.Deleted = cfg, nil, false
		if j.def == nil || j.Digest != def.Digest || j.extended || !slices.Equal(j.def.Refusals, def.Refusals) {
			r.define(j, def)
		}
		s.join(j)
	}
	for _, j := range r.others() {
		j.seen = nil
		if !r.redefineAdded(j) {
			r.removeJob(j)
		}
	}
	s.pools = slices.DeleteFunc(s.pools, func(p *pool) bool {
		p.size = cfg.Pools[p.name]
		return p.size == 0 && p.running() == 0
	})
	r.news.flush(s)
}

// others lists the jobs that the config does not have, but for those that had left already.
func (r *reload) others() (others []*job) {
	if len(r.jobs) == len(r.cfg.Jobs) {
		return nil
	}
	for _, j := range r.jobs {
		if j.seen != r.cfg && (j.def != nil || j.Added != nil || r.first) {
			others = append(others, j)
		}
	}
	slices.SortFunc(others, func(a, b *job) int { return strings.Compare(a.Key, b.Key) })
	return others
}

func (s *State) announce(booting bool) {
	jobs := fmt.Sprintf("%d jobs", len(s.cfg.Jobs))
	if len(s.cfg.Jobs) == 1 {
		jobs = "1 job"
	}
	if !booting || !s.Takeover {
		s.emit(event.ConfigLoaded, "", "").Note = "the config is in force, with " + jobs
	}
	switch name := s.cfg.Scheduler.Name; {
	case booting && s.Epoch == 0:
		e := s.emit(event.SchedulerStarted, "", "")
		e.Node, e.Note = s.Node, name+" is running"
	case booting:
		e := s.emit(event.SchedulerLeading, "", "")
		e.Node, e.Note = s.Node, s.Node+" leads "+name
	}
}

// define gives a job its new definition.
func (r *reload) define(j *job, def *config.Job) {
	if added := j.Digest == 0 || !j.RemovedAt.IsZero(); added || j.Digest != def.Digest {
		kind := event.JobChanged
		if added {
			kind = event.JobAdded
		}
		if !r.renamed[j] {
			r.news.add(kind, j.Key, nil)
		}
		j.Digest, j.RemovedAt = def.Digest, time.Time{}
		j.InputNames, j.IsListener = def.Inputs, def.Listener != nil
		j.OnlyWatches = len(def.Watches) > 0 && len(def.Triggers)+len(def.After) == 0
		r.saveJob(j)
	}
	if labels := def.TriggersToChoose(); len(labels) < 2 && j.NeedsTrigger != nil {
		j.NeedsTrigger = nil
		r.saveJob(j)
	} else if len(labels) >= 2 && !slices.Equal(labels, j.NeedsTrigger) {
		j.NeedsTrigger = labels
		r.saveJob(j)
	}
	j.def, j.pool, j.listener = def, r.pool(def.Pool), def.Listener != nil

	matched := match(def.Triggers, j.triggers)
	var orphaned []*trigger
	for _, t := range slices.Clone(j.triggers) {
		if t.Added != nil {
			known := t.buildError != ""
			if !r.keepAdded(t) && t.orphaned() && !known {
				orphaned = append(orphaned, t)
			}
		} else if !slices.Contains(matched, t) {
			r.removeTrigger(t)
		}
	}
	r.reportOrphanedTriggers(j, orphaned)
	for i, t := range matched {
		if t == nil {
			t = r.introduce(j, def.Triggers[i])
		} else {
			r.keepTrigger(t, def.Triggers[i])
		}
		r.sleep(t)
	}
	if r.setPaused(j) {
		r.news.add(pauseEvent(j.Paused), j.Key, nil)
	}
	for _, run := range j.runs {
		if run.pool == nil && run.record.Session != 0 {
			run.occupy(j.pool) // It was begun under another leader.
		}
	}
	r.setExpectation(j)
	r.matchTriggerHealth(j)
	r.rearm(j)
}

// introduce starts a schedule from now.
func (r *reload) introduce(j *job, def *config.Trigger) *trigger {
	t := r.newPosition(j, def)
	r.announceTrigger(t)
	return t
}

func (r *reload) newPosition(j *job, def *config.Trigger) *trigger {
	r.ledger.LastTrigger++
	t := newTrigger(model.Position{ID: r.ledger.LastTrigger, Job: j.Key, Schedule: def.Schedule.Key()}, j)
	t.adopt(def)
	loaded := r.now
	if !t.oneShot() {
		// An edit must not repeat what the job ran before the clock was set back.
		loaded = later(loaded, j.lastRun().Add(time.Millisecond))
	}
	t.begin(loaded)
	if t.spec.Startup() && !r.startup {
		t.advance(loaded, time.Time{})
	}
	r.save(t)
	return t
}

func (r *reload) announceTrigger(t *trigger) {
	r.news.add(event.TriggerAdded, t.Job, t)
	if t.Next.IsZero() && !t.spec.Startup() {
		r.news.add(event.TriggerFinished, t.Job, t)
	}
}

// keepTrigger carries a position over to the trigger's new definition.
func (r *reload) keepTrigger(t *trigger, def *config.Trigger) {
	was := t.Position
	r.closePast(t)
	if old := t.label(); def.Label() != old && slices.Contains(t.job.PausedTriggers, old) {
		r.markPaused(t.job, old, false)
		r.markPaused(t.job, def.Label(), true)
	}
	t.adopt(def)
	r.rebind(t)
	r.noteExcluded(t, &was)
	if t.removed() {
		r.restore(t)
	}
	if r.startup && t.spec.Startup() {
		r.pass(t, t.Next, model.Missed, event.ReasonDown)
		t.begin(r.now)
		t.down = false
	}
	if !t.Next.Equal(was.Next) || t.Name != was.Name || t.ScheduleText != was.ScheduleText || t.Calendar != was.Calendar || t.Exclusion != was.Exclusion {
		r.save(t)
	}
}

// noteExcluded puts on record a time that was due and waiting when an edit of its calendar dropped it.
func (r *reload) noteExcluded(t *trigger, was *model.Position) {
	at := was.Next
	dropping := t.Calendar != "" && t.Exclusion.Move == 0 && was.Exclusion.Move == 0
	if dropping && !at.IsZero() && at.Before(r.now) && (t.Next.IsZero() || t.Next.After(at)) {
		r.addGap(t, model.Gap{
			Run: r.newRunID(), From: t.After, First: at, Last: at, Until: at, Count: 1,
			Status: model.Skipped, Reason: event.ReasonRemoved, Message: "an edit excluded it by the calendar " + t.Calendar,
		})
		r.tellGap(t, t.lastGap(), at, 1)
		r.advance(t, at, t.Next)
	}
	if !r.due(t) {
		t.LateSince, t.held = time.Time{}, ""
	}
}

func (t *trigger) adopt(def *config.Trigger) {
	t.def, t.spec = def, def.Schedule
	t.Name, t.Calendar, t.Exclusion = def.Name, def.Calendar, def.Schedule.Exclusion()
	t.ScheduleText = ""
	if t.Name == "" {
		t.ScheduleText = def.Label()
	}
}

// closePast moves the position over the times that its calendar has dropped so
// far, which a new calendar must not bring back as late ones.
func (r *reload) closePast(t *trigger) {
	if t.Calendar == "" || t.Exclusion.Move != 0 {
		return
	}
	until := r.now
	if !t.Next.IsZero() {
		until = earlier(until, t.Next)
	}
	t.After = later(t.After, justBefore(until))
}

func (r *reload) rebind(t *trigger) {
	t.bind()
	if !r.first || t.removed() {
		return
	}
	// In a cluster, a job that is running was holding its times up before the lead changed.
	if j := t.job; r.Takeover && j.def != nil && len(j.runs) > 0 && j.def.Overlap != config.OverlapAllow {
		t.held = event.ReasonOverlap
	} else {
		t.down = t.Next.Before(r.up)
	}
}
