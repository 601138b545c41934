package core

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// canRun reports whether the member can take the job's runs.
func canRun(m *model.Member, j *job) bool {
	if m.OldRelease && (len(j.TriggerHealth) > 0 || len(j.def.Watches) > 0) {
		return false
	}
	return hasPlugin(m, j.def)
}

func hasPlugin(m *model.Member, def *config.Job) bool {
	return m.Plugins == nil || slices.Contains(m.Plugins, def.Plugin)
}

// canAsk reports whether the member has the plugin of each veto listener.
func canAsk(m *model.Member, vetoes []*config.Job) bool {
	return !slices.ContainsFunc(vetoes, func(veto *config.Job) bool { return !hasPlugin(m, veto) })
}

// pool is a thread pool. Each member has size slots in it.
type pool struct {
	name    string
	size    int
	used    map[model.Session]int
	waiting queue
	// holders names the jobs in its slots, as they were at heldAt.
	holders string
	heldAt  time.Time
}

func (s *State) pool(name string) *pool {
	i, found := slices.BinarySearchFunc(s.pools, name, func(p *pool, name string) int {
		return strings.Compare(p.name, name)
	})
	if !found {
		s.pools = slices.Insert(s.pools, i, &pool{name: name, used: make(map[model.Session]int)})
	}
	return s.pools[i]
}

func (p *pool) running() (n int) {
	for _, used := range p.used {
		n += used
	}
	return n
}

// place returns the member with the most free slots that can run the job, or any
// job if that is nil. This engine wins a tie, since it needs no offer.
// The member must also be able to ask the vetoes, since they run in the job's slot.
func (s *State) place(p *pool, j *job, vetoes ...*config.Job) *model.Member {
	if m := s.leastBusy(p, j, vetoes...); m != nil && p.used[m.Session] < p.size {
		return m
	}
	return nil
}

// leastBusy is place, but also returns a member that has no free slot.
func (s *State) leastBusy(p *pool, j *job, vetoes ...*config.Job) (best *model.Member) {
	// If no member has all the plugins, the run is placed anyway, so that the failure of its veto is reported.
	if len(vetoes) > 0 && !slices.ContainsFunc(s.members, func(m model.Member) bool { return canRun(&m, j) && canAsk(&m, vetoes) }) {
		vetoes = nil
	}
	most := 0
	for i := range s.members {
		m := &s.members[i]
		free := p.size - p.used[m.Session]
		able := m.Ready && (j == nil || canRun(m, j)) && canAsk(m, vetoes)
		if able && (best == nil || free > most || free == most && m.Session == s.Session) {
			best, most = m, free
		}
	}
	return best
}

func (s *State) ready(session model.Session) bool {
	return slices.ContainsFunc(s.members, func(m model.Member) bool { return m.Session == session && m.Ready })
}

// regroup ends the runs of the engines that are no longer members: they died with them.
func (s *State) regroup() {
	alive := func(session model.Session) bool {
		return slices.ContainsFunc(s.members, func(m model.Member) bool { return m.Session == session })
	}
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		switch r := s.runs[id]; {
		case r == nil || r.record.Session == 0 || alive(r.record.Session):
		case r.detail.Phase == model.PhaseOffered && !r.detail.MaybeClaimed:
			s.finish(&model.Result{Ticket: r.ticket(), Status: model.Queued, FinishedAt: s.now})
		default:
			s.finish(&model.Result{
				Ticket: r.ticket(), Status: model.Interrupted, Reason: event.ReasonCrash,
				Error: "the engine stopped while it was running", FinishedAt: s.now,
			})
		}
	}
	for _, p := range s.pools {
		maps.DeleteFunc(p.used, func(session model.Session, _ int) bool { return !alive(session) })
	}
}

// InputsOf returns the inputs of an unfinished run. Each change to the run writes them again.
func (s *State) InputsOf(id event.RunID) map[string]string {
	if r := s.runs[id]; r != nil {
		return r.detail.Inputs
	}
	return nil
}

// Sessions lists the engines that have runs.
func (s *State) Sessions() (sessions []model.Session) {
	for _, r := range s.runs {
		if r.record.Session != 0 {
			sessions = append(sessions, r.record.Session)
		}
	}
	slices.Sort(sessions)
	return slices.Compact(sessions)
}

// holdersOf names the jobs that fill a pool, for the record of a time that was lost to it.
func (s *State) holdersOf(p *pool) string {
	const named = 10
	if !p.heldAt.Equal(s.now) {
		p.heldAt, p.holders = s.now, "no node has the plugin and a free slot in the pool "+p.name
		if keys := s.jobsIn(p, named); len(keys) > 0 {
			p.holders = "the pool " + p.name + " was held by " + strings.Join(keys, ", ")
		}
	}
	return p.holders
}

// jobsIn lists the first of the jobs that have a slot in p.
func (s *State) jobsIn(p *pool, limit int) (keys []string) {
	for _, r := range s.runs {
		if r.pool == p {
			keys = append(keys, r.job.Key)
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), limit)]
}
