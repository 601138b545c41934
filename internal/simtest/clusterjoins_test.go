package simtest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// joinPeriod is the time between the scheduled times of the parents of the cluster's joins.
const joinPeriod = 12 * time.Second

// clusterJoins has the parents of each job or partition that has a join. It leaves out the partition that only some editions have.
func clusterJoins() map[string][]string {
	return map[string][]string{
		"report":     {"fetches", "tenants::a", "tenants::b"},
		"invoice::a": {"fetches", "tenants::a"},
	}
}

// checkJoinStart checks that a join's parents have succeeded. checkNotRepeated checks that it fires at most once.
func (s *clusterScenario) checkJoinStart(key string, at time.Time) {
	for _, parent := range clusterJoins()[key] {
		s.counts.JoinParents++
		if !slices.ContainsFunc(s.executions[parent], func(e *execution) bool { return e.scheduledAt.Equal(at) && e.status == model.Succeeded }) {
			s.fail("the join of %s fired for %s without a success of %s", key, at, parent)
		}
	}
}

// checkJoins checks that each join has a record for each scheduled time of its parents.
func (s *clusterScenario) checkJoins() {
	for key, parents := range clusterJoins() {
		first := s.history[parents[0]][0].ScheduledAt // checkAccounted has sorted the records.
		for at := first; s.now().Sub(at) > joinPeriod; at = at.Add(joinPeriod) {
			s.checkJoinRecord(key, parents, at)
		}
	}
}

func (s *clusterScenario) checkJoinRecord(key string, parents []string, at time.Time) {
	recordsAt := func(key string) []model.Run {
		return slices.DeleteFunc(slices.Clone(s.history[key]), func(r model.Run) bool { return r.ScheduledAt.After(at) || r.LastAt.Before(at) })
	}
	records := recordsAt(key)
	fired := 0
	for _, r := range records {
		fired += int(oneIf(r.Reason != event.ReasonUpstream))
	}
	allSucceeded := !slices.ContainsFunc(slices.Concat(parents, s.thirdTenant(key, at)), func(parent string) bool {
		return !slices.ContainsFunc(recordsAt(parent), func(r model.Run) bool { return r.Status == model.Succeeded })
	})
	switch {
	case len(records) == 0:
		s.fail("the join of %s has no record of %s", key, at)
	case allSucceeded && fired == 0:
		s.fail("the join of %s did not fire for %s", key, at)
	case fired > 1 && s.restoredAt.IsZero():
		s.fail("the join of %s fired twice for %s", key, at)
	}
}

// thirdTenant returns the partition that only some editions have, if the join may have waited for it at that time.
func (s *clusterScenario) thirdTenant(key string, at time.Time) []string {
	const partition = "tenants::c"
	if key == "report" && slices.ContainsFunc(s.history[partition], func(r model.Run) bool { return !r.ScheduledAt.After(at) }) {
		return []string{partition}
	}
	return nil
}
