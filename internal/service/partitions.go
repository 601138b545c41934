package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// partitionPageSize is how many partitions are read from the store at a time.
	partitionPageSize = 1000
	// maxSkippedPartitions bounds the unhealthy partitions that one page passes over while it lists the others.
	maxSkippedPartitions = 5000
	// maxSummaryPartitions bounds client.PartitionSummary.Unhealthy.
	maxSummaryPartitions = 10
)

// A listing's cursor is one of these groups, a colon, and the name of the last partition that was read.
const (
	unhealthyGroup = "unhealthy"
	otherGroup     = "other"
)

// Partitions returns a page of a job's partitions. The query must have a Limit.
func (s *Service) Partitions(ctx context.Context, q client.PartitionsQuery) (page client.PartitionPage, err error) {
	answer, err := s.askJob(ctx, model.Query{Job: q.Job, NoTriggers: true})
	if err != nil {
		return page, err
	}
	job := &answer.Jobs[0]
	records, next, err := s.partitionPage(ctx, job, q)
	if err != nil {
		return page, err
	}
	page = client.PartitionPage{Partitions: convert.Partitions(job, records), Next: next}
	if err := s.addPartitionErrors(ctx, page.Partitions); err != nil {
		return page, err
	}
	err = s.countRunning(ctx, job, page.Partitions)
	return page, err
}

// partitionPage lists the unhealthy partitions, and then the others.
func (s *Service) partitionPage(ctx context.Context, job *model.JobView, q client.PartitionsQuery) (records []model.JobRecord, next string, err error) {
	group, after, _ := strings.Cut(cmp.Or(q.After, unhealthyGroup), ":")
	if group != unhealthyGroup && group != otherGroup {
		return nil, "", Invalidf("after must be the value of next in the previous page")
	}
	if group == unhealthyGroup {
		// The extra record shows whether there is another page.
		records, err = s.listPartitions(ctx, job, store.PartitionFilter{Prefix: q.Prefix, After: after, Unhealthy: true, Limit: q.Limit + 1})
		if len(records) > q.Limit {
			return records[:q.Limit], unhealthyGroup + ":" + partitionName(&records[q.Limit-1]), err
		}
		after = ""
	}
	if err != nil || q.Only != "" {
		return records, "", err
	}
	skipped := 0
	filter := store.PartitionFilter{Prefix: q.Prefix, After: after, Limit: q.Limit + 1}
	err = s.eachPartition(ctx, job, filter, func(record *model.JobRecord) bool {
		switch {
		case skipped == maxSkippedPartitions, len(records) == q.Limit && !record.Unhealthy():
			next = otherGroup + ":" + after
			return false
		case record.Unhealthy():
			skipped++
		default:
			records = append(records, *record)
		}
		after = partitionName(record)
		return true
	})
	return records, next, err
}

func partitionName(record *model.JobRecord) string {
	_, name := model.SplitPartitionKey(record.Key)
	return name
}

// listPartitions returns the job's partitions that match the filter, including those that a rename has not moved yet.
func (s *Service) listPartitions(ctx context.Context, job *model.JobView, filter store.PartitionFilter) ([]model.JobRecord, error) {
	var records []model.JobRecord
	// Partitions move from the former keys to the current one, so that is read last.
	for _, key := range slices.Concat(job.MovingFrom, []string{job.Key}) {
		if !CallerFrom(ctx).MayUse(key) {
			continue
		}
		filter.Job = key
		found, err := s.rows.ListPartitions(ctx, filter)
		if err != nil {
			return nil, err
		}
		records = append(found, records...)
	}
	compare := func(a, b model.JobRecord) int { return strings.Compare(partitionName(&a), partitionName(&b)) }
	slices.SortStableFunc(records, compare)
	records = slices.CompactFunc(records, func(a, b model.JobRecord) bool { return compare(a, b) == 0 })
	return records[:min(len(records), filter.Limit)], nil
}

// eachPartition passes the partitions that match the filter to visit, until it returns false. filter.Limit is the size
// of the first read.
func (s *Service) eachPartition(ctx context.Context, job *model.JobView, filter store.PartitionFilter, visit func(*model.JobRecord) bool) error {
	for {
		page, err := s.listPartitions(ctx, job, filter)
		if err != nil {
			return err
		}
		for i := range page {
			if !visit(&page[i]) {
				return nil
			}
		}
		if len(page) < filter.Limit {
			return nil
		}
		filter.After = partitionName(&page[len(page)-1])
		filter.Limit = partitionPageSize
	}
}

// fanOutPartitions returns the partitions that run at each of the job's scheduled times. It returns none unless the job
// has for_each or each_node.
func (s *Service) fanOutPartitions(ctx context.Context, job *model.JobView) (names []string, err error) {
	if !job.Partitioning.EachNode {
		return job.Partitioning.ForEach.Values, nil
	}
	err = s.eachPartition(ctx, job, store.PartitionFilter{Limit: partitionPageSize}, func(record *model.JobRecord) bool {
		if record.RemovedAt.IsZero() {
			names = append(names, partitionName(record))
		}
		return true
	})
	return names, err
}

