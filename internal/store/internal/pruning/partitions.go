package pruning

import (
	"container/heap"
	"context"
	"math"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A job can have millions of partitions, so the pruner does not keep their usage in memory. The store keeps it, with a
// review time for each partition. The pruner reads a partition once Retention.Before has passed that time.

const (
	// ReviewNow is the review time of a partition that the next Prune must read.
	ReviewNow = 0
	// ReviewNever is the review time of a partition whose old records are all kept because they are its newest.
	// The SQL stores write it as NULL.
	ReviewNever = math.MaxInt64

	// LargePartition is the number of bytes of one kind from which a partition is pruned by size before its job's other
	// partitions. The SQL schemas repeat this value.
	LargePartition = 8192
)

// Rules are the retention limits that the stored review times are based on.
type Rules struct {
	MaxRuns, Newest int64
	// Applied is false until each partition that existed before these rules has been marked for review.
	Applied bool
}

// Review is a partition's review time. It is also a cursor in the list of partitions by review time.
type Review struct {
	At int64
	// Key is a [model.PartitionKey].
	Key string
	// Version changes whenever the partition's usage does, and when its job record is deleted.
	Version int64
}

// PartitionUsage is how much history one named partition has.
type PartitionUsage struct {
	Review Review
	Usage
}

// Share is how much of one kind a history has.
type Share struct {
	History string
	Tally
}

// Partitions is the part of a [Store] that keeps the usage of each named partition that has history.
//
// A partition's first review time is the end of its first record. The store sets it to [ReviewNow] when the
// partition's job record is deleted. When a record is added, the store lowers the review time to that record's end or
// further. It sets ReviewNow if the time was [ReviewNever], or if the partition then has more than Rules.MaxRuns records.
type Partitions interface {
	// Rules returns the saved rules, or the zero value.
	Rules(ctx context.Context) (Rules, error)
	SaveRules(ctx context.Context, rules Rules) error
	// MarkForReview sets ReviewNow for a page of the partitions after a key, in the order of job and name. It returns
	// the last key of the page, or "" if the page is empty.
	MarkForReview(ctx context.Context, after string) (last string, err error)
	// ToReview returns up to limit partitions whose review time is less than before. They are ordered by review time,
	// job and name, and start after the cursor.
	ToReview(ctx context.Context, after Review, before int64, limit int) ([]PartitionUsage, error)
	// SetReviews saves the review times, except those whose Version has changed.
	SetReviews(ctx context.Context, reviews []Review) error
	// LargePartitions returns up to limit of a job's partitions that have at least LargePartition bytes of the kind.
	// The largest is first, and ties are ordered by name. The result reflects all earlier calls of Delete.
	LargePartitions(ctx context.Context, job string, kind Kind, limit int64) ([]Share, error)
}

// prunePartitions applies the limits on age and count to the named partitions that are due for review.
func (p *Pruner) prunePartitions(ctx context.Context, limits limits) error {
	if !p.hasPartitions() {
		return nil
	}
	if err := p.applyRules(ctx, Rules{MaxRuns: limits.maxRuns, Newest: limits.newest, Applied: true}); err != nil {
		return err
	}
	defer func() { p.partitions = nil }()
	cursor := Review{At: math.MinInt64}
	for {
		page, err := p.store.ToReview(ctx, cursor, max(limits.before, ReviewNow+1), pageJobs)
		if err != nil || len(page) == 0 {
			return err
		}
		cursor = page[len(page)-1].Review
		if err := p.reviewPage(ctx, page, limits); err != nil || len(page) < pageJobs {
			return err
		}
	}
}

func (p *Pruner) hasPartitions() bool {
	for history := range p.jobs {
		if IsAllPartitions(history) {
			return true
		}
	}
	return false
}

// applyRules marks all partitions for review if the rules have changed.
func (p *Pruner) applyRules(ctx context.Context, rules Rules) error {
	if p.rules == rules {
		return nil
	}
	p.rules = Rules{}
	saved, err := p.store.Rules(ctx)
	if err == nil && saved != rules {
		err = p.changeRules(ctx, rules)
	}
	if err == nil {
		p.rules = rules
	}
	return err
}

func (p *Pruner) changeRules(ctx context.Context, rules Rules) error {
	pending := rules
	pending.Applied = false
	if err := p.store.SaveRules(ctx, pending); err != nil {
		return err
	}
	for after := ""; ; {
		last, err := p.store.MarkForReview(ctx, after)
		if err != nil {
			return err
		}
		if last == "" {
			return p.store.SaveRules(ctx, rules)
		}
		after = last
	}
}

// reviewPage prunes the partitions that are past a limit. They stay due, so the next Prune reads them again. The other
// partitions get their next review time.
func (p *Pruner) reviewPage(ctx context.Context, page []PartitionUsage, limits limits) error {
	p.partitions = map[string]*Usage{}
	var reviews []Review
	for i := range page {
		partition := &page[i]
		if limits.exceededBy(&partition.Usage) {
			p.partitions[partition.Review.Key] = &partition.Usage
			continue
		}
		review := partition.Review
		review.At = partition.OldestEnd
		if review.At < limits.before {
			review.At = ReviewNever
		}
		reviews = append(reviews, review)
	}
	if len(reviews) > 0 {
		if err := p.store.SetReviews(ctx, reviews); err != nil {
			return err
		}
	}
	if err := p.pruneByAge(ctx, p.partitions, limits); err != nil {
		return err
	}
	return p.pruneByCount(ctx, p.partitions, limits)
}

// listForSize is like Store.Oldest. For all of a job's named partitions, it lists the items of the large ones instead,
// if there are any.
func (p *Pruner) listForSize(ctx context.Context, requests []Request) ([][]Item, error) {
	lists, err := p.store.Oldest(ctx, requests)
	if err != nil {
		return nil, err
	}
	for i, request := range requests {
		if !IsAllPartitions(request.History) {
			continue
		}
		items, err := p.listLargePartitions(ctx, request)
		if err != nil {
			return nil, err
		}
		if len(items) > 0 {
			lists[i] = items
		}
	}
	return lists, nil
}

// listLargePartitions repeatedly takes the oldest item of the partition that has the most bytes of the kind, for as
// long as that partition is large. It may return fewer items than were requested.
func (p *Pruner) listLargePartitions(ctx context.Context, request Request) ([]Item, error) {
	job, _ := model.SplitPartitionKey(request.History)
	shares, err := p.store.LargePartitions(ctx, job, request.Kind, request.Limit)
	if err != nil || len(shares) == 0 {
		return nil, err
	}
	largest := shareHeap(shares) // A sorted list is a heap.
	requests := estimateRequests(slices.Clone(largest), request.Kind, math.MaxInt64, request.Limit)
	lists, err := p.store.Oldest(ctx, requests)
	if err != nil {
		return nil, err
	}
	listed := listsByHistory(requests, lists)
	var items []Item
	for top := &largest[0]; top.Bytes >= LargePartition && int64(len(items)) < request.Limit; {
		list := listed[top.History]
		if len(list) == 0 {
			break
		}
		items = append(items, list[0])
		listed[top.History] = list[1:]
		top.Bytes -= list[0].Bytes
		heap.Fix(&largest, 0)
	}
	return items, nil
}
