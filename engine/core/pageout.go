package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// maxRetriesChecked is the most retries that a partition can have and still be evicted, because each change to the
	// partition would check them all.
	maxRetriesChecked = 64
	// maxTriggerPages limits, in pages, a job's paged triggers that wait in memory for a run of their own partition.
	maxTriggerPages = 16
)

// rowSaver completes the rows that a step has changed, and evicts those that have nothing to do.
type rowSaver struct {
	*step
	tables
}

// triggerCategory says which of its job's TriggerTotals count a paged trigger.
type triggerCategory uint8

const (
	categoryNotStored triggerCategory = iota
	categoryEnded
	categoryOrphaned
	categoryPaused
	categoryScheduled
)

func categoryOf(position *model.Position) triggerCategory {
	switch {
	case position.Next.IsZero() && position.AwaitedRun == 0:
		return categoryEnded
	case position.Orphaned():
		return categoryOrphaned
	case len(position.Pauses) > 0:
		return categoryPaused
	}
	return categoryScheduled
}

// totals returns the totals of one trigger in the category.
func (c triggerCategory) totals() model.TriggerTotals {
	return [...]model.TriggerTotals{
		categoryNotStored: {},
		categoryEnded:     {Stored: 1},
		categoryOrphaned:  {Stored: 1, Orphaned: 1},
		categoryPaused:    {Stored: 1, Paused: 1},
		categoryScheduled: {Stored: 1, Scheduled: 1},
	}[c]
}

// partitionTotalsOf depends only on stored data, so it gives the same result when the partition is read again.
func partitionTotalsOf(p *job) model.PartitionTotals {
	count := func(condition bool) int64 {
		if condition {
			return 1
		}
		return 0
	}
	stored := p.partition.stored
	active := stored && !p.removed()
	return model.PartitionTotals{
		Stored: count(stored), Paged: count(stored && p.extra().Paging != nil), Active: count(active),
		Failing: count(active && p.Failing), Overdue: count(active && p.Overdue), Stuck: count(active && p.health().Blocking.Stuck),
		Paused: count(active && p.PausedByHand), Unfinished: int64(len(p.runs)), Queued: p.Queued,
	}
}

// recount replaces a paged trigger's share of its job's totals.
func (t *trigger) recount(category triggerCategory) {
	if category != t.counted {
		t.job.rows.Triggers.Add(t.counted.totals(), -1)
		t.job.rows.Triggers.Add(category.totals(), 1)
		t.counted = category
		t.step.saveJob(t.job)
	}
}

// saveTrigger updates the totals and the WakeAt of a paged trigger, and evicts it if possible.
func (s *rowSaver) saveTrigger(t *trigger) {
	s.touchJob(t.job)
	if t.forgotten {
		t.recount(categoryNotStored)
		return
	}
	t.recount(categoryOf(new(t.Position())))
	if t.Extra().OrphanCause != t.Extra().CompileError {
		t.EditExtra().OrphanCause = t.Extra().CompileError
		t.dirty = true
	}
	wakeAt, evict := s.planTrigger(t)
	t.EditExtra().Paging = s.updatePaging(t.Extra().Paging, wakeAt, evict, &t.changeMarks)
	if !evict {
		// A trigger that waits for its own run has had its turn, so it may have to make room once that run ends.
		t.kept = t.kept || !t.waiter.isBlocked()
		return
	}
	t.job.rows.triggerPager.noteEvicted(model.WakeCursor{At: t.Extra().Paging.WakeAt, Name: t.Name()}, nextRunOf(new(t.Position())))
	s.triggers.drop(t)
}

// updatePaging returns a row's new Paging, and marks the row to be stored if necessary. A row that stays in memory may
// keep an earlier WakeAt than it needs.
func (s *rowSaver) updatePaging(stored *model.Paging, wakeAt time.Time, evict bool, marks *changeMarks) *model.Paging {
	if stored != nil && !marks.dirty {
		isEarlyEnough := cursor.EarliestSet(stored.WakeAt, wakeAt).Equal(stored.WakeAt)
		if stored.WakeAt.Equal(wakeAt) || isEarlyEnough && !evict {
			return stored
		}
	}
	marks.dirty = true
	return &model.Paging{WakeAt: wakeAt, Corrections: s.Ledger.Corrections}
}

