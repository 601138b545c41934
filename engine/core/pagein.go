package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// rowLoader brings rows into memory, and applies the changes that they have missed while they were paged out.
type rowLoader struct {
	*editor
	renamer  *renamer
	clock    *clockWatcher
	recovery *recovery
	sweeper  *sweeper
}

// insert adds the rows that were read for the step. They stay pending until activate is called.
func (l *rowLoader) insert(in *Inputs) {
	l.rows.release()
	l.rows.wanted = nil
	l.rows.wantedRuns = nil
	for i := range in.Partitions {
		l.insertPartition(&in.Partitions[i])
	}
	for _, key := range in.PartitionKeys {
		l.jobs.getOrAdd(key) // The store does not have it, so it is new.
	}
	for i := range in.RowPages {
		l.insertPage(&in.RowPages[i])
	}
	for i := range in.Triggers {
		l.insertTrigger(&in.Triggers[i])
	}
}

func (l *rowLoader) insertPartition(stored *model.StoredPartition) {
	p := l.jobs.load(&stored.Record)
	p.editExtra().userState = stored.State
	for _, record := range stored.Retries {
		l.runs.load(p, record)
	}
	l.requests.loadFront(p, stored.Queued)
	p.partition.counted = partitionTotalsOf(p)
}

func (l *rowLoader) insertPage(page *RowPage) {
	j := l.jobs.byKey[page.Job]
	l.touchJob(j)
	count := page.len()
	switch {
	case page.IsScan:
		l.rows.continueScan(j, page)
	case page.Kind == model.TriggerRows:
		count = j.rows.triggerPager.advance(page)
	default:
		count = j.rows.partitionPager.advance(page)
	}
	for i := range count {
		if page.Kind == model.TriggerRows {
			if t := l.insertTrigger(&page.Triggers[i]); t != nil && !page.IsScan {
				t.kept = true
			}
		} else if p := l.jobs.byKey[model.PartitionKey(j.Key, page.Partitions[i].Name)]; p != nil && !page.IsScan {
			p.partition.kept = true
		}
	}
}

// insertTrigger returns the trigger with the position's id, and adds it if it is not in memory.
//
// It returns nil for an unknown trigger that is not paged. Only a later leader can have stored such a trigger, so the
// store will refuse this step's commit.
func (l *rowLoader) insertTrigger(position *model.Position) *trigger {
	j := l.jobs.getOrAdd(position.Job)
	t := j.triggerWithID(position.ID)
	switch {
	case t == nil && position.Paging != nil:
		t = l.triggers.load(j, *position)
	case t != nil && t.paged():
		l.rows.revisit(t)
	}
	return t
}

// pageOutExcess turns the added triggers beyond the limit into paged triggers. A store of an earlier release has none
// that are paged.
func (l *rowLoader) pageOutExcess(j *job) {
	excess := int(j.triggers.addedCount) - l.Paging.unpagedTriggers()
	for t := j.triggers.last; t != nil && excess > 0; {
		previous := t.previous
		if t.Added() != nil && !t.Spec.Startup() {
			excess--
			pauses := j.pausesOf(t.Name())
			l.jobs.setPauses(j, t.Name(), nil)
			j.triggers.remove(t)
			t.upcoming.remove()
			t.EditExtra().Paging = &model.Paging{Corrections: l.Ledger.Corrections}
			t.EditExtra().Pauses = pauses
			l.rows.of(j).triggers.add(t)
			t.SavePosition()
			l.rows.revisit(t)
			if t.Removed() {
				j.rows.Digest = 0 // Only a scan can reactivate the trigger.
			}
		}
		t = previous
	}
}

// activate activates the pending rows.
func (l *rowLoader) activate() {
	if len(l.jobs.pendingPartitions)+len(l.rows.pendingTriggers) == 0 {
		return
	}
	for _, p := range growing(&l.jobs.pendingPartitions) {
		l.activateStoredPartition(p)
	}
	l.jobs.pendingPartitions = reuse(l.jobs.pendingPartitions)
	for _, t := range l.rows.pendingTriggers {
		t.pending = false
		if !t.forgotten {
			l.activateTrigger(t)
		}
	}
	l.rows.pendingTriggers = reuse(l.rows.pendingTriggers)
	l.endEdit()
}

