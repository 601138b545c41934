package core

import (
	"cmp"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A run's inputs can be large, and any number of requests and retries can be waiting, so the core limits the memory
// that they use. Inputs that do not fit are omitted: they are dropped from memory and kept only in the store.
// Batch.LoadRunInputs reads them back when they are needed. The results of a run's parents are treated like its inputs.

const (
	// maxWaitingBytes limits the total size of the windows, which are the in-memory parts of the request queues. The
	// same limit applies separately to the inputs of runs that await a retry.
	maxWaitingBytes = 16 << 20
	// requestQueues.windowLimit, the size limit of a single window, is adjusted between these two values so that all
	// windows fit in maxWaitingBytes.
	minWindowBytes = model.SmallInputs
	maxWindowBytes = 4 << 20
)

// countInputs adds the size of a run's inputs to retryInputBytes, when the run starts to wait for a retry. If the inputs do
// not fit, it lists the run for limitMemory instead.
func (t *runTable) countInputs(r *run) {
	size := r.detail.ReceivedSize()
	if t.retryInputBytes+size > maxWaitingBytes {
		t.runsToDropInputs = append(t.runsToDropInputs, r)
		return
	}
	r.retryInputBytes = size
	t.retryInputBytes += size
}

// uncountInputs undoes countInputs, for a run that no longer waits.
func (t *runTable) uncountInputs(r *run) {
	t.retryInputBytes -= r.retryInputBytes
	r.retryInputBytes = 0
}

// limitMemory drops from memory the inputs that countInputs had no room for.
func (t *runTable) limitMemory() {
	for _, r := range t.runsToDropInputs {
		r.record.OmitInputs()
		if r.record.InputsOmitted() {
			r.detail.Inputs = r.record.Detail.Inputs
			r.detail.ParentResults = r.record.Detail.ParentResults
			r.detail.Omitted = r.record.Detail.Omitted
		}
	}
	t.runsToDropInputs = nil
}

// bytes returns the memory that the window takes. The overhead of the first smallPage records is not counted, since it
// is treated as a fixed cost of the job.
func (q *requestQueue) bytes() int {
	return q.windowSize + model.RecordOverhead*max(len(q.window)-smallPage, 0)
}

// setWindow replaces a queue's window. growth is the change in the total Size of its records.
func (qs *requestQueues) setWindow(q *requestQueue, window []model.Run, growth int) {
	qs.windowBytes -= q.bytes()
	q.window = window
	q.windowSize += growth
	qs.windowBytes += q.bytes()
}

// limitMemory trims the windows if they are too large together, and lets them grow again when there is room.
func (qs *requestQueues) limitMemory() {
	switch {
	case qs.windowBytes < maxWaitingBytes/8:
		qs.windowLimit = min(2*qs.windowLimit, maxWindowBytes)
		qs.windowBytesAfterTrim = 0
	case qs.windowBytes > max(maxWaitingBytes, 2*qs.windowBytesAfterTrim):
		qs.trimWindows()
	}
}

// trimWindows shortens the largest windows until half of maxWaitingBytes is free. It visits every job, but is needed
// again only after the windows have grown by several MiB.
func (qs *requestQueues) trimWindows() {
	var large []*requestQueue
	for _, j := range qs.jobs.byKey {
		if j.requests != nil && j.requests.bytes() > minWindowBytes {
			large = append(large, j.requests)
		}
	}
	for qs.windowLimit > minWindowBytes && bytesIfTrimmed(large, qs.windowLimit) > maxWaitingBytes/2 {
		qs.windowLimit /= 2
	}
	for _, q := range large {
		if q.bytes() > qs.windowLimit {
			qs.trimWindow(q)
		}
	}
	qs.windowBytesAfterTrim = qs.windowBytes
}

func bytesIfTrimmed(queues []*requestQueue, limit int) (total int) {
	for _, q := range queues {
		total += min(q.bytes(), limit)
	}
	return total
}

// trimWindow shortens a window to about windowLimit bytes, by omitting inputs and dropping requests from its end. The
// first request always stays, because it decides when the queue is due.
func (qs *requestQueues) trimWindow(q *requestQueue) {
	var kept requestQueue
	for _, record := range q.window {
		if kept.windowSize+record.Size() > qs.windowLimit {
			record.OmitInputs()
		}
		kept.window = append(kept.window, record)
		kept.windowSize += record.Size()
		if kept.bytes() >= qs.windowLimit {
			break
		}
	}
	if len(kept.window) < len(q.window) {
		q.moreInStore = true
		q.windowEnd = queueCursorOf(&kept.window[len(kept.window)-1])
		q.pageLimit = max(len(kept.window), smallPage)
	}
	qs.setWindow(q, kept.window, kept.windowSize-q.windowSize)
}

// inheritOmitted returns a reference to a run's omitted inputs, for the run that an after trigger starts next. The
// reference covers only the inputs that the new run's job declares.
func inheritOmitted(parent *model.OmittedInputs, declared []string) *model.OmittedInputs {
	if parent == nil || !parent.Inputs || len(declared) == 0 {
		return nil
	}
	if parent.Inherited {
		declared = slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return !slices.Contains(parent.Names, name) })
	}
	return &model.OmittedInputs{Run: parent.Run, Inherited: true, Names: declared, Size: parent.Size, Inputs: true}
}

