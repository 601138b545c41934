package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Query asks how things stand. It and its Answer survive JSON.
type Query struct {
	// Overview asks for the scheduler as a whole, in place of jobs.
	Overview bool
	// Check asks only whether a run could commit that command.
	Check *Command

	// Job is a key or a glob; empty is all. With a key, a removed job is found
	// too, and the answer has its data, its state and its removed triggers.
	Job string
	// After and Limit page through the jobs by key. A Limit of 0 is none.
	After string
	Limit int
	// Times asks for up to that many of each trigger's times in [From, Until).
	Times       int
	From, Until time.Time
}

// Answer is the reply to a Query. It shares nothing that can change.
type Answer struct {
	Refusal  *Refusal
	Now      time.Time
	Overview *Overview
	Jobs     []JobView
	// More says that there are jobs after these.
	More bool
}

// Answer reads the state, between steps.
func (s *State) Answer(q Query) Answer {
	a := Answer{Now: s.now}
	switch exact := s.jobs[q.Job]; {
	case s.cfg == nil:
		a.Refusal = &Refusal{Conflict, "the scheduler has no config in force yet"}
	case q.Overview:
		a.Overview = s.overview()
	case q.Check != nil:
		a.Refusal = refusalOf(s.checkFromRun(q.Check))
	case exact != nil:
		a.Jobs = []JobView{s.viewJob(exact, &q, true)}
	case q.Job != "" && !isGlob(q.Job):
		_, err := s.liveJob(q.Job)
		a.Refusal = refusalOf(err)
	default:
		s.list(&q, &a)
	}
	return a
}

func (s *State) list(q *Query, a *Answer) {
	keys := s.sortedKeys()
	first, found := slices.BinarySearch(keys, q.After)
	if found {
		first++
	}
	for _, key := range keys[first:] {
		j := s.jobs[key]
		if j.def == nil || q.Job != "" && !config.Fits(q.Job, key) {
			continue
		}
		if a.More = q.Limit > 0 && len(a.Jobs) == q.Limit; a.More {
			return
		}
		a.Jobs = append(a.Jobs, s.viewJob(j, q, false))
	}
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?[") }

func (s *State) sortedKeys() []string {
	if s.keys == nil {
		s.keys = slices.Sorted(maps.Keys(s.jobs))
	}
	return s.keys
}

// matching returns the jobs in force that a key or glob names. A glob leaves out
// the listeners, so that pausing everything does not silence the alerts.
func (s *State) matching(glob string) (jobs []*job) {
	if j := s.jobs[glob]; j != nil && j.def != nil {
		return []*job{j}
	}
	for _, key := range s.sortedKeys() {
		if j := s.jobs[key]; j.def != nil && !j.listener && config.Fits(glob, key) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// timesIn lists up to limit of a schedule's times in the query's range.
func timesIn(times *schedule.Schedule, q *Query) (list []time.Time) {
	for at, ok := times.Next(justBefore(q.From)); ok && at.Before(q.Until) && len(list) < q.Times; at, ok = times.Next(at) {
		list = append(list, at)
	}
	return list
}

// Busy reports whether a listener's run could start, or is with a node. A shutdown waits for those.
func (s *State) Busy() bool {
	for _, p := range s.pools {
		if p.name == config.ListenerPool {
			return p.waiting.Len()+p.running() > 0 || slices.ContainsFunc(s.hungry, func(b *backlog) bool { return b.job.listener })
		}
	}
	return false
}
