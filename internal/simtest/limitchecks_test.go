package simtest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

var webLabels = config.Labels{"role=web", "zone=a"}

// checkHolders checks that each limit of the job has room for another run.
func (c *checker) checkHolders(job *config.Job) {
	for _, name := range job.Limits {
		holders := 1
		for _, other := range c.running {
			if !other.isVeto && slices.Contains(other.limits, name) {
				holders++
			}
		}
		if holders > c.active.Limits[name].Max {
			c.fail("%s makes %d holders of the limit %s", job.Key, holders, name)
		}
	}
}

// checkRates checks that no period has more starts than a rate allows.
func (c *checker) checkRates(start *model.Start) {
	for _, name := range start.Job.Limits {
		rate := c.active.Limits[name].Rate
		clockWasSetBack := start.StartedAt.After(c.now())
		if rate.Count == 0 || clockWasSetBack {
			continue
		}
		starts := c.limitStarts[name]
		if len(starts) == rate.Count {
			if start.StartedAt.Sub(starts[0]) < rate.Per {
				c.fail("%s exceeds the rate of %s, after starts at %v", start.Job.Key, name, starts)
			}
			starts = starts[1:]
		}
		c.limitStarts[name] = append(starts, start.StartedAt)
	}
}

// checkLimits checks the cluster's limits by what the jobs did. Each limit allows one run, or one start in a period.
func (s *clusterScenario) checkLimits(start *model.Start, e *execution) {
	// The nodes estimate the store's clock, so two leaders can differ slightly.
	const clockError = 50 * time.Millisecond
	for _, name := range start.Job.Limits {
		limit := clusterConfigs()[0].Limits[name]
		before := s.lastHolder[name]
		s.lastHolder[name] = e
		switch {
		case before == nil:
		case limit.Max == 1 && before.status == "":
			s.fail("%s started on %s while a run on %s holds the limit %s", start.Job.Key, e.node, before.node, name)
		case s.counts.Failovers > 0:
			// A failover can lose the record of a start.
		case before.mayBeLate && !before.startIsStored && before.assignedBy.epoch < e.assignedBy.epoch,
			e.mayBeLate && e.assignedBy.epoch < before.assignedBy.epoch:
			// A leader started a run late, after its last commit. The next leader knows only the time of that commit.
		case e.startedAt.Sub(before.startedAt) < limit.Rate.Per-clockError:
			s.fail("%s exceeds the rate of %s, after a start at %s", start.Job.Key, name, before.startedAt)
		}
	}
}

// leaderTerm is the period in which one process leads.
type leaderTerm struct {
	node  string
	epoch store.Epoch
}

// noteLeaderCommit is called for each commit. The commit stores the real times of its leader's earlier starts.
func (s *clusterScenario) noteLeaderCommit(term leaderTerm, changes *model.Changes) {
	for _, e := range s.lastHolder {
		e.startIsStored = e.startIsStored || e.assignedBy == term
	}
	for _, record := range changes.Runs {
		if record.Detail == nil {
			continue
		}
		if _, known := s.terms[record.Detail.Epoch]; !known {
			s.terms[record.Detail.Epoch] = term
		}
	}
}
