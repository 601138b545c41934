package simtest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// In a contention scenario, every job and partition always has work, and all have the same priority.
const (
	contendingTenants = 6
	// Each partition of a partition_by job gets up to maxBacklog requests at once.
	maxBacklog = 40
	// contentionTime is too short for the pools to work off the backlogs.
	contentionTime = 90 * time.Minute
)

// runContention checks that nothing starves while there is more work than the pools and limits allow.
func (s *singleScenario) runContention() {
	s.editor.current = s.editor.contendingJobs()
	s.startsOf = map[string]int{}
	s.startEngine()
	var waiting []string
	for _, job := range s.checker.loaded.Jobs {
		if job.Listener == nil {
			waiting = append(waiting, s.addBacklog(job)...)
		}
	}
	// Each job gets a turn in a round of all jobs, and each partition gets one in a round of its job's turns.
	// The factor allows for runs that start while another waits for the second of its limits.
	maxStarts := 3 * len(s.editor.current.jobs) * (contendingTenants + 1)
	total := func() (starts int) {
		for count := range maps.Values(s.startsOf) {
			starts += count
		}
		return starts
	}
	for range 2 {
		clear(s.startsOf)
		allStarted := func() bool {
			return !slices.ContainsFunc(waiting, func(key string) bool { return s.startsOf[key] == 0 })
		}
		if !s.runUntil(contentionTime, func() bool { return allStarted() || total() > maxStarts }) || !allStarted() {
			s.fail("one of %v starves; the starts were %v", waiting, s.startsOf)
		}
	}
	s.counts().Contentions++
	s.catchUp()
}

// addBacklog gives a partition_by job requests and added triggers. It returns the keys of the job's partitions.
func (s *singleScenario) addBacklog(job *config.Job) (keys []string) {
	for _, partition := range s.checker.partitionsOf(job) {
		keys = append(keys, model.PartitionKey(job.Key, partition))
	}
	if job.PartitionBy == "" {
		return keys
	}
	for i, tenant := range tenants()[:contendingTenants] {
		inputs := map[string]string{tenantInput: tenant}
		spec := config.TriggerSpec{Name: addedName(i), Cron: "* * * * *", Misfire: "fire-all", Inputs: inputs}
		s.node.engine.Post(model.Command{Verb: model.DoAddTrigger, Job: job.Key, NewTrigger: &spec})
		for range s.random.IntN(maxBacklog) >> s.random.IntN(6) {
			s.node.engine.Post(model.Command{Verb: model.DoTrigger, Job: job.Key, Inputs: inputs})
		}
		keys = append(keys, model.PartitionKey(job.Key, tenant))
	}
	return keys
}

// contendingJobs returns jobs that are due every minute.
func (e *editor) contendingJobs() draft {
	d := draft{pools: [2]int{1 + e.random.IntN(2), 1}}
	for i := range 2 + e.random.IntN(3) {
		d.jobs = append(d.jobs, draftJob{
			name: fmt.Sprint("job", 2+i), pool: e.random.IntN(2), partitioning: e.partitioning(),
			options:  e.pick("", "overlap: allow, ") + e.limits(),
			triggers: []draftTrigger{{id: 1, schedule: `cron: "* * * * *"`, options: "misfire: " + e.pick("fire-all", "fire-once")}},
		})
	}
	return d
}
