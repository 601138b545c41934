package core

import (
	"cmp"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A job's partitions and added triggers are its rows. There can be millions, so most are paged: the store has them all,
// and a row is in memory only while it has something to do.
//
//   - Before a step, the leader reads the rows whose Paging.WakeAt has come (pager.go), and the rows that the step's
//     inputs name (lookups.go).
//   - The step first inserts those rows. Once it has a config, it activates them: it gives each a definition, and applies
//     the changes that the row has missed (pagein.go).
//   - At the end of the step, each changed row gets a new WakeAt. A row that has nothing to do is evicted (pageout.go).
//
// Every change to a row is committed with its step, so an evicted row needs no further write.

// PagingLimits bound the rows that are in memory. A field that is zero has its default. Tests use small values.
type PagingLimits struct {
	// UnpagedTriggers is how many added triggers of a job always stay in memory. A negative number means none.
	UnpagedTriggers int
	// PageSize is how many rows are read at once.
	PageSize int
}

func (l PagingLimits) unpagedTriggers() int { return cmp.Or(l.UnpagedTriggers, 100) }

func (l PagingLimits) pageSize() int { return cmp.Or(l.PageSize, 256) }

// rowState says why a row must stay in memory.
type rowState struct {
	// pending means that the row has not been activated yet.
	pending bool
	// held means that a query or a waiter needs the row after this step.
	held bool
	// kept means that the row has its place among the job's waiters, and is not evicted for lack of room.
	kept bool
}

// jobRows is the in-memory form of JobRecord.Rows, with the job's rows that are in memory.
type jobRows struct {
	model.JobRows
	partitions jobIndex
	// triggers are the paged triggers. The others are in job.triggers.
	triggers triggerSet

	// names are the partitions that for_each or each_node give the job, and isListed is the same as a set.
	names          []string
	isListed       map[string]bool
	fanOut         []*job
	representative *job

	// assignedRuns counts the runs of the partitions that are assigned to a node.
	assignedRuns int32
	// withdrawnUnhealthy is the partition that last stopped counting while it was unhealthy. It is "" if another
	// partition has recovered since.
	withdrawnUnhealthy string

	triggerPager, partitionPager pager
	alertTimer                   waiter

	// allPartitions and allTriggers are the totals, including those of the job's former keys. They are updated at the end
	// of each step.
	allPartitions model.PartitionTotals
	allTriggers   model.TriggerTotals
}

// noRows is never modified.
var noRows jobRows

// rowsOrEmpty returns the job's rows for reading.
func (j *job) rowsOrEmpty() *jobRows {
	if j.rows == nil {
		return &noRows
	}
	return j.rows
}

// anyLeft reports whether any row is in the store or in memory.
func (r *jobRows) anyLeft() bool {
	return r.Partitions.Stored+r.Triggers.Stored > 0 || r.triggers.size > 0 || r != &noRows && r.partitions.Len() > 0
}

// rowTable tracks which rows must be read, activated or looked at again.
type rowTable struct {
	*step
	jobs *jobTable
	// owners are the jobs that have rows. scanning are those that have a Scan.
	owners, scanning jobIndex
	// pagers are ordered by when they next read a page.
	pagers heap[*pager]

	pendingTriggers []*trigger
	// wanted are the keys of partitions to read before the next step. wantedRuns are requests whose inputs it needs.
	wanted     []string
	wantedRuns []event.RunID
	// parked are the waiters that wait for those reads.
	parked []*waiter
	// held are the partitions, and heldTriggers the triggers, whose rowState.held is set.
	held         []*job
	heldTriggers []*trigger
}

// of returns the job's rows, and creates them if necessary.
func (t *rowTable) of(j *job) *jobRows {
	if j.rows == nil {
		j.rows = &jobRows{partitions: newJobIndex()}
		j.rows.triggerPager.init(j, model.TriggerRows)
		j.rows.partitionPager.init(j, model.PartitionRows)
		j.rows.alertTimer.init(forPartitionAlerts, j, int64(j.Digest>>1))
		t.owners.add(j)
	}
	return j.rows
}

// prepareFirst is called before a paged trigger is created. If it is the job's first row, no scan is needed for it.
func (t *rowTable) prepareFirst(j *job) {
	if j.rows == nil {
		t.of(j)
		t.scanIfEdited(j)
	}
}

// load restores the rows of a job that was read from the store.
func (t *rowTable) load(j *job) {
	if j.extra().Rows == nil {
		return
	}
	rows := t.of(j)
	rows.JobRows = *j.extra().Rows
	t.scanning.set(j, rows.Scan.Kind != "")
	runnable := !j.removed() || j.extra().RenamedTo != ""
	rows.triggerPager.start(t, rows.Triggers.Stored > 0, runnable)
	rows.partitionPager.start(t, rows.Partitions.Paged > 0, runnable)
}

// forget is called when a job is deleted.
func (t *rowTable) forget(j *job) {
	if j.rows == nil {
		return
	}
	t.owners.remove(j)
	t.scanning.remove(j)
	j.rows.triggerPager.scheduled.remove()
	j.rows.partitionPager.scheduled.remove()
	j.rows.alertTimer.stopWaiting()
}

// partition returns one of the job's partitions, and creates it if it does not exist. If it may be in the store,
// partition returns nil, and the next step will have it.
func (t *rowTable) partition(j *job, name string) *job {
	key := model.PartitionKey(j.Key, name)
	if p := t.jobs.byKey[key]; p != nil {
		return p
	}
	if partitions, _ := t.totals(j); partitions.Paged > 0 {
		t.wanted = append(t.wanted, key)
		return nil
	}
	return t.jobs.getOrAdd(key)
}

// totals sums the rows under the job's key and under its former keys, as of the end of the previous step.
func (t *rowTable) totals(j *job) (partitions model.PartitionTotals, triggers model.TriggerTotals) {
	if j.rows == nil {
		return partitions, triggers
	}
	partitions = j.rows.Partitions
	triggers = j.rows.Triggers
	for _, key := range j.extra().formerKeys {
		former := t.jobs.byKey[key].rowsOrEmpty()
		partitions.Add(former.Partitions, 1)
		triggers.Add(former.Triggers, 1)
	}
	return partitions, triggers
}

// park suspends a waiter until the rows that it needs have been read and activated.
func (t *rowTable) park(w *waiter) {
	w.stopWaiting()
	t.parked = append(t.parked, w)
	t.hold(w.job)
	if w.kind == forTrigger {
		t.holdTrigger(w.trigger)
	}
}

// hold keeps a partition in memory until the next step. It does nothing for other jobs.
func (t *rowTable) hold(j *job) {
	if j != nil && j.partition != nil && !j.partition.held {
		j.partition.held = true
		t.held = append(t.held, j)
	}
}

func (t *rowTable) holdTrigger(trigger *trigger) {
	if trigger != nil && !trigger.held {
		trigger.held = true
		t.heldTriggers = append(t.heldTriggers, trigger)
	}
}

// release undoes the holds of the previous step.
func (t *rowTable) release() {
	for _, p := range t.held {
		p.partition.held = false
		t.touchJob(p)
	}
	for _, trigger := range t.heldTriggers {
		trigger.held = false
		trigger.touch()
	}
	t.held = reuse(t.held)
	t.heldTriggers = reuse(t.heldTriggers)
}

// revisit has a paged trigger activated again, after its job has changed.
func (t *rowTable) revisit(trigger *trigger) {
	if !trigger.pending {
		trigger.pending = true
		t.pendingTriggers = append(t.pendingTriggers, trigger)
	}
}

// revisitAll is like revisit for all the job's paged triggers that are in memory.
func (t *rowTable) revisitAll(j *job) {
	for trigger := range j.rowsOrEmpty().triggers.all() {
		t.revisit(trigger)
	}
}

// beginScan starts a visit to all of the job's stored rows. Activating each brings it up to date.
func (t *rowTable) beginScan(j *job) {
	if j.rows != nil && j.rows.Triggers.Stored+j.rows.Partitions.Paged > 0 {
		j.rows.Scan = model.RowScan{Kind: model.TriggerRows}
		t.scanning.add(j)
		t.saveJob(j)
	}
}

// scanIfEdited begins a scan if the active config has changed a setting that the job's rows depend on.
func (t *rowTable) scanIfEdited(j *job) {
	if j.rows == nil || !j.active() {
		return
	}
	if digest := t.Config.RowsDigest(j.def); digest != j.rows.Digest {
		j.rows.Digest = digest
		t.saveJob(j)
		t.beginScan(j)
	}
}