// withOmitted returns a copy of detail that has its omitted values. stored is the detail that detail.Omitted refers to.
func withOmitted(detail model.Detail, stored *model.Detail) *model.Detail {
	omitted := detail.Omitted
	detail.Omitted = nil
	if omitted.Inherited {
		detail.Inputs = declaredInputs(stored.Inputs, omitted.Names)
		return &detail
	}
	detail.Inputs = stored.Inputs
	detail.ParentResults = stored.ParentResults
	if omitted.Results {
		detail.Results = stored.Results
	}
	return &detail
}

// LoadRunInputs fills in the omitted inputs of the batch's records and starts. It must be called before the batch is
// committed. The function argument must return the stored record with the given id.
func (b *Batch) LoadRunInputs(read func(event.RunID) (model.Run, error)) error {
	// restored has the detail of each record whose last version in the batch had omitted inputs.
	restored := map[event.RunID]*model.Detail{}
	// inheritors has the ids of the records that inherit inputs from another run. Each of these records will have its
	// own copy of the inputs once the batch is committed.
	inheritors := map[*model.OmittedInputs]event.RunID{}
	storedDetails := map[event.RunID]*model.Detail{}
	for i := range b.Changes.Runs {
		record := &b.Changes.Runs[i]
		if !record.InputsOmitted() {
			delete(restored, record.ID)
			continue
		}
		omitted := record.Detail.Omitted
		stored := storedDetails[omitted.Run]
		if stored == nil {
			source, err := read(omitted.Run)
			if err != nil {
				return err
			}
			stored = cmp.Or(source.Detail, &model.Detail{})
			storedDetails[omitted.Run] = stored
		}
		if omitted.Inherited {
			inheritors[omitted] = record.ID
		}
		record.Detail = withOmitted(*record.Detail, stored)
		restored[record.ID] = record.Detail
	}
	// Point each inheriting record at its own copy of the inputs, because the original run has ended and may be pruned.
	for omitted, id := range inheritors {
		*omitted = model.OmittedInputs{Run: id, Size: omitted.Size, Inputs: true}
	}
	for _, row := range b.Changes.Joins {
		if arrival := row.Arrival; arrival != nil && arrival.Omitted != nil {
			arrival.Inputs = declaredInputs(restored[arrival.Omitted.Run].Inputs, arrival.Omitted.Names)
			arrival.Omitted = nil
		}
	}
	for i := range b.Starts {
		if detail := restored[b.Starts[i].Run]; detail != nil {
			b.Starts[i].Inputs = detail.Inputs
			b.Starts[i].ParentResults = detail.ParentResults
		}
	}
	return nil
}
