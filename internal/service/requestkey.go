package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxCancelledSearched bounds the search for a request whose key was freed when it was cancelled.
const maxCancelledSearched = 1000

// keyedRecords returns the records of a job's requests that have the idempotency key, newest first. A job that fans out
// has one in each partition. If the key is not in use, it returns those that were cancelled recently.
// Large inputs are omitted.
func (h *History) keyedRecords(ctx context.Context, job, partition, key string) ([]model.Run, error) {
	partitions, err := h.keyedPartitions(ctx, job, partition)
	if err != nil {
		return nil, err
	}
	keys := []string{key}
	for _, name := range partitions {
		keys = append(keys, model.FanOutKey(key, name))
	}
	records, err := h.rows.Keyed(ctx, job, keys...)
	if err == nil && len(records) == 0 {
		records, err = h.boundedStore().Runs(ctx, store.RunFilter{Job: job, Status: model.Cancelled, Limit: maxCancelledSearched})
	}
	records = slices.DeleteFunc(records, func(r model.Run) bool {
		isPruned := r.Status == ""
		return isPruned || r.CallerKey() != key || partition != "" && r.Partition != partition
	})
	slices.SortFunc(records, func(a, b model.Run) int { return cmp.Compare(b.ID, a.ID) })
	return records, err
}

// keyedPartitions returns the partitions for which a key may be stored. It needs no scheduler: the partitions of a job
// that fans out are those that are not paged.
func (h *History) keyedPartitions(ctx context.Context, job, partition string) (names []string, err error) {
	if partition != "" {
		return []string{partition}, nil
	}
	filter := store.PartitionFilter{Job: job, Limit: firstScanRows}
	for {
		page, err := h.rows.ListPartitions(ctx, filter)
		found := len(names)
		for i := range page {
			filter.After = partitionName(&page[i])
			if page[i].Paging == nil {
				names = append(names, filter.After)
			}
		}
		if err != nil || len(page) < filter.Limit || len(names) == found {
			return names, err
		}
		filter.Limit = partitionPageSize
	}
}

// keyedRuns is like store.History.Runs, for the records that have an idempotency key.
func (h *History) keyedRuns(ctx context.Context, q *client.RunsQuery, filter store.RunFilter) ([]model.Run, error) {
	keyed, err := h.keyedRecords(ctx, q.Job, q.Partition, q.Key)
	if err != nil {
		return nil, err
	}
	var records []model.Run
	for i := 0; i < len(keyed) && !model.PageIsFull(records, filter.Limit); i++ {
		if record := &keyed[i]; filter.Matches(record) {
			records = append(records, *record)
		}
	}
	return records, nil
}

// resolveKey returns a query about the run that has the given query's Key.
func (h *History) resolveKey(ctx context.Context, q client.WhyQuery) (client.WhyQuery, error) {
	if q.Key == "" {
		return q, nil
	}
	if q.Run != "" || q.Trigger != "" || !q.At.IsZero() {
		return q, Invalidf("key names one request, and cannot be combined with run, at or trigger")
	}
	records, err := h.keyedRecords(ctx, q.Job, q.Partition, q.Key)
	if err != nil {
		return q, err
	}
	if len(records) == 0 {
		notFound := model.Refuse(model.NotFound, "%s has no request with the key %q; it was never made, or its record has been pruned", q.Job, q.Key)
		return q, cmp.Or(h.checkKnown(ctx, q.Job, ""), notFound)
	}
	// Of the partitions' requests, explain one that has not succeeded.
	i := slices.IndexFunc(records, func(r model.Run) bool { return !r.CountsAsSuccess() })
	q.Run = records[max(i, 0)].ID.String()
	q.Key = ""
	return q, nil
}
