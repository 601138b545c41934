package memory

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// reviewKey is a named partition's key in records.reviews.
func reviewKey(key string, at int64) rowKey {
	job, name := model.SplitPartitionKey(key)
	return rowKey{at: at, job: job, name: name}
}

func (rs *records) setReview(h *history, at int64) {
	rs.reviews.Delete(reviewKey(h.key, h.reviewAt))
	h.reviewAt = at
	if at != pruning.ReviewNever {
		rs.reviews.ReplaceOrInsert(reviewKey(h.key, at))
	}
}

// reviewAfterAdding updates the review time of a partition to which a record has been added.
func (rs *records) reviewAfterAdding(h *history, finishedAt int64) {
	records := int64(h.byEnd[pruning.Success].Len() + h.byEnd[pruning.Failure].Len())
	switch {
	case records == 1:
		rs.setReview(h, finishedAt)
	case h.reviewAt == pruning.ReviewNever || rs.rules.MaxRuns > 0 && records > rs.rules.MaxRuns:
		rs.setReview(h, pruning.ReviewNow)
	case finishedAt < h.reviewAt:
		rs.setReview(h, finishedAt)
	}
}

// partitionChanged must be called after each change to the items of a named partition.
func (rs *records) partitionChanged(h *history) {
	rs.lastVersion++
	h.version = rs.lastVersion
	delete(rs.large, h.key)
	switch largest := slices.Max(h.bytes[:]); {
	case largest == 0:
		rs.setReview(h, pruning.ReviewNever)
		delete(rs.partitions, h.key)
	case largest >= pruning.LargePartition:
		rs.large[h.key] = h
	}
}

// jobRecordDeleted makes the next Prune check the history of a job or partition.
func (rs *records) jobRecordDeleted(key string) {
	if h := rs.histories[key]; h != nil {
		rs.markChanged(h)
	}
	if h := rs.partitions[key]; h != nil {
		rs.setReview(h, pruning.ReviewNow)
		rs.partitionChanged(h)
	}
}

func (s pruningStore) Rules(ctx context.Context) (pruning.Rules, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.records.rules, ctx.Err()
}

func (s pruningStore) SaveRules(ctx context.Context, rules pruning.Rules) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records.rules = rules
	return ctx.Err()
}

// MarkForReview marks all partitions in one call.
func (s pruningStore) MarkForReview(ctx context.Context, _ string) (last string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.records.partitions {
		s.records.setReview(h, pruning.ReviewNow)
	}
	return "", ctx.Err()
}

func (s pruningStore) ToReview(ctx context.Context, after pruning.Review, before int64, limit int) ([]pruning.PartitionUsage, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	first := reviewKey(after.Key, after.At)
	first.id = math.MaxInt64
	var page []pruning.PartitionUsage
	for _, key := range listKeys(s.records.reviews, first, limit, func(key rowKey) bool { return key.at < before }) {
		h := s.records.partitions[model.PartitionKey(key.job, key.name)]
		review := pruning.Review{At: h.reviewAt, Key: h.key, Version: h.version}
		page = append(page, pruning.PartitionUsage{Review: review, Usage: s.usageOf(h)})
	}
	return page, ctx.Err()
}

func (s pruningStore) SetReviews(ctx context.Context, reviews []pruning.Review) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, review := range reviews {
		if h := s.records.partitions[review.Key]; h != nil && h.version == review.Version {
			s.records.setReview(h, review.At)
		}
	}
	return ctx.Err()
}

func (s pruningStore) LargePartitions(ctx context.Context, job string, kind pruning.Kind, limit int64) ([]pruning.Share, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var shares []pruning.Share
	for key, h := range s.records.large {
		if owner, _ := model.SplitPartitionKey(key); owner == job && h.bytes[kind] >= pruning.LargePartition {
			shares = append(shares, pruning.Share{History: key, Tally: h.tally(kind)})
		}
	}
	slices.SortFunc(shares, func(a, b pruning.Share) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.History, b.History))
	})
	return shares[:min(int64(len(shares)), limit)], ctx.Err()
}
