package core

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A partition is represented by a job of its own, which shares the definition of its parent. So it has its own runs,
// queue, state, health and pauses, and most of the core need not know about partitions. Its Key is a model.PartitionKey.
// Partitions are in jobTable.byKey, but not in the table's listings or counters. The parent holds their totals.

// partition has the data that only a partition's job needs.
type partition struct {
	parent *job
	name   string
	rowState
	// stored means that the store has the partition's record. discarded means that it is deleted at the end of the step.
	stored, discarded bool
	// counted is the partition's current share of its parent's totals.
	counted model.PartitionTotals
	// countedRuns is its current share of jobRows.assignedRuns.
	countedRuns int32
	// boundTriggers counts the parent's added triggers that are waiting to run in this partition.
	boundTriggers int
	lastStart     turn
	// nodeLeft is nil until the partition's node first leaves the cluster.
	nodeLeft *waiter
}

// root returns the job itself, or its parent if it is a partition.
func (j *job) root() *job {
	if j.partition != nil {
		return j.partition.parent
	}
	return j
}

func (j *job) partitionName() string {
	if j.partition != nil {
		return j.partition.name
	}
	return ""
}

// assign puts a record in the job or partition.
func (j *job) assign(record *model.Run) {
	record.Job = j.root().Key
	record.Partition = j.partitionName()
}

// requiredNode returns the node that a partition of an each_node job must run on, or "".
func (j *job) requiredNode() string {
	if j.partition != nil && j.active() && j.def.EachNode {
		return j.partition.name
	}
	return ""
}

// withPartitionInput returns the inputs, with the partition's name as the value of the job's partition input.
func (j *job) withPartitionInput(inputs map[string]string) map[string]string {
	if j.partition == nil {
		return inputs
	}
	return withPartitionInput(j.partition.parent.def, j.partition.name, inputs)
}

// detailFor returns a copy of a request's detail for the job or partition. It has the partition's input.
func (j *job) detailFor(detail *model.Detail) *model.Detail {
	own := new(*detail)
	own.Inputs = j.withPartitionInput(detail.Inputs)
	return own
}

func withPartitionInput(def *config.Job, name string, inputs map[string]string) map[string]string {
	input := def.PartitionInput()
	if input == "" || def.PartitionOf(inputs) == name {
		return inputs
	}
	completed := make(map[string]string, len(inputs)+1)
	maps.Copy(completed, inputs)
	completed[input] = def.PartitionValue(name)
	return completed
}

// partitionsInMemory yields the job's partitions that are in memory, by name.
func (j *job) partitionsInMemory() iter.Seq[*job] {
	if j.rows == nil {
		return func(func(*job) bool) {}
	}
	return j.rows.partitions.all()
}

// fanOut returns the active partitions of a job that has for_each or each_node, in the order of its values or nodes.
func (j *job) fanOut() []*job {
	if j.rows == nil {
		return nil
	}
	return j.rows.fanOut
}

// partitionInFanOut returns the partition of fanOut with that name, or nil.
func (j *job) partitionInFanOut(name string) *job {
	if !j.rowsOrEmpty().isListed[name] {
		return nil
	}
	found, _ := j.rows.partitions.Get(indexedJob{key: model.PartitionKey(j.Key, name)})
	return found.job
}

