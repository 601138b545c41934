package cluster

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// A prefetch is discarded if the leader makes more commits, or writes more rows, before it needs the page.
const (
	maxTrackedCommits = 100
	maxTrackedWrites  = 10_000
)

// prefetcher reads the next page of a backlog of due triggers in the background, with their partitions.
// No run starts while the leader waits for a read, and a page takes longer to read than a commit takes.
//
// The leader goes on committing in the meantime. So a prefetched row is used only if none of those commits can have changed it.
type prefetcher struct {
	store store.Rows
	start func(work func(context.Context))
	// next is nil unless a page is being read or waits to be used.
	next *prefetch
	// reading is true while a read is in progress, even for a discarded prefetch. Further reads could use up the connections.
	reading atomic.Bool
	// partitions belong to the page that was used last, and are valid until the next commit.
	// The value is nil for a partition that does not exist.
	partitions map[string]*model.StoredPartition
}

type prefetch struct {
	filter store.DueFilter
	// rows is set once the reads have succeeded.
	rows atomic.Pointer[prefetchedRows]
	// The leader has made these commits, and written these triggers and partitions, since the prefetch began.
	commits           int
	writtenTriggers   map[model.TriggerID]bool
	writtenPartitions map[string]bool
}

type prefetchedRows struct {
	triggers   []model.Position
	partitions map[string]*model.StoredPartition
}

// dueTriggers is like [store.Rows.DueTriggers]. If more triggers may be due, it begins to read the next page.
func (p *prefetcher) dueTriggers(ctx context.Context, filter store.DueFilter) (page []model.Position, err error) {
	page = p.take(filter)
	if page == nil {
		page, err = p.store.DueTriggers(ctx, filter)
	}
	if err == nil && p.next == nil && !p.reading.Load() && isFullOfDueTriggers(page, filter) {
		filter.After = page[len(page)-1].WakeCursor()
		p.begin(filter)
	}
	return page, err
}

// isFullOfDueTriggers reports whether the page has filter.Limit triggers, and all are due.
// A later filter.Until would then give the same page.
func isFullOfDueTriggers(page []model.Position, filter store.DueFilter) bool {
	return len(page) > 0 && len(page) == filter.Limit && !page[len(page)-1].WakeCursor().At.After(filter.Until)
}

func (p *prefetcher) begin(filter store.DueFilter) {
	next := &prefetch{filter: filter, writtenTriggers: map[model.TriggerID]bool{}, writtenPartitions: map[string]bool{}}
	p.next = next
	p.reading.Store(true)
	p.start(func(ctx context.Context) {
		defer p.reading.Store(false)
		next.rows.Store(readPageWithPartitions(ctx, p.store, filter))
	})
}

// readPageWithPartitions returns nil if the page is not full of due triggers. It also returns nil after an error,
// which the leader's own read will report.
func readPageWithPartitions(ctx context.Context, db store.Rows, filter store.DueFilter) *prefetchedRows {
	triggers, err := db.DueTriggers(ctx, filter)
	if err != nil || !isFullOfDueTriggers(triggers, filter) {
		return nil
	}
	rows := &prefetchedRows{triggers: triggers, partitions: map[string]*model.StoredPartition{}}
	var keys []string
	for i := range triggers {
		if name := triggers[i].Partition; name != "" {
			key := model.PartitionKey(filter.Job, name)
			keys = append(keys, key)
			rows.partitions[key] = nil
		}
	}
	found, err := db.Partitions(ctx, keys...)
	if err != nil {
		return nil
	}
	for i := range found {
		rows.partitions[found[i].Record.Key] = &found[i]
	}
	return rows
}

// take returns the prefetched page if it is what the store would return now. Otherwise it returns nil.
func (p *prefetcher) take(filter store.DueFilter) []model.Position {
	next := p.next
	if next == nil || next.filter.Job != filter.Job {
		return nil
	}
	p.next = nil
	rows := next.rows.Load()
	if rows == nil || next.filter.After.Compare(filter.After) != 0 || !isFullOfDueTriggers(rows.triggers, filter) {
		return nil
	}
	if slices.ContainsFunc(rows.triggers, func(t model.Position) bool { return next.writtenTriggers[t.ID] }) {
		return nil
	}
	for key := range next.writtenPartitions {
		delete(rows.partitions, key)
	}
	p.partitions = rows.partitions
	return rows.triggers
}

// readPartitions is like [store.Rows.Partitions].
func (p *prefetcher) readPartitions(ctx context.Context, keys []string) ([]model.StoredPartition, error) {
	var found []model.StoredPartition
	var missing []string
	for _, key := range keys {
		switch partition, prefetched := p.partitions[key]; {
		case !prefetched:
			missing = append(missing, key)
		case partition != nil:
			found = append(found, *partition)
		}
	}
	p.partitions = nil
	if len(missing) == 0 {
		return found, nil
	}
	others, err := p.store.Partitions(ctx, missing...)
	return append(others, found...), err
}

// noteCommit must be called before each commit.
func (p *prefetcher) noteCommit(changes *model.Changes) {
	p.partitions = nil
	next := p.next
	if next == nil {
		return
	}
	next.commits++
	next.noteWrites(changes)
	tooMany := next.commits > maxTrackedCommits || len(next.writtenTriggers)+len(next.writtenPartitions) > maxTrackedWrites
	if tooMany || len(changes.Withdrawn) > 0 || slices.ContainsFunc(changes.Positions, next.mayBelongInPage) {
		p.next = nil
	}
}

func (p *prefetch) noteWrites(changes *model.Changes) {
	for i := range changes.Positions {
		p.writtenTriggers[changes.Positions[i].ID] = true
	}
	for _, id := range changes.ForgottenPositions {
		p.writtenTriggers[id] = true
	}
	for i := range changes.Jobs {
		p.writtenPartitions[changes.Jobs[i].Key] = true
	}
	for i := range changes.Runs {
		p.writtenPartitions[changes.Runs[i].PartitionKey()] = true
	}
	for _, state := range changes.UserStates {
		p.writtenPartitions[state.Job] = true
	}
	for _, key := range changes.ForgottenJobs {
		p.writtenPartitions[key] = true
	}
}

// mayBelongInPage reports whether a trigger is in the range that the prefetch reads.
func (p *prefetch) mayBelongInPage(trigger model.Position) bool {
	cursor := trigger.WakeCursor()
	return trigger.Job == p.filter.Job && !cursor.At.IsZero() && cursor.Compare(p.filter.After) > 0 && !cursor.At.After(p.filter.Until)
}