func (l *rowLoader) activateStoredPartition(p *job) {
	parent := p.partition.parent
	p.partition.pending = false
	l.touchJob(p)
	if parent.extra().RenamedTo != "" {
		l.renamer.movePartition(p, l.jobs.current(parent))
		return
	}
	if rows := parent.rows; rows.isListed[p.partition.name] && len(rows.fanOut) < len(rows.names) && !slices.Contains(rows.fanOut, p) {
		rows.fanOut = append(rows.fanOut, p) // It was paged when the job began to fan out.
		l.chooseRepresentative(parent)
	}
	l.definePartition(p)
	if p.extra().Paging == nil {
		return
	}
	if l.missedRestore(p.extra().Paging) {
		l.recovery.skipDueRetries(p)
	}
	if l.missedRewind(p.extra().Paging) {
		l.clock.rewindJob(p)
	}
	if p.extra().Paging.Corrections != l.Ledger.Corrections {
		p.editExtra().Paging = &model.Paging{WakeAt: p.extra().Paging.WakeAt, Corrections: l.Ledger.Corrections}
		l.saveJob(p)
	}
	switch horizon := l.Horizon(); {
	case parent.expired(horizon) || p.expired(horizon):
		l.sweeper.forgetJob(p)
	case p.isUnused() && p.extra().Activity != nil && p.extra().Activity.At.Before(horizon):
		l.health.markIdle(p)
	}
}

func (l *rowLoader) missedRestore(paging *model.Paging) bool {
	return paging.Corrections.Restores < l.Ledger.Corrections.Restores
}

func (l *rowLoader) missedRewind(paging *model.Paging) bool {
	return paging.Corrections.Rewinds < l.Ledger.Corrections.Rewinds
}

// expired reports whether the job or partition was removed before the horizon, so that it is to be deleted.
func (j *job) expired(horizon time.Time) bool {
	return !j.active() && !j.disabled() && j.removed() && j.extra().RemovedAt.Before(horizon)
}

// isUnused reports whether the job or partition has no work.
func (j *job) isUnused() bool { return len(j.runs) == 0 && j.Queued == 0 }

func (l *rowLoader) activateTrigger(t *trigger) {
	l.pagingIn = t.Spec == nil
	defer func() { l.pagingIn = false }()
	t.touch()
	if !l.catchUp(t) {
		return
	}
	if t.job.extra().RenamedTo != "" {
		l.renamer.moveTrigger(t, l.jobs.current(t.job))
		if !l.catchUp(t) {
			return
		}
	}
	j := t.job
	switch namesake := j.namesakeOf(t); {
	case namesake != nil && namesake.ID > t.ID:
		l.renamer.forgetDuplicate(t)
		return
	case namesake != nil:
		l.renamer.forgetDuplicate(namesake)
	}
	if !j.active() {
		l.suspendTrigger(t)
		return
	}
	if t.Def != nil && l.Config.IsTriggerCurrent(j.def, t.Def) {
		l.triggers.resetTimer(t)
	} else {
		t = l.recompileTrigger(t)
	}
	if t.forgotten || !t.paged() {
		return
	}
	l.endExpiredTriggerPauses(t)
	if since, idle := idleSince(t); idle && !t.InGracePeriod() && since.Before(l.Horizon()) {
		l.sweeper.forgetTrigger(t)
	}
}

// namesakeOf returns another added trigger with the name of t, or nil. There can be one after two jobs were merged.
func (j *job) namesakeOf(t *trigger) *trigger {
	return j.findTrigger(t.Name(), func(other *trigger) bool { return other != t && other.Added() != nil })
}