// fanOutNames returns the partitions that a definition gives its job. It returns none for partition_by.
func (t *poolTable) fanOutNames(def *config.Job) (names []string) {
	if !def.EachNode {
		return def.ForEach.Values
	}
	for i := range t.members {
		if m := &t.members[i]; m.Node != "" && t.hasLabels(m, def.RunOn) {
			names = append(names, m.Node)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// fileTriggers returns the triggers of the file for which the job or partition needs its own positions.
// An each_node job keeps its triggers while it has no node, so that its scheduled times are still recorded.
func (j *job) fileTriggers() []*config.Trigger {
	fansOut := len(j.root().rowsOrEmpty().names) > 0
	if fansOut != (j.partition != nil) {
		return nil
	}
	return j.def.Triggers
}

// definePartitions applies a job's definition, or its removal, to its partitions that are in memory. It adds those
// that the definition names.
func (e *editor) definePartitions(j *job) {
	if j.rows == nil && (!j.active() || !j.def.IsPartitioned()) {
		return
	}
	rows := e.rows.of(j)
	rows.names = nil
	if j.active() {
		rows.names = e.pools.fanOutNames(j.def)
	}
	rows.isListed = make(map[string]bool, len(rows.names))
	rows.fanOut = nil
	for _, name := range rows.names {
		rows.isListed[name] = true
		if p := e.rows.partition(j, name); p != nil {
			rows.fanOut = append(rows.fanOut, p)
		}
	}
	for _, p := range slices.Collect(j.partitionsInMemory()) {
		e.definePartition(p)
	}
	e.chooseRepresentative(j)
}

// definePartition gives a partition its parent's definition, or removes it.
//
// If an edit has made the job unpartitioned, its partitions stay active until their retries have run and their
// requests have moved to the job.
func (e *editor) definePartition(p *job) {
	parent := p.partition.parent
	switch {
	case p.extra().RenamedTo != "":
	case !parent.active() && p.triggers.size == 0:
		p.def = nil // It is not marked as removed, because the job's paged partitions are not either.
		e.touchJob(p)
		e.rearm(p)
	case !parent.active():
		e.removeJob(p)
	case parent.def.FansOut() && !parent.rows.isListed[p.partition.name]:
		e.removePartition(p)
	default:
		e.activatePartition(p)
	}
}

func (e *editor) activatePartition(p *job) {
	def := p.partition.parent.def
	p.partition.discarded = false
	if p.partition.nodeLeft != nil {
		p.partition.nodeLeft.stopWaiting()
	}
	if p.extra().Activity == nil {
		p.editExtra().Activity = &model.PartitionActivity{At: e.Now}
	}
	if def.FansOut() && (p.extra().ListedAt.IsZero() || p.removed()) {
		p.editExtra().ListedAt = e.Now
		e.saveJob(p)
	}
	if !def.IsPartitioned() {
		e.health.markIdle(p)
	}
	startup := e.startup
	nodeJoined := def.EachNode && (p.Digest == 0 || p.removed())
	e.startup = startup || nodeJoined
	e.defineJob(p, def)
	e.startup = startup
}

func (e *editor) removePartition(p *job) {
	parent := p.partition.parent
	justRemoved := !p.removed()
	e.removeJob(p)
	e.health.withdrawFromAlerts(p)
	switch {
	case parent.def.EachNode:
		// The node may only be restarting, so its requests and retries get the same grace period as its triggers.
		if p.partition.nodeLeft == nil {
			p.partition.nodeLeft = &waiter{}
			p.partition.nodeLeft.init(forLeftNode, p, 0)
		}
		e.awaitLeftNode(p)
	case justRemoved && p.Queued > 0 && p.extra().Paging == nil:
		e.emit(event.SchedulerWarning, p.Key, "").Note = fmt.Sprintf("the partition %q of %s was removed, which leaves %s that cannot run; put it back, or cancel them",
			p.partition.name, parent.Key, model.Plural(p.Queued, "queued request"))
	}
}

// awaitLeftNode sets the timer that ends the requests and retries of a partition whose node has left.
func (e *editor) awaitLeftNode(p *job) {
	e.timers.sleepUntil(p.partition.nodeLeft, cursor.Earlier(p.extra().RemovedAt, e.Now).Add(e.Config.Scheduler.MisfireThreshold))
}

// followMembers adds and removes the partitions of the each_node jobs, after the cluster's members have changed.
func (e *editor) followMembers() {
	for _, j := range slices.Collect(e.rows.owners.all()) {
		if j.active() && j.def.EachNode && !slices.Equal(j.rows.names, e.pools.fanOutNames(j.def)) {
			e.defineJob(j, j.def)
		}
	}
	e.endEdit()
}

// chooseRepresentative picks the partition whose triggers are shown as the job's own. It prefers one that is not paused.
func (e *editor) chooseRepresentative(j *job) {
	rows := j.rows
	previous := rows.representative
	rows.representative = nil
	if len(rows.fanOut) > 0 {
		rows.representative = rows.fanOut[max(slices.IndexFunc(rows.fanOut, func(p *job) bool { return !p.PausedByHand }), 0)]
	}
	for _, p := range []*job{previous, rows.representative} {
		if p == nil {
			continue
		}
		for t := range p.triggers.all() {
			t.touch()
		}
	}
}

// alignNewTrigger gives a new trigger of a job that fans out the same scheduled times as the other partitions have.
// If the job has had the trigger itself until now, the partition continues from that position.
func (e *editor) alignNewTrigger(t *trigger) {
	parent := t.job.root()
	if !parent.def.FansOut() || t.Spec.Startup() || t.Spec.FromFinish() {
		return
	}
	if own := t.takeOverFromJob(); own != nil {
		t.job.triggers.update(t, func() { t.ContinueFrom(&own.Cursor) })
		return
	}
	for p := range parent.partitionsInMemory() {
		// A job that has just lost its last node has only removed partitions.
		if sibling := p.triggerLike(t); sibling != nil && (!sibling.Removed() || sibling.Extra().RemovedAt.Equal(e.Now)) {
			t.AlignWith(&sibling.Cursor)
			return
		}
	}
}

// takeOverFromJob returns the trigger that a partition's job has had in place of t, or nil. The caller must make t
// account for that trigger's unrecorded times.
func (t *trigger) takeOverFromJob() *trigger {
	if t.job.partition == nil || t.Spec.Startup() || t.Spec.FromFinish() {
		return nil
	}
	own := t.job.root().triggerLike(t)
	if own == nil || own.Removed() || own.Stopped {
		return nil
	}
	own.handedOver = true
	return own
}

// triggerLike returns another trigger from the file that has the same name and schedule as t, or nil.
func (j *job) triggerLike(t *trigger) *trigger {
	return j.triggers.find(t.Label(), func(other *trigger) bool { return other != t && other.Added() == nil && other.Schedule == t.Schedule })
}

// dropOwnTrigger deletes a trigger of the file from a job whose partitions now have that trigger.
func (e *editor) dropOwnTrigger(t *trigger) {
	if !e.ensureSchedule(t) {
		return
	}
	if !t.handedOver {
		t.SkipRemovedThrough(cursor.JustBefore(cursor.EarliestSet(e.Now, t.Extra().RemovedAt)))
	}
	e.triggers.forget(t)
}