// planTrigger returns when a paged trigger must be in memory, and whether it can leave memory until then.
func (s *rowSaver) planTrigger(t *trigger) (wakeAt time.Time, evict bool) {
	w := &t.waiter
	evict = !t.held && t.Extra().AwaitedRun == 0
	switch {
	case t.Def == nil && !t.Removed():
		return cursor.EarliestSet(t.Extra().Paging.WakeAt, t.Next), evict // Its job is removed.
	case w.isBlocked() && w.job.def.IsPartitioned():
		// These do not stop the pager, because other partitions must continue. Too many of them wait in the store
		// instead, and are checked less often the longer they have waited.
		if evict && int(t.job.rows.triggers.size) > maxTriggerPages*s.Paging.pageSize() {
			return roundUpToMillis(s.Now.Add(max(s.Now.Sub(t.Next)/4, minRecheckInterval))), true
		}
		return t.WaitingSince(), false
	case w.queued.heap != nil:
		wakeAt = cursor.Earlier(w.job.afterLastTurn(cursor.Later(t.WaitingSince(), t.DueAt()), s.Now), s.Now)
		return wakeAt, evict && !t.kept && !w.isContender() && s.rows.isCrowded(t.job)
	case w.timer.heap != nil:
		wakeAt = model.FromMillis(w.timer.rank().at)
		evict = evict && wakeAt.After(s.Now)
	case t.Ended():
		since, _ := idleSince(t)
		wakeAt = s.expiryOf(since)
	case !t.Removed():
		wakeAt = t.Next // It is parked, or the engine is stopping.
	}
	return cursor.EarliestSet(wakeAt, firstPauseEnd(t.Extra().Pauses)), evict
}

// expiryOf returns when the horizon will have passed the given time.
func (s *step) expiryOf(since time.Time) time.Time {
	return roundUpToMillis(s.Now.Add(since.Sub(s.Horizon()) + time.Millisecond))
}

// savePartition updates the totals and the WakeAt of a partition, and evicts or deletes it if possible.
func (s *rowSaver) savePartition(p *job) {
	state := p.partition
	s.touchJob(state.parent)
	state.parent.rows.assignedRuns += p.assignedRuns - state.countedRuns
	state.countedRuns = p.assignedRuns
	inUse := state.held || state.pending || state.boundTriggers > 0 || p.assignedRuns > 0 || p.requests != nil && p.requests.needsPage
	switch {
	case !inUse && p.isUnused() && (state.discarded || s.isObsolete(p)):
		s.deletePartition(p)
	case !p.isPageable():
		p.dirty = p.dirty || p.extra().Paging != nil || !state.stored
		p.editExtra().Paging = nil
	case !state.stored && p.hasNothingToStore():
		p.dirty = false
		if !inUse {
			s.evictPartition(p)
		}
	default:
		s.pagePartition(p, inUse)
	}
	deleted := state.discarded && p.forgotten
	state.stored = (state.stored || p.dirty) && !deleted
	if totals := partitionTotalsOf(p); totals != state.counted {
		state.parent.rows.Partitions.Add(state.counted, -1)
		state.parent.rows.Partitions.Add(totals, 1)
		state.counted = totals
		s.saveJob(state.parent)
	}
	if p.forgotten {
		s.runs.dropAll(p)
	}
}

// isPageable reports whether the partition may leave memory. One that has its own triggers may not.
func (j *job) isPageable() bool {
	return j.triggers.size == 0 && j.extra().RenamedTo == "" && (!j.active() || !j.def.FansOut())
}

// hasNothingToStore reports whether a new partition can do without a record. The records of its running runs name it.
func (j *job) hasNothingToStore() bool {
	isNew := j.last.Run == 0 && j.extra().StateVersion == 0 && j.health().Blocking.Run == 0 && !j.PausedByHand
	return isNew && j.Queued == 0 && len(j.runs) == int(j.assignedRuns) && (j.extra().Activity == nil || j.extra().Activity.ResumedAt.IsZero())
}

// isObsolete reports whether an idle partition has nothing that a later run would need.
func (s *rowSaver) isObsolete(p *job) bool {
	at := p.deletableSince()
	return !at.IsZero() && at.Before(s.Horizon()) && p.isPageable()
}

// deletableSince returns the time from which history.keep counts until the partition is deleted, or zero for never.
func (j *job) deletableSince() time.Time {
	if j.extra().Activity == nil || !j.extra().Activity.Idle || j.extra().userState != nil || j.PausedByHand {
		return time.Time{}
	}
	return cursor.Later(j.extra().Activity.At, j.extra().Activity.NextAt)
}

func (s *rowSaver) deletePartition(p *job) {
	// The store needs the record of a renamed partition once, to move what it knows about pruned history.
	p.dirty = p.extra().RenamedTo != ""
	p.partition.discarded = true
	s.batch.Changes.ForgottenJobs = append(s.batch.Changes.ForgottenJobs, p.Key)
	s.evictPartition(p)
}

func (s *rowSaver) pagePartition(p *job, inUse bool) {
	if p.assignedRuns > 0 {
		// A snapshot includes the partition as long as it has a running run, whatever its WakeAt is.
		if p.dirty || p.extra().Paging == nil {
			p.editExtra().Paging = s.updatePaging(nil, time.Time{}, false, &p.changeMarks)
		}
		return
	}
	wakeAt, evict := s.planPartition(p)
	evict = evict && !inUse
	p.editExtra().Paging = s.updatePaging(p.extra().Paging, wakeAt, evict, &p.changeMarks)
	if !evict {
		p.partition.kept = true
		return
	}
	p.partition.parent.rows.partitionPager.noteEvicted(model.WakeCursor{At: p.extra().Paging.WakeAt, Name: p.partition.name}, time.Time{})
	s.evictPartition(p)
}