// suspendTrigger handles a paged trigger whose job is removed. Unlike other triggers it is not marked as removed,
// because most of the job's paged triggers are not in memory. It is deleted together with the job.
func (l *rowLoader) suspendTrigger(t *trigger) {
	if !l.ensureSchedule(t) {
		return
	}
	t.Def = nil
	l.triggers.resetTimer(t)
	if j := t.job; j.expired(l.Horizon()) {
		t.SkipRemovedThrough(cursor.JustBefore(j.extra().RemovedAt))
		l.sweeper.forgetTrigger(t)
	}
}

// catchUp applies what has happened to a paged trigger's job, to the store and to the clock since the trigger was saved.
// It reports false if the trigger has been deleted.
func (l *rowLoader) catchUp(t *trigger) bool {
	rows := t.job.rows
	deleted := t.ID <= rows.DeletedThrough || t.orphaned() && t.Extra().RemovedAt.Before(rows.OrphansDeletedAt)
	hasAllCorrections := t.Extra().Paging.Corrections == l.Ledger.Corrections
	if !deleted && !t.missedTimesBefore(rows.ResumedAt) && !t.missedTimesBefore(rows.ReturnedAt) && hasAllCorrections {
		return true
	}
	if !l.ensureSchedule(t) {
		return false
	}
	if l.missedRestore(t.Extra().Paging) && !t.Removed() {
		l.recovery.skipOwedTimes(t)
	}
	if l.missedRewind(t.Extra().Paging) {
		t.set().update(t, t.Rewind)
		extra := t.EditExtra()
		extra.Pauses = slices.Clone(extra.Pauses)
		for i := range extra.Pauses {
			pause := &extra.Pauses[i]
			pause.Until = cursor.Earlier(pause.Until, l.Now.Add(pause.Length))
		}
	}
	if t.Extra().Paging.Corrections != l.Ledger.Corrections {
		t.EditExtra().Paging = &model.Paging{WakeAt: t.Extra().Paging.WakeAt, Corrections: l.Ledger.Corrections}
		t.SavePosition()
	}
	if deleted {
		t.SkipRemovedThrough(cursor.Earlier(rows.OrphansDeletedAt, l.Now))
		l.triggers.forget(t)
		return false
	}
	l.skipInterruptions(t, rows)
	return true
}

// skipInterruptions skips a paged trigger's scheduled times from before its job last returned, or was last resumed.
func (l *rowLoader) skipInterruptions(t *trigger, rows *jobRows) {
	if rows.ResumedAt.Before(rows.ReturnedAt) {
		t.skipPausedBefore(rows.ResumedAt)
	}
	// A one-shot trigger is treated like a queued request, which runs when its job returns.
	if t.missedTimesBefore(rows.ReturnedAt) && !t.OneShot() {
		t.SkipRemovedThrough(cursor.JustBefore(cursor.Earlier(rows.ReturnedAt, l.Now)))
	}
	t.skipPausedBefore(rows.ResumedAt)
}

// missedTimesBefore reports whether the trigger existed at the given time, and has an earlier time that has no record.
func (t *trigger) missedTimesBefore(at time.Time) bool {
	return !t.Finished() && !t.Removed() && t.Next.Before(at) && t.LoadedAt.Before(at)
}

// skipPausedBefore skips the trigger's scheduled times from before a pause ended.
func (t *trigger) skipPausedBefore(resumedAt time.Time) {
	if t.missedTimesBefore(resumedAt) {
		t.Skip(cursor.JustBefore(cursor.Earlier(resumedAt, t.step.Now)), event.ReasonPaused)
		t.EndWait()
	}
}

// resumeParked lets the waiters try again that were waiting for rows.
func (l *rowLoader) resumeParked(found *foundRecords) {
	for _, w := range l.rows.parked {
		switch {
		case w.kind == forRequest:
			l.requests.restoreFirstInputs(w.job.requests, found)
			l.requests.arm(w.job.requests)
		case !w.trigger.forgotten:
			l.triggers.resetTimer(w.trigger)
		}
	}
	l.rows.parked = reuse(l.rows.parked)
}
