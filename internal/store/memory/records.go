package memory

import (
	"time"

	"github.com/google/btree"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

const btreeDegree = 32

type record struct {
	// size is set once the record is final.
	size   int64
	run    model.Run
	output []byte
}

// entry is a record's key in an index, ordered by time and then id. An index by id alone leaves the time zero.
type entry struct {
	at     int64
	id     event.RunID
	record *record
}

type index = btree.BTreeG[entry]

func (r *record) byID() entry { return entry{id: r.run.ID, record: r} }

func (r *record) byTime(t time.Time) entry { return entry{t.UnixMilli(), r.run.ID, r} }

// history indexes the records of one history, as package pruning defines it.
type history struct {
	key string
	// final and queued are not used for a single named partition.
	final, queued index
	// byEnd orders the items of each kind by end time, and bytes is their total size.
	byEnd   [pruning.Kinds]index
	bytes   [pruning.Kinds]int64
	changed bool
	// reviewAt and version are used only for a single named partition.
	reviewAt, version int64
}

// records is all of history, with its indexes.
type records struct {
	all     *index
	running map[event.RunID]*record
	// histories has a history for each result of pruning.JobHistory.
	histories map[string]*history
	// partitions has the history of each named partition. large has those that have enough of any kind to be large.
	partitions, large map[string]*history
	// reviews orders the partitions by their review time.
	reviews     *rowIndex
	rules       pruning.Rules
	lastVersion int64
	// queues orders each partition's requests by due time, and retries holds its retrying records.
	queues  map[string]*index
	retries map[string]map[event.RunID]*record
	// changed lists the histories that have changed since the last Prune.
	changed []*history
	nodes   *btree.FreeListG[entry]
}

func newRecords() *records {
	rs := &records{
		running:    map[event.RunID]*record{},
		histories:  map[string]*history{},
		partitions: map[string]*history{},
		large:      map[string]*history{},
		reviews:    newRowIndex(),
		queues:     map[string]*index{},
		retries:    map[string]map[event.RunID]*record{},
		nodes:      btree.NewFreeListG[entry](btree.DefaultFreeListSize),
	}
	rs.all = rs.newIndex()
	return rs
}

func (rs *records) newIndex() *index {
	return btree.NewWithFreeListG(btreeDegree, func(a, b entry) bool {
		return a.at < b.at || a.at == b.at && a.id < b.id
	}, rs.nodes)
}

// insert allocates an index on first use, because most jobs never use most of theirs.
func (rs *records) insert(into *index, e entry) {
	if into.Len() == 0 {
		*into = *rs.newIndex()
	}
	into.ReplaceOrInsert(e)
}

func (rs *records) get(id event.RunID) *record {
	if r := rs.running[id]; r != nil {
		return r
	}
	e, _ := rs.all.Get(entry{id: id})
	return e.record
}

func (rs *records) put(run model.Run) {
	r := rs.get(run.ID)
	if r == nil {
		r = &record{run: run}
		rs.all.ReplaceOrInsert(r.byID())
	} else {
		rs.unlink(r)
		r.run = run
	}
	rs.link(r)
}

func (rs *records) setOutput(r *record, output []byte) {
	rs.unlink(r)
	r.output = output
	rs.link(r)
}

func (rs *records) remove(r *record) {
	rs.unlink(r)
	rs.all.Delete(r.byID())
}

func (r *record) inProgress() bool { return r.run.Status != model.Queued && !r.run.Status.Final() }

// link adds a record to the indexes for its status. unlink must be called before the record changes.
func (rs *records) link(r *record) {
	rs.linkToPartition(r)
	if r.inProgress() {
		rs.running[r.run.ID] = r
		return
	}
	key := pruning.JobHistory(r.run.Job, r.run.Partition)
	h := rs.histories[key]
	if h == nil {
		h = &history{key: key}
		rs.histories[key] = h
	}
	if r.run.Status == model.Queued {
		rs.insert(&h.queued, r.byID())
		return
	}
	r.size = pruning.RecordBytes(&r.run)
	rs.insert(&h.final, r.byID())
	rs.addItems(h, r)
	rs.markChanged(h)
	if r.run.Partition != "" {
		partition := rs.partitions[r.run.PartitionKey()]
		if partition == nil {
			partition = &history{key: r.run.PartitionKey()}
			rs.partitions[partition.key] = partition
		}
		rs.addItems(partition, r)
		rs.reviewAfterAdding(partition, r.run.FinishedAt.UnixMilli())
		rs.partitionChanged(partition)
	}
}

func (rs *records) unlink(r *record) {
	rs.unlinkFromPartition(r)
	if r.inProgress() {
		delete(rs.running, r.run.ID)
		return
	}
	h := rs.histories[pruning.JobHistory(r.run.Job, r.run.Partition)]
	if r.run.Status == model.Queued {
		h.queued.Delete(r.byID())
		if h.empty() {
			rs.markChanged(h) // The next Prune deletes the empty history.
		}
		return
	}
	h.final.Delete(r.byID())
	h.removeItems(r)
	rs.markChanged(h)
	if partition := rs.partitions[r.run.PartitionKey()]; partition != nil {
		partition.removeItems(r)
		rs.partitionChanged(partition)
	}
}

// addItems adds a final record and its output to a history.
func (rs *records) addItems(h *history, r *record) {
	kind := pruning.KindOf(&r.run)
	rs.insert(&h.byEnd[kind], r.byTime(r.run.FinishedAt))
	h.bytes[kind] += r.size
	if r.output != nil {
		rs.insert(&h.byEnd[kind.Output()], r.byTime(r.run.FinishedAt))
		h.bytes[kind.Output()] += pruning.OutputBytes(r.output)
	}
}

func (h *history) removeItems(r *record) {
	kind := pruning.KindOf(&r.run)
	h.byEnd[kind].Delete(r.byTime(r.run.FinishedAt))
	h.bytes[kind] -= r.size
	h.byEnd[kind.Output()].Delete(r.byTime(r.run.FinishedAt))
	h.bytes[kind.Output()] -= pruning.OutputBytes(r.output)
}

func (h *history) tally(kind pruning.Kind) pruning.Tally {
	return pruning.Tally{Count: int64(h.byEnd[kind].Len()), Bytes: h.bytes[kind]}
}

func (rs *records) linkToPartition(r *record) {
	key := r.run.PartitionKey()
	switch r.run.Status {
	case model.Queued:
		if rs.queues[key] == nil {
			rs.queues[key] = rs.newIndex()
		}
		rs.queues[key].ReplaceOrInsert(r.byTime(r.run.DueAt))
	case model.Retrying:
		if rs.retries[key] == nil {
			rs.retries[key] = map[event.RunID]*record{}
		}
		rs.retries[key][r.run.ID] = r
	}
}

func (rs *records) unlinkFromPartition(r *record) {
	key := r.run.PartitionKey()
	switch r.run.Status {
	case model.Queued:
		rs.queues[key].Delete(r.byTime(r.run.DueAt))
		if rs.queues[key].Len() == 0 {
			delete(rs.queues, key)
		}
	case model.Retrying:
		delete(rs.retries[key], r.run.ID)
		if len(rs.retries[key]) == 0 {
			delete(rs.retries, key)
		}
	}
}

func (rs *records) markChanged(h *history) {
	if !h.changed {
		h.changed = true
		rs.changed = append(rs.changed, h)
	}
}

func (h *history) empty() bool { return h.final.Len()+h.queued.Len() == 0 }
