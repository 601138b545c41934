package pruning

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// limits are the limits on age and count, which apply to each partition.
type limits struct{ before, newest, maxRuns int64 }

// excessByAge returns how many of a history's records may be deleted for their age.
func (l limits) excessByAge(u *Usage) int64 {
	switch {
	case u.OldestEnd >= l.before:
		return 0
	case u.HasJobRecord:
		return u.records() - l.newest
	}
	return u.records()
}

// excessByCount returns how many of a history's records of one kind must be deleted for their number.
func (l limits) excessByCount(u *Usage, kind Kind) int64 {
	switch {
	case l.maxRuns <= 0:
		return 0
	case kind == Failure:
		return u.Tallies[Failure].Count - l.maxRuns
	}
	return u.Tallies[Success].Count - max(l.maxRuns-u.Tallies[Failure].Count, (l.maxRuns+1)/2)
}

func (l limits) exceededBy(u *Usage) bool {
	return max(l.excessByAge(u), l.excessByCount(u, Success), l.excessByCount(u, Failure)) > 0
}

// pruneJobs applies the limits to the records that have no partition.
func (p *Pruner) pruneJobs(ctx context.Context, limits limits) error {
	// Changed does not report a job that has gained a job record, so check again.
	withoutJobRecord := slices.DeleteFunc(keysWith(p.jobs, limits.excessByAge), func(job string) bool { return p.jobs[job].HasJobRecord })
	for jobs := range slices.Chunk(withoutJobRecord, pageJobs) {
		if err := p.readUsage(ctx, jobs); err != nil {
			return err
		}
	}
	if err := p.pruneByAge(ctx, p.jobs, limits); err != nil {
		return err
	}
	return p.pruneByCount(ctx, p.jobs, limits)
}

// keysWith returns the keys for which excess is positive, in order. It leaves out each result of [AllPartitions],
// because the limits apply to those partitions one by one.
func keysWith(usages map[string]*Usage, excess func(*Usage) int64) []string {
	var keys []string
	for key, usage := range usages {
		if excess(usage) > 0 && !IsAllPartitions(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (p *Pruner) pruneByAge(ctx context.Context, usages map[string]*Usage, limits limits) error {
	for keys := range slices.Chunk(keysWith(usages, limits.excessByAge), pageJobs) {
		if err := p.deleteOldest(ctx, usages, keys, []Kind{Success, Failure}, limits.before, limits.excessByAge); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pruner) pruneByCount(ctx context.Context, usages map[string]*Usage, limits limits) error {
	if limits.maxRuns <= 0 {
		return nil
	}
	for _, kind := range []Kind{Failure, Success} {
		excess := func(u *Usage) int64 { return limits.excessByCount(u, kind) }
		for keys := range slices.Chunk(keysWith(usages, excess), pageJobs) {
			if err := p.deleteOldest(ctx, usages, keys, []Kind{kind}, math.MaxInt64, excess); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteOldest deletes each history's oldest records of the given kinds that ended
// before the given time. It deletes as many as excess returns for its usage.
func (p *Pruner) deleteOldest(ctx context.Context, usages map[string]*Usage, keys []string, kinds []Kind, before int64, excess func(*Usage) int64) error {
	for {
		keys = slices.DeleteFunc(keys, func(key string) bool { return usages[key] == nil || excess(usages[key]) <= 0 })
		if len(keys) == 0 {
			return nil
		}
		var requests []Request
		for _, key := range keys {
			limit := min(excess(usages[key]), int64(pageItems/len(keys)))
			for _, kind := range kinds {
				requests = append(requests, Request{key, kind, before, limit})
			}
		}
		lists, err := p.store.Oldest(ctx, requests)
		if err != nil {
			return err
		}
		var items []Item
		var unfinished []string
		for i, key := range keys {
			first := i * len(kinds)
			oldest := slices.Concat(lists[first : first+len(kinds)]...)
			slices.SortFunc(oldest, func(a, b Item) int { return cmp.Or(cmp.Compare(a.FinishedAt, b.FinishedAt), cmp.Compare(a.Run, b.Run)) })
			limit := int(requests[first].Limit)
			if len(oldest) >= limit {
				oldest = oldest[:limit]
				unfinished = append(unfinished, key)
			}
			items = append(items, oldest...)
		}
		for _, item := range items {
			p.subtractItem(item)
		}
		if err := p.deleteItems(ctx, items); err != nil {
			return err
		}
		keys = unfinished
	}
}
