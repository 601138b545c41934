package core

import (
	"cmp"
	"slices"
	"time"
)

// listed bounds each list of an Overview.
const listed = 50

// Overview is the scheduler as it stands. Its lists are the first of what its counts count.
type Overview struct {
	Name, Node        string
	Up                time.Time
	Standby, Stopping bool
	Members           []Member
	Pools             []PoolView

	Jobs, Paused, Failing, Overdue, Unfinished int
	Queued                                     int64
	// OrphanedRequests are among the Queued.
	OrphanedRequests         int64
	OrphanedTriggers         int
	Orphans                  []Orphans
	FailingJobs, OverdueJobs []JobView
	// Runs are unfinished, oldest first.
	Runs []Run
	// Next are the coming times, with those that are due and held first.
	Next []Due
}

// PoolView is a thread pool as it stands. Size is for each member.
type PoolView struct {
	Name                   string
	Size, Running, Waiting int
	Holders                []string
}

// Due is a trigger's next time.
type Due struct {
	Job string
	TriggerView
}

func (s *State) overview() *Overview {
	o := &Overview{
		Name: s.cfg.Scheduler.Name, Node: s.Node, Up: s.up, Standby: s.ledger.Standby, Stopping: s.stopping,
		Members: s.members, Unfinished: len(s.runs),
	}
	var next []*trigger
	for _, key := range s.sortedKeys() {
		j := s.jobs[key]
		o.Queued += j.Queued
		o.countOrphans(j)
		if j.def != nil {
			s.count(j, o)
			next = soonest(next, j.triggers)
		}
	}
	for _, t := range next {
		o.Next = append(o.Next, Due{t.Job, viewTrigger(t, &Query{})})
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
		o.Pools = append(o.Pools, PoolView{p.name, p.size, p.running(), p.waiting.Len(), s.jobsIn(p, listed)})
	}
	return o
}

func (s *State) count(j *job, o *Overview) {
	o.Jobs++
	if j.Paused {
		o.Paused++
	}
	if j.Failing {
		if o.Failing++; o.Failing <= listed {
			o.FailingJobs = append(o.FailingJobs, s.viewJob(j, &Query{}, false))
		}
	}
	if j.Overdue {
		if o.Overdue++; o.Overdue <= listed {
			o.OverdueJobs = append(o.OverdueJobs, s.viewJob(j, &Query{}, false))
		}
	}
}

func (o *Overview) countOrphans(j *job) {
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
