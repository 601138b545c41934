package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// reload is the applying of one config.
type reload struct {
	*State
	booting bool
	// first says that the positions come straight from the store.
	first bool
	news  tally
}

// apply puts a config in force. It touches only the jobs that have changed.
func (s *State) apply(cfg *config.Config, booting bool) {
	r := reload{State: s, booting: booting, first: s.cfg == nil}
	s.cfg, s.next = cfg, nil
	for name := range cfg.Pools {
		s.pool(name)
	}
	for _, def := range cfg.Jobs {
		j := s.job(def.Key)
		j.seen = cfg
		if j.def == nil || j.Digest != def.Digest {
			r.define(j, def)
		}
	}
	var gone []*job
	for _, j := range s.jobs {
		if j.seen != cfg && (j.def != nil || r.first) {
			gone = append(gone, j)
		}
	}
	slices.SortFunc(gone, func(a, b *job) int { return strings.Compare(a.Key, b.Key) })
	for _, j := range gone {
		r.removeJob(j)
	}
	s.pools = slices.DeleteFunc(s.pools, func(p *pool) bool {
		p.size = cfg.Pools[p.name]
		return p.size == 0 && p.running == 0
	})
	r.news.flush(s)
}

func (s *State) announce(booting bool) {
	jobs := fmt.Sprintf("%d jobs", len(s.cfg.Jobs))
	if len(s.cfg.Jobs) == 1 {
		jobs = "1 job"
	}
	s.emit(event.ConfigLoaded, "", "").Note = "the config is in force, with " + jobs
	if booting {
		e := s.emit(event.SchedulerStarted, "", "")
		e.Node, e.Note = s.Node, s.cfg.Scheduler.Name+" is running"
	}
}

// define gives a job its new definition.
func (r *reload) define(j *job, def *config.Job) {
	if added := j.Digest == 0 || !j.RemovedAt.IsZero(); added || j.Digest != def.Digest {
		kind := event.JobChanged
		if added {
			kind = event.JobAdded
		}
		r.news.add(kind, j.Key, nil)
		j.Digest, j.RemovedAt = def.Digest, time.Time{}
		r.saveJob(j)
	}
	j.def, j.pool = def, r.pool(def.Pool)

	matched := match(def.Triggers, j.triggers)
	for _, t := range slices.Clone(j.triggers) {
		if !slices.Contains(matched, t) {
			r.removeTrigger(t)
		}
	}
	for i, t := range matched {
		if t == nil {
			t = r.addTrigger(j, def.Triggers[i])
		} else {
			r.keepTrigger(t, def.Triggers[i])
		}
		r.sleep(t)
	}
}

// addTrigger starts a schedule from now.
func (r *reload) addTrigger(j *job, def *config.Trigger) *trigger {
	r.ledger.LastTrigger++
	t := newTrigger(Position{ID: r.ledger.LastTrigger, Job: j.Key, Schedule: def.Schedule.Key()}, j)
	t.adopt(def)
	loaded := r.now
	if !t.oneShot() {
		// An edit must not repeat what the job ran before the clock was set back.
		loaded = later(loaded, j.lastRun().Add(time.Millisecond))
	}
	t.begin(loaded)
	r.news.add(event.TriggerAdded, j.Key, t)
	switch {
	case t.spec.Startup() && !r.booting:
		t.advance(loaded, time.Time{})
	case t.Next.IsZero():
		r.news.add(event.TriggerFinished, j.Key, t)
	}
	r.save(t)
	return t
}

// keepTrigger carries a position over to the trigger's new definition.
func (r *reload) keepTrigger(t *trigger, def *config.Trigger) {
	was := t.Position
	r.closePast(t)
	t.adopt(def)
	r.rebind(t)
	if t.removed() {
		r.restore(t)
	}
	if r.booting && t.spec.Startup() {
		r.pass(t, t.Next, Missed, event.ReasonDown)
		t.begin(r.now)
		t.down = false
	}
	if !t.Next.Equal(was.Next) || t.Name != was.Name || t.Calendar != was.Calendar || t.Exclusion != was.Exclusion {
		r.save(t)
	}
}

func (t *trigger) adopt(def *config.Trigger) {
	t.def, t.spec = def, def.Schedule
	t.Name, t.Calendar, t.Exclusion = def.Name, def.Calendar, def.Schedule.Exclusion()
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
	if r.first {
		t.down = !t.removed() && t.Next.Before(r.up)
	}
}

// match finds each definition's position, or nil. A position lasts as long as
// its schedule, so it must have the same one; of those, the name decides, and
// then one that no other definition names will do.
func match(defs []*config.Trigger, have []*trigger) []*trigger {
	matched := make([]*trigger, len(defs))
	if len(have) == 0 {
		return matched
	}
	free := make(map[string][]*trigger, len(have))
	for _, t := range have {
		free[t.Schedule] = append(free[t.Schedule], t)
	}
	pair := func(fits func(*config.Trigger, *trigger) bool) {
		for i, def := range defs {
			key := def.Schedule.Key()
			k := slices.IndexFunc(free[key], func(t *trigger) bool { return matched[i] == nil && fits(def, t) })
			if k >= 0 {
				matched[i] = free[key][k]
				free[key] = slices.Delete(free[key], k, k+1)
			}
		}
	}
	unclaimed := func(t *trigger) bool {
		return t.Name == "" || !slices.ContainsFunc(defs, func(d *config.Trigger) bool { return d.Name == t.Name })
	}
	pair(func(d *config.Trigger, t *trigger) bool {
		return d.Name == t.Name && (d.Name != "" || d.Calendar == t.Calendar && !t.removed())
	})
	pair(func(_ *config.Trigger, t *trigger) bool { return !t.removed() && unclaimed(t) })
	pair(func(d *config.Trigger, t *trigger) bool { return d.Name == t.Name && d.Calendar == t.Calendar })
	pair(func(_ *config.Trigger, t *trigger) bool { return unclaimed(t) })
	return matched
}