// unhealthyPartitions returns the job's first partitions that are failing, overdue or stuck.
func (s *Service) unhealthyPartitions(ctx context.Context, job *model.JobView) ([]client.Partition, error) {
	if !job.PartitionTotals().Unhealthy() {
		return nil, nil
	}
	records, err := s.listPartitions(ctx, job, store.PartitionFilter{Unhealthy: true, Limit: maxSummaryPartitions})
	return convert.Partitions(job, records), err
}

// addUnhealthyPartitions completes the summary of a job's partitions. view is the view that job was converted from.
func (s *Service) addUnhealthyPartitions(ctx context.Context, view *model.JobView, job *client.Job) (err error) {
	if job.Partitions == nil || s.store == nil {
		return nil
	}
	job.Partitions.Unhealthy, err = s.unhealthyPartitions(ctx, view)
	if err != nil {
		return err
	}
	useCurrentFailure(job)
	return s.addPartitionErrors(ctx, job.Partitions.Unhealthy)
}

// useCurrentFailure makes a failing partition's outcome the job's last outcome. The leader remembers only the latest
// failure, whose partition may have recovered since.
func useCurrentFailure(job *client.Job) {
	var latest *client.Outcome
	for _, p := range job.Partitions.Unhealthy {
		if p.Failing && p.Last != nil && (latest == nil || p.Last.FinishedAt.After(latest.FinishedAt.Time)) {
			latest = p.Last
		}
	}
	job.Last = cmp.Or(latest, job.Last)
}

// tryAddUnhealthyPartitions stops at the first error and ignores it, because a list of jobs is useful without the names.
func (s *Service) tryAddUnhealthyPartitions(ctx context.Context, views []model.JobView, jobs []client.Job) {
	for i := range jobs {
		if s.addUnhealthyPartitions(ctx, &views[i], &jobs[i]) != nil {
			return
		}
	}
}

// addPartitionErrors reads from history why the failing partitions have failed.
func (s *Service) addPartitionErrors(ctx context.Context, partitions []client.Partition) error {
	for i := range partitions {
		if !partitions[i].Failing {
			continue
		}
		if err := s.addLastErrors(ctx, &client.Job{Last: partitions[i].Last}); err != nil {
			return err
		}
	}
	return nil
}

// countRunning sets each partition's Running. It reads the job's unfinished runs together, unless there are very many.
func (s *Service) countRunning(ctx context.Context, job *model.JobView, partitions []client.Partition) error {
	if job.Unfinished == 0 {
		return nil
	}
	filters := []store.RunFilter{{Job: job.Key}}
	if job.Unfinished > partitionPageSize {
		filters = nil
		for i := range partitions {
			filters = append(filters, store.RunFilter{Job: job.Key, Partition: &partitions[i].Partition})
		}
	}
	counts := map[string]int{}
	for _, filter := range filters {
		for _, status := range []model.Status{model.Running, model.Retrying} {
			filter.Status = status
			err := s.eachRecord(ctx, filter, func(record *model.Run) error {
				counts[record.Partition]++
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	for i := range partitions {
		partitions[i].Running = counts[partitions[i].Partition]
	}
	return nil
}

// onlyPartition returns the store.RunFilter.Partition for a request's partition. An empty name selects all partitions.
func onlyPartition(name string) *string {
	if name == "" {
		return nil
	}
	return &name
}

// checkPartitionKnown returns an error if a partition has no records and is not defined, as after a typo.
func (h *History) checkPartitionKnown(ctx context.Context, job, partition string) error {
	if partition == "" {
		return nil
	}
	records, err := h.store.Runs(ctx, store.RunFilter{Job: job, Partition: &partition, Limit: 1})
	if err != nil || len(records) > 0 {
		return err
	}
	return h.checkPartitionDefined(ctx, job, partition)
}

// checkPartitionDefined implements History.checkPartitionDefined by asking the scheduler.
func (s *Service) checkPartitionDefined(ctx context.Context, job, partition string) error {
	_, err := s.askPartition(ctx, model.Query{Job: job, Partition: partition})
	return err
}

func checkPartitionInConfig(path, key, partition string) error {
	if cfg, _, _ := config.Load(path); cfg != nil { // A config with errors still has names.
		if job := cfg.Job(key); job != nil && slices.Contains(job.ForEach.Values, partition) {
			return nil
		}
	}
	return model.Refuse(model.NotFound, "%s has no partition %q, in history or in %s", key, partition, path)
}

// checkHasState rejects a request for the state of a job whose runs all belong to partitions.
func checkHasState(job *model.JobView) error {
	if job.Partition == "" && job.Partitioning.FansOut() && len(job.State) == 0 {
		return Invalidf("each partition of %s has its own state, so name one with --partition; `sidereal partitions` lists them", job.Key)
	}
	return nil
}
