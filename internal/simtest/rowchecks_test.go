package simtest

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// tenantInput is the input that for_each and partition_by name.
const tenantInput = "tenant"

// allRows is a limit that no listing reaches.
const allRows = 10_000

// randomTenant mostly returns one of the first two tenants, which are in most lists of for_each.
func (s *simulation) randomTenant() string {
	if s.oneIn(2) {
		return tenants()[s.random.IntN(2)]
	}
	return tenants()[s.random.IntN(len(tenants()))]
}

func tenants() []string { return []string{"a", "b", "c", "d", "e", "f", "g", "h"} }

// randomPaging returns limits so low that a few rows are paged, evicted and made to wait in the store.
func (s *simulation) randomPaging() core.PagingLimits {
	if s.oneIn(16) {
		return core.PagingLimits{}
	}
	return core.PagingLimits{UnpagedTriggers: 1 + s.random.IntN(2), PageSize: 1 + s.random.IntN(3)>>s.random.IntN(2)}
}

// checkPartition checks that a run starts in the partition that its job's definition gives it.
func (s *simulation) checkPartition(start *model.Start, node string) {
	job := start.Job
	want := job.PartitionOf(start.Inputs)
	if job.EachNode {
		want = node
	}
	// A retry stays in its partition, even if an edit has changed the job's partitions.
	isRetry := start.Attempt > 1 || start.Recovering
	switch {
	case isRetry && (!job.EachNode || start.Partition == ""):
	case start.Partition != want:
		s.fail("%s started on %s in the partition %q, with the tenant %q", job.Key, node, start.Partition, start.Inputs[tenantInput])
	case job.ForEach.Input != "" && !hasValue(job, want):
		s.fail("%s started for %q, which is not in its for_each", job.Key, want)
	}
}

// jobRows are a job's stored record and rows.
type jobRows struct {
	record     model.JobRecord
	partitions []model.JobRecord
	triggers   []model.Position
}

func readRows(db store.Store) (jobs []jobRows) {
	ctx := context.Background()
	snapshot, _ := db.Load(ctx)
	for _, record := range snapshot.Jobs {
		if _, partition := model.SplitPartitionKey(record.Key); partition != "" {
			continue
		}
		rows := jobRows{record: record}
		rows.partitions, _ = db.ListPartitions(ctx, store.PartitionFilter{Job: record.Key, Limit: allRows})
		rows.triggers, _ = db.ListTriggers(ctx, store.TriggerFilter{Job: record.Key, Limit: allRows})
		jobs = append(jobs, rows)
	}
	return jobs
}

func (j *jobRows) stored() model.JobRows {
	if j.record.Rows == nil {
		return model.JobRows{}
	}
	return *j.record.Rows
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (j *jobRows) countTriggers() (totals model.TriggerTotals) {
	for i := range j.triggers {
		if p := &j.triggers[i]; p.Paging != nil {
			active := (!p.Next.IsZero() || p.AwaitedRun != 0) && !p.Orphaned()
			paused := len(p.Pauses) > 0
			totals.Add(model.TriggerTotals{Stored: 1, Scheduled: oneIf(active && !paused), Paused: oneIf(active && paused), Orphaned: oneIf(p.Orphaned())}, 1)
		}
	}
	return totals
}

// countPartitions leaves out Unfinished, which depends on the history.
func (j *jobRows) countPartitions() (totals model.PartitionTotals) {
	for i := range j.partitions {
		p := &j.partitions[i]
		totals.Add(model.PartitionTotals{Stored: 1, Paged: oneIf(p.Paging != nil), Queued: p.Queued}, 1)
		if p.RemovedAt.IsZero() {
			totals.Add(model.PartitionTotals{
				Active: 1, Failing: oneIf(p.Failing), Overdue: oneIf(p.Overdue), Stuck: oneIf(p.Blocking.Stuck), Paused: oneIf(p.PausedByHand),
			}, 1)
		}
	}
	return totals
}

// checkTotals checks that each job's stored totals equal a recount of its rows. That must hold after every commit.
func (s *simulation) checkTotals(jobs []jobRows) {
	for i := range jobs {
		j := &jobs[i]
		stored := j.stored()
		stored.Partitions.Unfinished = 0
		if counted := j.countPartitions(); counted != stored.Partitions {
			s.fail("%s has the totals %+v, but its partitions add up to %+v", j.record.Key, stored.Partitions, counted)
		}
		if counted := j.countTriggers(); counted != stored.Triggers {
			s.fail("%s has the totals %+v, but its paged triggers add up to %+v", j.record.Key, stored.Triggers, counted)
		}
	}
}

// checkRows is called once the engine has caught up. No row of an active job may have a WakeAt before overdueBefore.
func (s *simulation) checkRows(jobs []jobRows, records []model.Run, overdueBefore time.Time) {
	s.checkTotals(jobs)
	unfinished, queued := map[string]int64{}, map[string]int64{}
	for i := range records {
		if r := &records[i]; r.Status == model.Queued {
			queued[r.PartitionKey()]++
		} else if !r.Status.Final() && r.Partition != "" {
			unfinished[r.Job]++
		}
	}
	for i := range jobs {
		j := &jobs[i]
		if stored := j.stored().Partitions.Unfinished; stored != unfinished[j.record.Key] {
			s.fail("%s counts %d unfinished runs in its partitions, but they have %d", j.record.Key, stored, unfinished[j.record.Key])
		}
		for _, p := range append(j.partitions, j.record) {
			if p.Queued != queued[p.Key] {
				s.fail("%s counts %d queued requests, but has %d", p.Key, p.Queued, queued[p.Key])
			}
		}
		if j.record.RemovedAt.IsZero() {
			s.checkNotOverdue(j, overdueBefore)
		}
	}
}

func (s *simulation) checkNotOverdue(j *jobRows, limit time.Time) {
	isOverdue := func(p *model.Paging) bool { return p != nil && !p.WakeAt.IsZero() && p.WakeAt.Before(limit) }
	if scan := j.stored().Scan; scan.Kind != "" {
		s.fail("the scan of the %s of %s has not ended", scan.Kind, j.record.Key)
	}
	for i := range j.partitions {
		// A new request can have an early due time. Other checks notice a request that never starts.
		if p := &j.partitions[i]; isOverdue(p.Paging) && p.Queued == 0 {
			s.fail("the paged partition %s has been due since %s", p.Key, p.Paging.WakeAt)
		}
	}
	for i := range j.triggers {
		// A trigger that waits for a run is in memory, whatever its WakeAt is.
		if p := &j.triggers[i]; isOverdue(p.Paging) && p.AwaitedRun == 0 {
			s.fail("the paged trigger %s:%s has been due since %s", p.Job, p.Name, p.Paging.WakeAt)
		}
	}
}

func hasValue(job *config.Job, value string) bool { return slices.Contains(job.ForEach.Values, value) }
