package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// run is a run that has started and has no outcome yet.
type run struct {
	state runState
	// startPending means that the run is assigned to a node, and that its start does not count towards the rates of its
	// limits yet.
	startPending bool
	// maybeHandled is true if the run's result may already have been applied, in a commit that the store has since
	// lost. See mayHaveBeenHandled.
	maybeHandled bool

	job *job
	// record and detail are what is stored. runTable.save sets record.Detail from detail.
	record model.Run
	detail model.Detail
	// trigger is the trigger that started the run. It is nil if the run came from a request or was loaded from the
	// store.
	trigger *trigger
	// pool is the pool in which the run occupies a slot, or nil.
	pool *pool
	// limits are the named limits that the run holds.
	limits []*limit
	// assignedAt is when the run was last assigned to a node, and dueAt is when that attempt became due.
	assignedAt, dueAt time.Time
	// outputTail is Result.OutputTail. It is set only while that result is applied.
	outputTail string

	waiter waiter
	// These are the run's indexes in runTable.byAge, job.runs and pool.runs.
	byAge                   handle[*run]
	indexInJob, indexInPool int
	// retryInputBytes is the run's share of runTable.retryInputBytes.
	retryInputBytes int
}

func (r *run) assigned() bool { return r.state.assigned() }

func (r *run) ticket() model.Ticket {
	return model.Ticket{Run: r.record.ID, Assignment: r.detail.Assignment, Epoch: r.detail.Epoch, StateVersion: r.job.extra().StateVersion}
}

// unassign takes the run back from its node. Its ticket is then no longer valid.
func (r *run) unassign() {
	r.releaseLimits()
	r.setState(runReturned)
	if r.pool != nil {
		r.pool.freeSlot(r)
	}
	r.record.Session = 0
	r.detail.Epoch = 0
	r.detail.MaybeClaimed = false
	r.detail.MaybeEnded = false
	r.detail.Restored = false
	r.detail.Progress = nil
	r.detail.CheckpointVersion = 0
	r.detail.Assignment++
}

// data returns the trigger's own data, and the job's data merged with it. Both come from the active config, so that a
// retry picks up corrections to the file. If the trigger was removed, the copy of its data in the run's detail is
// used.
func (r *run) data() (own, merged *data.Value) {
	j, label := r.job, r.record.Trigger
	t := r.trigger
	if t == nil || t.Def == nil {
		t = j.definedTrigger(r.record.ScheduledBy(), label)
	}
	if t != nil {
		return t.Def.Own, t.Def.Data
	}
	if t := j.requestTrigger(label); t != nil {
		return t.Own, t.Data
	}
	return r.detail.Data, data.Merge(j.def.Data, r.detail.Data)
}

// definedTrigger returns the trigger with a schedule that a record's trigger id and label refer to now, or nil.
func (j *job) definedTrigger(id model.TriggerID, label string) *trigger {
	if t := j.triggerWithID(id); t != nil && t.Def != nil {
		return t
	}
	// An edit can give an unnamed trigger's label to a different trigger, so a run that has a trigger id matches only
	// named triggers by label. A run that came from a request has no trigger id, and can match any trigger.
	return j.findTrigger(label, func(t *trigger) bool { return t.Def != nil && (t.Name() != "" || id == 0) })
}

// runTable holds the unfinished runs.
type runTable struct {
	*step
	byID map[event.RunID]*run
	// byAge is ordered by id.
	byAge heap[*run]
	// retryInputBytes is the size of the inputs that are in memory for runs that await a retry.
	retryInputBytes int
	// runsToDropInputs are the runs whose inputs would make retryInputBytes exceed maxWaitingBytes. Their inputs are dropped
	// from memory at the end of the step.
	runsToDropInputs []*run
	// versionDetail is the latest result of detailWithVersion.
	versionDetail *model.Detail
	// finished are the runs that a result has finished in this step.
	finished []*run
	// freeList holds zeroed runs that add can use again, which saves the largest allocation of a run.
	freeList []*run
}

