package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// listed bounds each list of an Overview.
const listed = 50

func (s *State) overview() *model.Overview {
	o := &model.Overview{
		Name: s.cfg.Scheduler.Name, Node: s.Node, StartedAt: s.up, Standby: s.ledger.Standby, Stopping: s.stopping,
		Members: s.members, Unfinished: len(s.runs),
	}
	var next []*trigger
	for _, key := range s.sortedKeys() {
		j := s.jobs[key]
		o.Queued += j.Queued
		countOrphans(o, j)
		if j.def != nil {
			s.count(j, o)
			next = soonest(next, j.triggers)
		}
	}
	for _, t := range next {
		o.Next = append(o.Next, model.UpcomingTrigger{Job: t.Job, TriggerView: viewTrigger(t, &model.Query{})})
	}
	var runs []*run
	for _, r := range s.runs {
		runs = append(runs, r)
	}
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(a.record.ID, b.record.ID) })
	for _, r := range runs[:min(len(runs), listed)] {
		o.Runs = append(o.Runs, r.record)
	}
	for _, p := range s.pools {
		o.Pools = append(o.Pools, model.PoolView{
			Name: p.name, Size: p.size, Running: p.running(), Waiting: p.waiting.Len(), Holders: s.jobsIn(p, listed),
		})
	}
	return o
}

func (s *State) count(j *job, o *model.Overview) {
	o.Jobs++
	if j.Paused {
		o.Paused++
	}
	if j.Failing {
		o.Failing++
		if o.Failing <= listed {
			o.FailingJobs = append(o.FailingJobs, s.viewJob(j, &model.Query{}, false))
		}
	}
	if j.Overdue {
		o.Overdue++
		if o.Overdue <= listed {
			o.OverdueJobs = append(o.OverdueJobs, s.viewJob(j, &model.Query{}, false))
		}
	}
}

func countOrphans(o *model.Overview, j *job) {
	orphans, has := j.orphans()
	if !has {
		return
	}
	o.OrphanedRequests += orphans.Requests
	o.OrphanedTriggers += orphans.Triggers
	if len(o.Orphans) < listed {
		o.Orphans = append(o.Orphans, orphans)
	}
}

// soonest adds triggers to a list of those whose times come first.
func soonest(list, triggers []*trigger) []*trigger {
	for _, t := range triggers {
		if t.Next.IsZero() || t.removed() || t.paused() || len(list) == listed && !t.Next.Before(list[listed-1].Next) {
			continue
		}
		i, _ := slices.BinarySearchFunc(list, t.Next, func(other *trigger, at time.Time) int {
			return cmp.Or(other.Next.Compare(at), -1)
		})
		list = slices.Insert(list, i, t)
		list = list[:min(len(list), listed)]
	}
	return list
}
