package simtest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// The cluster's job with added triggers, and its each_node job. Each of their triggers fires every rowPeriod.
const (
	customersJob = "customers"
	eachNodeJob  = "nodes"
	rowPeriod    = 10 * time.Second
)

func clusterAddedSpecs() []config.TriggerSpec {
	return []config.TriggerSpec{{Cron: "0/10 * * * * ?"}, {Cron: "0/10 * * * * ?", Misfire: "fire-all"}, {Cron: "3/10 * * * * ?", Misfire: "skip"}}
}

// checkAssignments checks that a commit gives no node a run of a trigger whose removal was acknowledged.
// The start itself cannot be checked, because a node may claim a run that was offered before the removal.
func (s *clusterScenario) checkAssignments(changes *model.Changes) {
	for i := range changes.Runs {
		r := &changes.Runs[i]
		if r.Job != customersJob || r.Status != model.Running || r.Attempt > 1 {
			continue
		}
		if ticket := (model.Ticket{Run: r.ID, Assignment: r.Detail.Assignment}); !s.assigned[ticket] {
			s.assigned[ticket] = true
			s.counts.AddedRuns++
			s.triggers.checkNotRemoved(r.Job, r.Trigger, r.Detail.Inputs)
		}
	}
}

// readPartitions returns the records and states of the jobs, and of the partitions with the given keys.
func (s *clusterScenario) readPartitions(keys []string) map[string]model.StoredPartition {
	stored := map[string]model.StoredPartition{}
	snapshot, _ := s.store.Load(context.Background())
	for _, record := range snapshot.Jobs {
		stored[record.Key] = model.StoredPartition{Record: record}
	}
	for _, state := range snapshot.UserStates {
		stored[state.Job] = model.StoredPartition{Record: stored[state.Job].Record, State: state.JSON}
	}
	partitions, _ := s.store.Partitions(context.Background(), keys...)
	for _, p := range partitions {
		stored[p.Record.Key] = p
	}
	return stored
}

// checkAddedTriggers checks that each scheduled time of each added trigger is in exactly one record.
func (s *clusterScenario) checkAddedTriggers(jobs []jobRows) {
	byTrigger := map[model.TriggerID][]model.Run{}
	for _, r := range s.recordsOf(customersJob) {
		byTrigger[r.TriggerID] = append(byTrigger[r.TriggerID], r)
	}
	delete(byTrigger, 0) // These are runs of triggers that a failover has lost.
	next := map[model.TriggerID]time.Time{}
	for _, id := range slices.Sorted(maps.Keys(byTrigger)) {
		next[id] = s.checkConsecutive(customersJob+":"+byTrigger[id][0].Trigger, byTrigger[id], false)
	}
	for _, job := range jobs {
		for _, p := range job.triggers {
			if due := latest(next[p.ID], p.LoadedAt.Add(rowPeriod)); s.now().Sub(due) > maxLateness {
				s.fail("%s:%s has no record of %s", p.Job, p.Name, due)
			}
		}
	}
}

// checkConsecutive checks that the records have no scheduled time twice, and returns the time that follows them.
func (s *clusterScenario) checkConsecutive(name string, records []model.Run, allowGaps bool) (next time.Time) {
	slices.SortFunc(records, func(a, b model.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	for i, r := range records {
		if i > 0 && (r.ScheduledAt.Before(next) || r.ScheduledAt.After(next) && !allowGaps) {
			s.fail("%s has a record of %d times from %s, where %s is next", name, r.Count, r.ScheduledAt, next)
		}
		next = r.LastAt.Add(rowPeriod)
	}
	return next
}

// nodePartitions returns the keys of the partitions of the each_node job that must be running now.
func (s *clusterScenario) nodePartitions() (keys []string) {
	for _, n := range s.nodes {
		if !n.dead() && !n.stopping && !n.lacksConfig && n.engine.Labels != nil {
			keys = append(keys, model.PartitionKey(eachNodeJob, n.engine.Node))
		}
	}
	return keys
}

// waitsForStaleNode reports whether the record belongs to the partition of a node that cannot run the active config.
func (s *clusterScenario) waitsForStaleNode(r *model.Run) bool {
	n := s.nodes[machines-1]
	return n.lacksConfig && r.Job == eachNodeJob && r.Partition == n.engine.Node
}

// checkNodePartitions checks that each node has one record for each scheduled time, and that only live nodes still have partitions.
func (s *clusterScenario) checkNodePartitions() {
	live := s.nodePartitions()
	for _, name := range slices.Sorted(maps.Keys(s.processes)) {
		key := model.PartitionKey(eachNodeJob, name)
		next := s.checkConsecutive(key, s.history[key], false)
		switch isLive := slices.Contains(live, key); {
		case isLive && s.now().Sub(next) > maxLateness:
			s.fail("%s has no record of %s", key, next)
		case !isLive && !s.nodes[machines-1].lacksConfig && next.After(s.now()):
			s.fail("%s is still scheduled, although its node has left", key)
		}
	}
}
