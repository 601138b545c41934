package pruning

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Each call to the store handles at most about pageItems items, or pageJobs jobs.
const (
	pageItems = 500
	pageJobs  = 200
)

// Pruner prunes one store. It caches each job's usage, so a call reads only
// the jobs that have changed. The zero value is ready to use.
type Pruner struct {
	mu    sync.Mutex
	store Store
	jobs  map[string]*Usage
	// stale are the jobs whose usage must be read again.
	stale map[string]bool
	// bytes is the total for each kind, over all jobs.
	bytes [Kinds]int64
}

// Prune applies the retention limits to what the store held when the call began. If limitSize is not nil, it is
// called with the current size of history, and returns a second size limit. The lower limit applies.
func (p *Pruner) Prune(ctx context.Context, store Store, keep store.Retention, limitSize func(size int64) (int64, error)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.store = store
	if err := p.refresh(ctx); err != nil {
		return err
	}
	audit, err := store.AuditUsage(ctx)
	if err != nil {
		return err
	}
	maxSize := keep.MaxSize
	if maxSize > 0 && limitSize != nil {
		limit, err := limitSize(p.size() + auditBytes(audit))
		if err != nil {
			return err
		}
		maxSize = min(maxSize, limit)
	}
	before := runsql.CeilMillis(keep.Before)
	for i := range audit {
		if err := p.pruneAudit(ctx, &audit[i], before, maxSize); err != nil {
			return err
		}
	}
	if err := p.pruneByAge(ctx, before, int64(keep.Newest)); err != nil {
		return err
	}
	if keep.MaxRuns > 0 {
		if err := p.pruneByCount(ctx, int64(keep.MaxRuns)); err != nil {
			return err
		}
	}
	if maxSize > 0 {
		return p.pruneBySize(ctx, maxSize-auditBytes(audit))
	}
	return nil
}

func (p *Pruner) size() (total int64) {
	for _, bytes := range p.bytes {
		total += bytes
	}
	return total
}

func (u *Usage) records() int64 { return u.Tallies[Success].Count + u.Tallies[Failure].Count }

// refresh brings the cache up to date.
func (p *Pruner) refresh(ctx context.Context) error {
	changed, all, err := p.store.Changed(ctx)
	if err != nil {
		return err
	}
	if all || p.jobs == nil {
		p.jobs = map[string]*Usage{}
		p.stale = map[string]bool{}
		p.bytes = [Kinds]int64{}
	}
	for _, job := range changed {
		p.stale[job] = true
	}
	for jobs := range slices.Chunk(slices.Sorted(maps.Keys(p.stale)), pageJobs) {
		if err := p.readUsage(ctx, jobs); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pruner) readUsage(ctx context.Context, jobs []string) error {
	usages, err := p.store.Usage(ctx, jobs)
	if err != nil {
		return err
	}
	for i, job := range jobs {
		usage := usages[i]
		old := cmp.Or(p.jobs[job], &Usage{})
		for kind := range Kinds {
			p.bytes[kind] += usage.Tallies[kind].Bytes - old.Tallies[kind].Bytes
		}
		delete(p.stale, job)
		if usage.records() > 0 {
			p.jobs[job] = &usage
		} else {
			delete(p.jobs, job)
		}
	}
	return nil
}

// subtract lowers a cached tally. The next Prune reads the exact value from the store.
func (p *Pruner) subtract(job string, kind Kind, amount Tally) {
	tally := &p.jobs[job].Tallies[kind]
	tally.Count -= amount.Count
	tally.Bytes -= amount.Bytes
	p.bytes[kind] -= amount.Bytes
	p.stale[job] = true
}

func (p *Pruner) subtractItem(item Item) {
	p.subtract(item.Job, item.Kind, Tally{1, item.Bytes})
	if item.OutputBytes > 0 {
		p.subtract(item.Job, item.Kind.Output(), Tally{1, item.OutputBytes})
	}
}

func (p *Pruner) deleteItems(ctx context.Context, items []Item) error {
	if len(items) == 0 {
		return nil
	}
	return p.store.Delete(ctx, items)
}

// deleteOldest deletes each job's oldest records of the given kinds that ended
// before the given time. It deletes as many as excess returns for the job.
func (p *Pruner) deleteOldest(ctx context.Context, jobs []string, kinds []Kind, before int64, excess func(*Usage) int64) error {
	for {
		jobs = slices.DeleteFunc(jobs, func(job string) bool { return p.jobs[job] == nil || excess(p.jobs[job]) <= 0 })
		if len(jobs) == 0 {
			return nil
		}
		var requests []Request
		for _, job := range jobs {
			limit := min(excess(p.jobs[job]), int64(pageItems/len(jobs)))
			for _, kind := range kinds {
				requests = append(requests, Request{job, kind, before, limit})
			}
		}
		lists, err := p.store.Oldest(ctx, requests)
		if err != nil {
			return err
		}
		var items []Item
		var unfinished []string
		for i, job := range jobs {
			first := i * len(kinds)
			oldest := slices.Concat(lists[first : first+len(kinds)]...)
			slices.SortFunc(oldest, func(a, b Item) int { return cmp.Or(cmp.Compare(a.FinishedAt, b.FinishedAt), cmp.Compare(a.Run, b.Run)) })
			limit := int(requests[first].Limit)
			if len(oldest) >= limit {
				oldest = oldest[:limit]
				unfinished = append(unfinished, job)
			}
			items = append(items, oldest...)
		}
		for _, item := range items {
			p.subtractItem(item)
		}
		if err := p.deleteItems(ctx, items); err != nil {
			return err
		}
		jobs = unfinished
	}
}

// jobsWith returns the jobs for which excess is positive, in order.
func (p *Pruner) jobsWith(excess func(*Usage) int64) []string {
	var jobs []string
	for job, usage := range p.jobs {
		if excess(usage) > 0 {
			jobs = append(jobs, job)
		}
	}
	slices.Sort(jobs)
	return jobs
}

func (p *Pruner) pruneByAge(ctx context.Context, before, newest int64) error {
	excess := func(u *Usage) int64 {
		switch {
		case u.OldestEnd >= before:
			return 0
		case u.HasJobRecord:
			return u.records() - newest
		}
		return u.records()
	}
	for jobs := range slices.Chunk(p.jobsWith(excess), pageJobs) {
		// Changed does not report a job that has gained a job record, so check again.
		withoutJobRecord := slices.DeleteFunc(slices.Clone(jobs), func(job string) bool { return p.jobs[job].HasJobRecord })
		if len(withoutJobRecord) > 0 {
			if err := p.readUsage(ctx, withoutJobRecord); err != nil {
				return err
			}
		}
		if err := p.deleteOldest(ctx, jobs, []Kind{Success, Failure}, before, excess); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pruner) pruneByCount(ctx context.Context, maxRuns int64) error {
	for _, kind := range []Kind{Failure, Success} {
		excess := func(u *Usage) int64 {
			if kind == Failure {
				return u.Tallies[Failure].Count - maxRuns
			}
			return u.Tallies[Success].Count - max(maxRuns-u.Tallies[Failure].Count, (maxRuns+1)/2)
		}
		for jobs := range slices.Chunk(p.jobsWith(excess), pageJobs) {
			if err := p.deleteOldest(ctx, jobs, []Kind{kind}, math.MaxInt64, excess); err != nil {
				return err
			}
		}
	}
	return nil
}
