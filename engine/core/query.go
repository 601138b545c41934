package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Answer reads the state, between steps.
func (s *State) Answer(q model.Query) model.Answer {
	if s.cfg == nil {
		return model.Answer{Now: s.now, Refusal: &model.Refusal{Kind: model.Conflict, Message: "the scheduler has no config in force yet"}}
	}
	a := model.Answer{
		Now: s.now, StartedAt: s.up, Standby: s.ledger.Standby, Stopping: s.stopping,
		Zone: s.cfg.Scheduler.Timezone.String(), Horizon: s.Horizon(), MaxRuns: s.cfg.History.MaxRuns,
	}
	switch exact := s.jobs[q.Job]; {
	case q.Overview:
		a.Overview = s.overview()
	case q.Check != nil:
		a.Refusal = refusalOf(s.checkFromRun(q.Check))
	case q.List:
		s.list(&q, &a)
	case exact != nil && exact.RenamedTo == "":
		a.Jobs = []model.JobView{s.viewJob(exact, &q, true)}
	case q.Job != "" && !isGlob(q.Job):
		_, err := s.liveJob(q.Job)
		a.Refusal = refusalOf(err)
	default:
		s.list(&q, &a)
	}
	return a
}

func (s *State) list(q *model.Query, a *model.Answer) {
	search, fits := strings.ToLower(q.Search), fitting(q.Job)
	for _, key := range s.sortedKeys() {
		if !fits(key) {
			continue
		}
		j := s.jobs[key]
		if j.def == nil && (q.Only != model.HasOrphans && q.Job != key || !j.is(model.HasOrphans)) {
			continue
		}
		if !j.is(q.Only) || !j.mentions(search) {
			continue
		}
		a.Total++
		switch {
		case key <= q.After:
		case q.Limit > 0 && len(a.Jobs)+len(a.Keys) == q.Limit:
			a.More = true
		case q.KeysOnly:
			a.Keys = append(a.Keys, key)
		default:
			a.Jobs = append(a.Jobs, s.viewJob(j, q, false))
		}
	}
}

// fitting is config.MatchGlob for one glob, and spares most keys the matching. An empty glob fits all.
func fitting(glob string) func(key string) bool {
	start := glob
	if i := strings.IndexAny(glob, `*?[\`); i >= 0 {
		start = glob[:i]
	}
	anyEnd := glob == "" || glob == start+"*"
	return func(key string) bool { return strings.HasPrefix(key, start) && (anyEnd || config.MatchGlob(glob, key)) }
}

func (j *job) is(c model.Condition) bool {
	switch c {
	case model.IsFailing:
		return j.Failing
	case model.IsOverdue:
		return j.Overdue
	case model.IsPaused:
		return j.Paused || len(j.PausedTriggers) > 0
	case model.IsRunning:
		return len(j.runs) > 0
	case model.IsQueued:
		return j.Queued > 0
	case model.IsAdded:
		return j.Added != nil
	case model.HasOrphans:
		_, has := j.orphans()
		return has
	case model.HasAdded:
		return j.Added != nil || j.extended
	}
	return true
}

func (j *job) mentions(lower string) bool {
	return lower == "" || strings.Contains(strings.ToLower(j.Key), lower) ||
		j.def != nil && strings.Contains(strings.ToLower(j.def.Description), lower)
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
		if j := s.jobs[key]; j.def != nil && !j.listener && config.MatchGlob(glob, key) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// timesIn lists up to limit of a schedule's times in the query's range.
func timesIn(times *schedule.Schedule, q *model.Query) (list []time.Time) {
	for at, ok := times.Next(justBefore(q.From)); ok && at.Before(q.Until) && len(list) < q.Times; at, ok = times.Next(at) {
		list = append(list, at)
	}
	return list
}

// ListenersBusy reports whether a listener's run could start, or is with a node. A shutdown waits for those.
func (s *State) ListenersBusy() bool {
	for _, p := range s.pools {
		if p.name == config.ListenerPool {
			return p.waiting.Len()+p.running() > 0 || slices.ContainsFunc(s.hungry, func(b *backlog) bool { return b.job.listener })
		}
	}
	return false
}
