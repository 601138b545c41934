package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxRowPagesPerStep bounds how many jobs get a page of due rows in one step.
const maxRowPagesPerStep = 16

// RowPage is a page of a job's triggers or partitions, which the caller reads from the store before a step.
type RowPage struct {
	Job  string
	Kind model.RowKind
	// A page of a scan has the rows whose names follow After.Name. Any other page has the rows that are due by Until,
	// as a store.DueFilter selects them.
	IsScan bool
	After  model.WakeCursor
	Until  time.Time
	Limit  int

	// The caller fills in one of these. In a scan, only the names of the partitions are needed.
	Triggers   []model.Position
	Partitions []model.WakeCursor
}

// pager brings one job's paged triggers, or its paged partitions, into memory as they become due.
type pager struct {
	job  *job
	kind model.RowKind
	// Every row that is not in memory comes after the cursor, and has no WakeAt before nextAt. If nextAt is zero, no
	// such row has a WakeAt.
	cursor model.WakeCursor
	nextAt time.Time
	// nextRun is the next scheduled time of the trigger that wakes at nextAt, or zero if that trigger will not run.
	nextRun   time.Time
	scheduled handle[*pager]
}

func (p *pager) init(j *job, kind model.RowKind) {
	p.job = j
	p.kind = kind
	p.scheduled.item = p
}

// start makes a new engine read the first page.
func (p *pager) start(t *rowTable, hasRows, runnable bool) {
	if hasRows {
		p.nextAt = earliestWakeAt()
		p.schedule(t, runnable)
	}
}

func (p *pager) schedule(t *rowTable, enabled bool) {
	if enabled && !p.nextAt.IsZero() {
		t.pagers.put(&p.scheduled, rank{at: p.nextAt.UnixMilli(), tieBreak: int64(p.job.Digest >> 1)})
	} else {
		p.scheduled.remove()
	}
}

func (p *pager) hasDueRows(now time.Time) bool { return !p.nextAt.IsZero() && !p.nextAt.After(now) }

// noteEvicted keeps the rule for cursor and nextAt when a row leaves memory.
func (p *pager) noteEvicted(row model.WakeCursor, nextRun time.Time) {
	if row.At.IsZero() {
		return
	}
	if row.Compare(p.cursor) <= 0 {
		p.cursor = model.WakeCursor{At: row.At}
	}
	if p.nextAt.IsZero() || row.At.Before(p.nextAt) {
		p.nextAt = row.At
		p.nextRun = nextRun
	}
}

// advance moves past a page, and returns how many of its rows are due.
func (p *pager) advance(page *RowPage) (due int) {
	count := page.len()
	due = page.countDue()
	if due > 0 {
		p.cursor = page.cursorAt(due - 1)
	}
	p.nextAt = time.Time{}
	p.nextRun = time.Time{}
	if due < count || count == page.Limit {
		p.nextAt = page.cursorAt(count - 1).At
		if p.kind == model.TriggerRows {
			p.nextRun = nextRunOf(&page.Triggers[count-1])
		}
	}
	return due
}

func nextRunOf(position *model.Position) time.Time {
	if categoryOf(position) != categoryScheduled {
		return time.Time{}
	}
	return position.Next
}

func (page *RowPage) len() int { return len(page.Triggers) + len(page.Partitions) }

func (page *RowPage) cursorAt(i int) model.WakeCursor {
	if page.Kind == model.PartitionRows {
		return page.Partitions[i]
	}
	return page.Triggers[i].WakeCursor()
}

// countDue returns how many of the page's rows the step uses. The last row may only tell when the next page is due.
func (page *RowPage) countDue() int {
	count := page.len()
	if count > 0 && !page.IsScan && page.cursorAt(count-1).At.After(page.Until) {
		return count - 1
	}
	return count
}

