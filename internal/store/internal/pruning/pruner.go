package pruning

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/model"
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
	// jobs has the usage for each result of [JobHistory].
	jobs map[string]*Usage
	// partitions has the usage of the partitions that are being pruned.
	partitions map[string]*Usage
	// rules is a copy of the store's, or zero if they must be read again.
	rules Rules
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
	limits := limits{before: runsql.CeilMillis(keep.Before), newest: int64(keep.Newest), maxRuns: int64(keep.MaxRuns)}
	for i := range audit {
		if err := p.pruneAudit(ctx, &audit[i], limits.before, maxSize); err != nil {
			return err
		}
	}
	if err := p.pruneJobs(ctx, limits); err != nil {
		return err
	}
	if err := p.prunePartitions(ctx, limits); err != nil {
		return err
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
		p.rules = Rules{}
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

// subtract lowers a cached tally of a job. The next Prune reads the exact value from the store.
func (p *Pruner) subtract(history string, kind Kind, amount Tally) {
	p.stale[history] = true
	if usage := p.jobs[history]; usage != nil { // It is nil if its first record was committed during this Prune.
		usage.Tallies[kind].subtract(amount)
		p.bytes[kind] -= amount.Bytes
	}
}

func (t *Tally) subtract(amount Tally) {
	t.Count -= amount.Count
	t.Bytes -= amount.Bytes
}

func (p *Pruner) subtractItem(item Item) {
	history := JobHistory(item.Job, item.Partition)
	p.subtract(history, item.Kind, Tally{1, item.Bytes})
	if item.OutputBytes > 0 {
		p.subtract(history, item.Kind.Output(), Tally{1, item.OutputBytes})
	}
	if usage := p.partitions[model.PartitionKey(item.Job, item.Partition)]; usage != nil {
		usage.Tallies[item.Kind].subtract(Tally{1, item.Bytes})
	}
}

func (p *Pruner) deleteItems(ctx context.Context, items []Item) error {
	if len(items) == 0 {
		return nil
	}
	return p.store.Delete(ctx, items)
}