// maxFreeRuns limits the length of runTable.freeList.
const maxFreeRuns = 1024

// newRun returns a zero run.
func (t *runTable) newRun() *run {
	last := len(t.freeList) - 1
	if last < 0 {
		return &run{}
	}
	r := t.freeList[last]
	t.freeList = swapRemove(t.freeList, last)
	return r
}

// recycleFinished must be called at the end of the step, when nothing uses the finished runs any more.
func (t *runTable) recycleFinished() {
	for _, r := range t.finished[:min(len(t.finished), maxFreeRuns-len(t.freeList))] {
		*r = run{}
		t.freeList = append(t.freeList, r)
	}
	t.finished = reuse(t.finished)
}

// add returns a new run in the state runNew. It is not stored until save is called.
func (t *runTable) add(j *job, record *model.Run) *run {
	r := t.newRun()
	r.record = *record
	j.assign(&r.record)
	if record.Detail != nil {
		r.detail = *record.Detail
	}
	r.waiter.init(forRetry, j, int64(record.ID))
	r.waiter.run = r
	r.byAge.item = r
	t.byID[record.ID] = r
	t.byAge.put(&r.byAge, rank{tieBreak: int64(record.ID)})
	t.attach(r, j)
	return r
}

func (t *runTable) load(j *job, record model.Run) *run {
	r := t.add(j, &record)
	r.assignedAt = record.StartedAt
	r.state = storedState(r)
	if r.assigned() {
		j.assignedRuns++
		r.startPending = r.state != runRunning || r.detail.AwaitsConfirmation
	}
	return r
}

func (t *runTable) attach(r *run, j *job) {
	r.job = j
	r.waiter.job = j
	r.indexInJob = len(j.runs)
	j.runs = append(j.runs, r)
	t.touchJob(j)
}

// remove takes a run out of memory, and sets its last state, which must be runFinished or runRequeued.
func (t *runTable) remove(r *run, to runState) {
	r.setState(to)
	j := r.job
	j.runs[len(j.runs)-1].indexInJob = r.indexInJob
	j.runs = swapRemove(j.runs, r.indexInJob)
	t.touchJob(j)
	if to == runFinished {
		t.forgetRequeued(j, r.record.ID)
	}
	if j.health().Blocking.Run == r.record.ID {
		t.clearBlocking(j)
	}
	delete(t.byID, r.record.ID)
	r.byAge.remove()
	r.waiter.stopWaiting()
	t.uncountInputs(r)
}

// dropAll takes the retries of an evicted partition out of memory.
func (t *runTable) dropAll(p *job) {
	for _, r := range p.runs {
		delete(t.byID, r.record.ID)
		r.byAge.remove()
		t.uncountInputs(r)
	}
}

// swapRemove removes the run at index i, and puts the last one in its place.
func swapRemove(runs []*run, i int) []*run {
	last := len(runs) - 1
	runs[i] = runs[last]
	runs[last] = nil
	return runs[:last]
}

// moveAll moves all runs of a renamed job to the job's new key.
func (t *runTable) moveAll(from, to *job) {
	for _, r := range from.runs {
		r.waiter.stopWaiting()
		to.assign(&r.record)
		t.attach(r, to)
		for _, l := range r.limits {
			l.heldMessage = ""
		}
		t.save(r)
	}
	to.assignedRuns += from.assignedRuns
	from.runs = nil
	from.assignedRuns = 0
}

// withTicket returns the run that is assigned with that ticket, or nil if the ticket is outdated.
func (t *runTable) withTicket(ticket model.Ticket) *run {
	r := t.byID[ticket.Run]
	if r == nil || !r.assigned() || r.detail.Assignment != ticket.Assignment || r.detail.Epoch != ticket.Epoch {
		return nil
	}
	return r
}

// sorted lists the runs for which accept is true, oldest first.
func (t *runTable) sorted(accept func(*run) bool) (runs []*run) {
	for _, r := range t.byID {
		if accept(r) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(a.record.ID, b.record.ID) })
	return runs
}