// planPartition returns when a partition with no assigned run must be in memory, and whether it can leave until then.
func (s *rowSaver) planPartition(p *job) (wakeAt time.Time, evict bool) {
	if len(p.runs) > maxRetriesChecked || p.requests != nil && p.requests.needsPage {
		return earliestWakeAt(), false
	}
	var isDue, isContender bool
	for _, w := range p.waiters() {
		wakeAt = cursor.EarliestSet(wakeAt, s.wakeTimeOf(w))
		isDue = isDue || w.queued.heap != nil && !w.isBlocked() || w.timer.heap != nil && w.timer.rank().at <= s.Now.UnixMilli()
		isContender = isContender || w.isContender()
	}
	wakeAt = cursor.EarliestSet(cursor.EarliestSet(wakeAt, firstPauseEnd(p.extra().Pauses)), s.nextExpiry(p))
	parent := p.partition.parent
	if !parent.active() && p.extra().Paging != nil {
		wakeAt = cursor.EarliestSet(wakeAt, p.extra().Paging.WakeAt) // Its deadline is not known without a definition.
	}
	if p.waitsForLeftNode() {
		return wakeAt, false // The overview lists its work.
	}
	return wakeAt, !isDue || !p.partition.kept && !isContender && s.rows.isCrowded(parent)
}

// waiters returns the waiters of a job or partition, except for its triggers.
func (j *job) waiters() (waiters []*waiter) {
	for _, r := range j.runs {
		waiters = append(waiters, &r.waiter)
	}
	if j.requests != nil && len(j.requests.window) > 0 {
		waiters = append(waiters, &j.requests.waiter)
	}
	for _, w := range []*waiter{j.health().deadline, j.health().stuckTimer, j.partition.nodeLeft} {
		if w != nil {
			waiters = append(waiters, w)
		}
	}
	return waiters
}

// wakeTimeOf returns when one of a partition's waiters needs the partition in memory, or zero.
func (s *rowSaver) wakeTimeOf(w *waiter) time.Time {
	p := w.job
	if w.kind != forRetry && w.kind != forRequest {
		if w.timer.heap == nil {
			return time.Time{}
		}
		return model.FromMillis(w.timer.rank().at)
	}
	record, detail := w.record()
	switch {
	case w.isBlocked() || p.removed() || p.PausedByHand && !detail.Forced:
		return time.Time{} // Whatever ends that also brings the partition into memory.
	case detail.Forced && !record.DueAt.After(s.Now):
		return earliestWakeAt()
	}
	dueAt := record.DueAt
	if w.kind == forRequest {
		dueAt = s.requests.firstDueAt(p.requests)
	}
	// A partition that has just had its turn waits behind the others.
	return p.afterLastTurn(dueAt, s.Now)
}

// afterLastTurn returns the given time, or the partition's latest start if that is later. A start counts as no later
// than now, because the clock may have been set back.
func (j *job) afterLastTurn(at, now time.Time) time.Time {
	if j.partition == nil {
		return at
	}
	return cursor.Later(at, cursor.Earlier(model.FromMillis(j.partition.lastStart.at), now))
}

// nextExpiry returns when a partition becomes idle or is deleted, or zero.
func (s *rowSaver) nextExpiry(p *job) time.Time {
	since := p.extra().RemovedAt
	switch {
	case !since.IsZero():
	case !p.isUnused() || p.extra().Activity == nil:
	case p.extra().Activity.Idle:
		since = p.deletableSince()
	default:
		since = p.extra().Activity.At
	}
	if since.IsZero() {
		return since
	}
	return s.expiryOf(since)
}

// evictPartition takes a partition out of memory. The caller must drop its runs.
func (s *rowSaver) evictPartition(p *job) {
	for _, w := range p.waiters() {
		w.stopWaiting()
	}
	if p.health().blocked != nil {
		p.health().blocked.placeholder.stopWaiting()
	}
	if q := p.requests; q != nil {
		s.requests.setWindow(q, nil, -q.windowSize)
	}
	s.jobs.drop(p)
}

// saveOwner updates what a job that has rows derives from them.
func (s *rowSaver) saveOwner(j *job) {
	rows := j.rows
	if j.extra().RenamedTo != "" {
		s.touchJob(s.jobs.current(j))
	}
	rows.allPartitions, rows.allTriggers = s.rows.totals(j)
	s.rows.schedulePagers(j)
	for _, key := range j.extra().formerKeys {
		if former := s.jobs.byKey[key]; former.rows != nil {
			s.rows.schedulePagers(former)
		}
	}
}