// PendingRowPages lists the pages of rows that the caller must read before a step at the given time. The caller passes
// them in Inputs.RowPages.
func (s *State) PendingRowPages(now time.Time) (pages []RowPage) {
	t := s.rows
	limit := t.Paging.pageSize()
	now = truncateToMillis(now)
	if at := t.nextPageAt(); !at.IsZero() && !at.After(now) {
		for _, p := range t.pagers.first(maxRowPagesPerStep) {
			if p.hasDueRows(now) {
				pages = append(pages, RowPage{Job: p.job.Key, Kind: p.kind, After: p.cursor, Until: t.pageEnd(p, now), Limit: limit})
			}
		}
	}
	// Each renamed partition that has requests stays in memory until they have been moved.
	if t.scanning.Len() > 0 && s.renamer.movingPartitions() < limit {
		j := t.scanning.page("", 1)[0]
		scan := j.rows.Scan
		pages = append(pages, RowPage{Job: j.Key, Kind: scan.Kind, IsScan: true, After: model.WakeCursor{Name: scan.After}, Limit: limit})
	}
	return pages
}

// pageEnd returns the latest WakeAt for a page. While a job is paused, only manual runs wake its partitions.
func (t *rowTable) pageEnd(p *pager, now time.Time) time.Time {
	if p.kind == model.PartitionRows && t.jobs.current(p.job).Paused {
		return earliestWakeAt()
	}
	return now
}

// nextPageAt returns when a page of due rows is next needed, or zero.
func (t *rowTable) nextPageAt() time.Time {
	if t.pagers.len() == 0 || t.stopping || t.Ledger.Standby || t.Ledger.Restored {
		return time.Time{}
	}
	return model.FromMillis(t.pagers.entries[0].rank.at)
}

// needsStep reports whether the next step has rows to read or to activate, whatever the time is.
func (t *rowTable) needsStep() bool {
	return t.scanning.Len()+len(t.wanted)+len(t.parked) > 0
}

// schedulePagers lets the job's pagers read pages only while the job can use more rows.
func (t *rowTable) schedulePagers(j *job) {
	current := t.jobs.current(j)
	mayRead := func(p *pager) bool {
		return current.active() && !j.forgotten && (current.backlog() < t.maxBacklog() || t.hasNextTurn(current, p))
	}
	triggers, partitions := &j.rows.triggerPager, &j.rows.partitionPager
	triggers.schedule(t, mayRead(triggers))
	if current.Paused {
		partitions.schedule(t, current.active() && !partitions.nextAt.After(earliestWakeAt()))
	} else {
		partitions.schedule(t, mayRead(partitions))
	}
}

// hasNextTurn reports whether the pager's next row has waited longer than the job's first waiter in memory. Without this
// rule, waiters that never leave memory could keep the backlog full, and the rows in the store would starve.
func (t *rowTable) hasNextTurn(j *job, p *pager) bool {
	if j.turns == nil || j.turns.contender == nil || p.nextAt.UnixMilli() >= j.turns.contenderRank.at {
		return false
	}
	rows := j.rowsOrEmpty()
	inMemory := int(rows.triggers.size) + rows.partitions.Len() - len(rows.fanOut)
	return inMemory < maxTriggerPages*t.Paging.pageSize()
}

// maxBacklog is the backlog at which a job's pagers stop.
func (t *rowTable) maxBacklog() int { return 2 * t.Paging.pageSize() }

// backlog counts the waiters that any further due row of the job would have to wait behind.
func (j *job) backlog() (count int) {
	if j.turns != nil {
		count = j.turns.rest.len()
	}
	if j.health().blocked != nil && !j.def.IsPartitioned() {
		count += j.health().blocked.triggers.len()
	}
	return count
}

// isCrowded reports whether a row that has just become due must wait in the store. That is so if the job has too many
// waiters, or if the row would overtake others that wait in the store.
func (t *rowTable) isCrowded(j *job) bool {
	backlog := j.backlog()
	waitingInStore := j.rows.triggerPager.hasDueRows(t.Now) || j.rows.partitionPager.hasDueRows(t.Now)
	return backlog >= 3*t.maxBacklog() || backlog >= t.maxBacklog() && waitingInStore
}

// continueScan moves a scan past a page.
func (t *rowTable) continueScan(j *job, page *RowPage) {
	scan := &j.rows.Scan
	switch {
	case page.len() == page.Limit:
		scan.After = page.cursorAt(page.len() - 1).Name
	case scan.Kind == model.TriggerRows:
		*scan = model.RowScan{Kind: model.PartitionRows}
	default:
		*scan = model.RowScan{}
		t.scanning.remove(j)
	}
	t.saveJob(j)
}
