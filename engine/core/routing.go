package core

import (
	"cmp"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A request belongs in the queue of the partition that its inputs name. It can be in another queue for two reasons:
// that partition was not in memory when the request was made, or an edit has changed the job's partitions. The request
// is moved when it is due and first in its queue.

// route queues a new request for a job, in the partition or partitions that it belongs to.
func (qs *requestQueues) route(j *job, record model.Run) {
	if j.def.IsPartitioned() && qs.canDeliver(j, &record) {
		qs.deliver(j, record)
	} else {
		qs.push(j, record)
	}
}

func lacksInputs(record *model.Run) bool {
	return record.InputsOmitted() && record.Detail.Omitted.Inputs
}

// deliver queues a request in the right queue of the job. The caller must check canDeliver first.
func (qs *requestQueues) deliver(j *job, record model.Run) {
	name := j.def.PartitionOf(record.Detail.Inputs)
	switch {
	case name == "" && j.def.FansOut() && len(j.rows.names) > 0:
		qs.deliverToAll(j, record)
	case name == "":
		qs.push(j, record)
	case j.def.FansOut() && !j.rows.isListed[name]:
		record.Partition = name
		record.Error = "it is not one of the values of for_each"
		qs.writeSkipped(&record, event.ReasonRemoved)
		qs.triggers.runEnded(&record)
	default:
		qs.push(qs.rows.partition(j, name), record)
	}
}

// deliverToAll queues a copy of the request in each partition. The first keeps the request's id and key.
func (qs *requestQueues) deliverToAll(j *job, record model.Run) {
	detail := record.Detail
	for i, p := range j.fanOut() {
		if i > 0 {
			record.ID = qs.NewRunID()
			record.Key = ""
			record.TriggerID = 0
		}
		record.Detail = p.detailFor(detail)
		qs.push(p, record)
	}
}

// reroute moves the due requests at the front of a queue that belong elsewhere. It reports whether the first request
// was one of them. If so, it has also reset or parked the queue's waiter.
func (qs *requestQueues) reroute(q *requestQueue) bool {
	j := q.job
	if !j.root().active() || !q.isMisplaced(&q.window[0]) {
		return false
	}
	first := q.window[0].ID
	for _, record := range slices.Clone(q.window) {
		if record.DueAt.After(qs.Now) && record.ID != first || !q.isMisplaced(&record) {
			break
		}
		if !qs.canDeliver(j.root(), &record) {
			continue
		}
		qs.remove(j, &record)
		qs.deliver(j.root(), record)
	}
	if len(q.window) > 0 && q.window[0].ID == first {
		if q.window[0].InputsOmitted() {
			qs.rows.wantedRuns = append(qs.rows.wantedRuns, first)
		}
		qs.rows.park(&q.waiter)
	}
	return true
}

// isMisplaced reports whether a request in the queue may belong in another queue of its job.
func (q *requestQueue) isMisplaced(record *model.Run) bool {
	j := q.job
	def := j.root().def
	switch {
	case !def.IsPartitioned():
		return j.partition != nil
	case def.FansOut():
		return j.partition == nil && len(j.rows.names) > 0
	case record.ID == q.checkedRun:
		return false
	}
	return lacksInputs(record) || def.PartitionOf(record.Detail.Inputs) != j.partitionName()
}

// canDeliver reports whether the request's inputs and partitions are in memory. It asks for a partition that is missing.
func (qs *requestQueues) canDeliver(j *job, record *model.Run) bool {
	if !j.def.IsPartitioned() {
		return true
	}
	if lacksInputs(record) {
		return false
	}
	name := j.def.PartitionOf(record.Detail.Inputs)
	switch {
	case name == "" && j.def.FansOut():
		return len(j.fanOut()) == len(j.rows.names) && !record.InputsOmitted()
	case name == "" || j.def.FansOut() && !j.rows.isListed[name]:
		return true // It needs no partition.
	}
	return qs.rows.partition(j, name) != nil
}

// restoreFirstInputs gives the queue's first request its omitted inputs, if they were read for this step.
func (qs *requestQueues) restoreFirstInputs(q *requestQueue, found *foundRecords) {
	if len(q.window) == 0 || !q.window[0].InputsOmitted() {
		return
	}
	first := &q.window[0]
	stored, ok := found.byID[first.ID]
	if !ok || stored.InputsOmitted() {
		return
	}
	sizeBefore := first.Size()
	first.Detail = stored.Detail
	qs.setWindow(q, q.window, first.Size()-sizeBefore)
	if q.job.root().active() && !q.isMisplaced(first) {
		q.checkedRun = first.ID
	}
}

// bindToPartition makes a due added trigger wait in its partition. It reports false if the trigger has been parked, or
// is no longer due.
func (d *dispatcher) bindToPartition(t *trigger) bool {
	if t.Extra().Partition == "" || t.waiter.job != t.job || !t.job.active() {
		return true
	}
	p := d.rows.partition(t.job, t.Extra().Partition)
	if p == nil || p.partition.pending {
		d.rows.hold(p)
		d.rows.park(&t.waiter)
		return false
	}
	t.waiter.stopWaiting()
	t.waiter.job = p
	p.partition.boundTriggers++
	if p.extra().Activity == nil || !t.missedTimesBefore(p.extra().Activity.ResumedAt) {
		return true
	}
	t.skipPausedBefore(p.extra().Activity.ResumedAt)
	if t.Due() {
		return true
	}
	d.triggers.resetTimerAfterAdvance(t)
	return false
}

// unbind undoes bindToPartition.
func (t *trigger) unbind() {
	if p := t.waiter.job; p != t.job {
		p.partition.boundTriggers--
		t.step.touchJob(p)
		t.waiter.job = t.job
	}
}

// targetsOf returns the job or the partitions in which a command queues a run with that detail.
func (cs *commands) targetsOf(j *job, name string, detail *model.Detail) ([]*job, error) {
	fromInputs := j.def.PartitionOf(detail.Inputs)
	if name != "" && fromInputs != "" && name != fromInputs {
		return nil, model.Refuse(model.Invalid, "the partition is %q, but the input %s is %q; give only one of them", name, j.def.PartitionInput(), fromInputs)
	}
	name = cmp.Or(name, fromInputs)
	switch {
	case name == "" && len(j.fanOut()) > 0:
		return j.fanOut(), nil
	case name == "":
		return []*job{j}, nil
	}
	p, err := cs.partitionNamed(j, name)
	if err != nil {
		return nil, err
	}
	if p == nil {
		// The request waits in the job's own queue, and is moved once the partition has been read.
		detail.Inputs = withPartitionInput(j.def, name, detail.Inputs)
		p = j
	}
	return []*job{p}, nil
}

// partitionNamed returns the partition that a command names. It returns nil if the partition has not been read.
func (cs *commands) partitionNamed(j *job, name string) (*job, error) {
	if err := checkPartition(j, name); err != nil {
		return nil, err
	}
	p := cs.rows.partition(j, name)
	cs.loader.activate()
	return p, nil
}

// checkPartition returns an error if the job cannot have a partition with that name.
func checkPartition(j *job, name string) error {
	switch {
	case !j.def.IsPartitioned():
		return model.Refuse(model.Invalid, "%s has no partitions; they come from for_each, partition_by or each_node", j.Key)
	case j.def.FansOut() && !j.rows.isListed[name]:
		return noSuchPartition(j, name)
	}
	// A typed input has several spellings, such as 5 and 05, and only one of them names the partition.
	if standard := j.def.PartitionOf(withPartitionInput(j.def, name, nil)); j.def.PartitionBy != "" && standard != "" && standard != name {
		return model.Refuse(model.Invalid, "the partition for that %s is named %q; use that name instead of %q", j.def.PartitionBy, standard, name)
	}
	return config.CheckPartitionName(name)
}

func noSuchPartition(j *job, name string) error {
	if names := j.rowsOrEmpty().names; len(names) > 0 {
		return model.Refuse(model.NotFound, "%s has no partition %q; its partitions are %s", j.Key, name, model.ListLabels(names))
	}
	return model.Refuse(model.NotFound, "%s has no partition %q", j.Key, name)
}

// subjectOf returns the partition that a command names, or else the job itself.
func (cs *commands) subjectOf(j *job, c *model.Command) (*job, error) {
	if c.Partition == "" {
		return j, nil
	}
	// A partition can outlast its job's partition_by, and may then still have to be resumed or cancelled.
	if p := cs.jobs.byKey[model.PartitionKey(j.Key, c.Partition)]; p != nil && p.active() && p.partition.stored {
		return p, nil
	}
	p, err := cs.partitionNamed(j, c.Partition)
	if p == nil && err == nil {
		err = &model.Refusal{Kind: model.Conflict, Stale: true, Message: j.Key + " has just changed; try again"}
	}
	return p, err
}

// requestKey returns the key under which a caller's key is stored for the job or partition.
func (j *job) requestKey(key string) string {
	if def := j.root().def; def != nil && def.FansOut() {
		return model.FanOutKey(key, j.partitionName())
	}
	return key
}
