package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// audience is who follows what, in the config's order.
type audience struct {
	listeners map[event.Kind][]*job
	vetoes    []*job
	// followers are the jobs that come after each job.
	followers map[string][]*job
}

func (a *audience) join(j *job) {
	for _, after := range j.def.After {
		if a.followers == nil {
			a.followers = make(map[string][]*job)
		}
		if others := a.followers[after.Job]; len(others) == 0 || others[len(others)-1] != j {
			a.followers[after.Job] = append(others, j)
		}
	}
	l := j.def.Listener
	if l == nil {
		return
	}
	if l.Veto {
		a.vetoes = append(a.vetoes, j)
	}
	for _, kind := range l.Events {
		if a.listeners == nil {
			a.listeners = make(map[event.Kind][]*job)
		}
		a.listeners[event.Kind(kind)] = append(a.listeners[event.Kind(kind)], j)
	}
}

// hear gives the listeners the events that they have not had, and reports whether any was queued.
func (s *State) hear() (queued bool) {
	for ; s.heard < len(s.out.Events) && s.listeners != nil; s.heard++ {
		queued = s.tell(&s.out.Events[s.heard]) || queued
	}
	return queued
}

// tell queues a run of each listener that hears e, in the commit that holds e's cause.
func (s *State) tell(e *event.Event) (queued bool) {
	listeners := s.listeners[e.Kind]
	if len(listeners) == 0 {
		return false
	}
	if j := s.jobs[e.Job]; j != nil && j.listener {
		return false
	}
	heard := new(*e)
	for _, j := range listeners {
		switch l := j.def.Listener; {
		case !l.Matches(heard.Job, heard.Trigger):
		case j.Queued >= int64(l.Backlog):
			s.drop(j, heard)
		default:
			j.Dropped = model.Gap{}
			at := model.FromMillis(heard.Time.UnixMilli())
			s.push(j, s.request(j, string(heard.Kind), at, &model.Detail{Event: heard, Priority: j.def.Priority}))
			queued = true
		}
	}
	return queued
}

// drop puts on record an event that a listener's backlog has no room for.
func (s *State) drop(j *job, e *event.Event) {
	gap, at := &j.Dropped, model.FromMillis(e.Time.UnixMilli())
	if gap.Count == 0 {
		*gap = model.Gap{Run: s.newRunID(), First: at, Status: model.Missed, Reason: event.ReasonBacklog}
		lost := s.emit(event.FireMissed, j.Key, "")
		lost.Run, lost.ScheduledAt, lost.Reason, lost.Count = gap.Run, at, gap.Reason, 1
	}
	gap.Last, gap.Count = later(at, gap.First), gap.Count+1
	s.saveGap(j, nil, gap)
	s.saveJob(j)
}

// follow queues the jobs that come after a run, with its scheduled time and
// those of its inputs that they declare too.
func (s *State) follow(r *run) {
	ended := &r.record
	for _, j := range s.followers[ended.Job] {
		for _, after := range j.def.After {
			if after.Job != ended.Job || !slices.Contains(after.Statuses, string(ended.Status)) {
				continue
			}
			record := s.request(j, after.Label, ended.ScheduledAt, &model.Detail{
				Inputs: sharedInputs(r.detail.Inputs, j.def.Inputs), Omitted: r.detail.Omitted.InheritedBy(j.def.Inputs),
				Data: after.Own, Priority: after.Priority, Backfill: r.detail.Backfill,
			})
			switch {
			case slices.Contains(j.PausedTriggers, after.Label):
				record.End(model.Skipped, event.ReasonPaused, s.now)
			case r.maybeHandled:
				record.End(model.Skipped, event.ReasonRestored, s.now)
			default:
				s.push(j, record)
				continue
			}
			s.write(&record)
			s.emitRun(event.FireSkipped, &record).Count = 1
		}
	}
}

func sharedInputs(given map[string]string, declared []string) (shared map[string]string) {
	for _, name := range declared {
		if value, ok := given[name]; ok {
			if shared == nil {
				shared = make(map[string]string, len(declared))
			}
			shared[name] = value
		}
	}
	return shared
}

// causeOf returns the job's after or watch trigger with that label, if it has one.
func causeOf(def *config.Job, label string) *config.RequestTrigger {
	for _, cause := range def.RequestTriggers() {
		if cause.Label == label {
			return cause
		}
	}
	return nil
}