// save writes the run's record.
func (t *runTable) save(r *run) {
	if r.job.partition != nil {
		t.touchJob(r.job)
	}
	def := r.job.def
	mayRetry := def == nil || def.Recover || def.Retry.Attempts > 1
	r.record.Detail = t.detailToStore(&r.detail, r.record.Status, mayRetry)
	t.writeRecord(&r.record)
}

// detailToStore returns a copy of the detail for the store. It returns nil if nothing in the detail needs storing,
// which is true of most runs. Only the fields that clearStartFields and clearProgressFields clear may be left out.
func (t *runTable) detailToStore(detail *model.Detail, status model.Status, mayRetry bool) *model.Detail {
	final := status.Final()
	if !final && mayRetry {
		return new(*detail)
	}
	needed := *detail
	if len(needed.Inputs) == 0 {
		needed.Inputs = nil
	}
	clearStartFields(&needed)
	if final {
		clearProgressFields(&needed)
	}
	if status == model.Failed { // A rerun needs these, even if the schedule has been edited by then.
		needed.PreviousAt = detail.PreviousAt
		needed.NextAt = detail.NextAt
	}
	hasOthers := hasMoreThanLimitsAndVersion(&needed)
	hasLimits := needed.Limits != nil
	hasVersion := needed.PluginVersion != ""
	switch {
	case !hasOthers && !hasLimits && !hasVersion:
		return nil
	case final && !hasOthers && !hasLimits:
		return t.detailWithVersion(needed.PluginVersion)
	case final || !hasOthers && !hasVersion:
		return new(needed)
	}
	return new(*detail)
}

// hasMoreThanLimitsAndVersion reports whether any field but Limits and PluginVersion is set. It runs twice for each run,
// so it does not use reflection.
func hasMoreThanLimitsAndVersion(d *model.Detail) bool {
	hasInput := d.Inputs != nil || d.ParentResults != nil || d.Omitted != nil || d.Event != nil || d.File != nil || d.Stamp != "" ||
		d.Data != nil || d.Backfill || d.Rerun != nil
	hasStart := d.Priority != 0 || !d.PreviousAt.IsZero() || !d.NextAt.IsZero() || !d.RequestedAt.IsZero() || d.Forced ||
		d.VetoesPassed || d.VetoCount != 0
	hasAssignment := d.Assignment != 0 || d.Epoch != 0 || d.Phase != "" || d.AwaitsConfirmation || d.CancelReason != ""
	hasRecovery := d.Recoveries != 0 || d.Recovering || d.MaybeClaimed || d.MaybeEnded || d.Restored
	hasOutput := d.Results != nil || d.Usage != nil || d.Progress != nil || d.CheckpointVersion != 0
	return hasInput || hasStart || hasAssignment || hasRecovery || hasOutput
}

// detailWithVersion returns a detail that has only a plugin's version. Consecutive runs share it.
func (t *runTable) detailWithVersion(version string) *model.Detail {
	if t.versionDetail == nil || t.versionDetail.PluginVersion != version {
		t.versionDetail = &model.Detail{PluginVersion: version}
	}
	return t.versionDetail
}

// clearStartFields clears the fields that are read only to start an attempt.
func clearStartFields(d *model.Detail) {
	d.Priority = 0
	d.PreviousAt = time.Time{}
	d.NextAt = time.Time{}
	d.RequestedAt = time.Time{}
	d.Forced = false
	d.VetoesPassed = false
}

// clearProgressFields clears the fields that have no meaning once the run has an outcome.
func clearProgressFields(d *model.Detail) {
	d.Data = nil
	d.VetoCount = 0
	d.Assignment = 0
	d.Epoch = 0
	d.Phase = ""
	d.AwaitsConfirmation = false
	d.Recoveries = 0
	d.Recovering = false
	d.MaybeClaimed = false
	d.MaybeEnded = false
	d.Restored = false
	d.CancelReason = ""
}
