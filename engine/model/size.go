package model

import (
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// PageBytes is the approximate size limit for a page of records. A store may return fewer records than were requested
// and available only if their total Size has reached PageBytes. A page may exceed PageBytes, but not by a large
// factor. A page always has at least one record.
const PageBytes = 1 << 20

// RecordOverhead is roughly the memory that a Run and its Detail take in addition to their Size.
const RecordOverhead = 512

// These are roughly the memory of a map entry and of a data.Value, without their text.
const (
	entryOverhead = 48
	valueOverhead = 160
)

// SizeOf adds up the Size of the records.
func SizeOf(records []Run) (size int) {
	for i := range records {
		size += records[i].Size()
	}
	return size
}

// PageIsFull reports whether a page has reached the given record limit or PageBytes. If so, the store may have more
// records.
func PageIsFull(page []Run, limit int) bool {
	return len(page) == limit || SizeOf(page) >= PageBytes
}

// InputsSize estimates the bytes of memory that a run's inputs take.
func InputsSize(inputs map[string]string) (size int) {
	for name, value := range inputs {
		size += entryOverhead + len(name) + len(value)
	}
	return size
}

// ReceivedSize estimates the bytes of memory that the run's inputs and its parents' results take.
func (d *Detail) ReceivedSize() int { return InputsSize(d.Inputs) + d.ParentResults.Size() }

func valueSize(v *data.Value) int {
	if v == nil {
		return 0
	}
	size := valueOverhead + len(v.Text)
	for _, item := range v.Items {
		size += valueSize(item)
	}
	for _, field := range v.Fields {
		size += len(field.Key) + valueSize(field.Value)
	}
	return size
}

// Size estimates the bytes of memory that the record's variable-length fields take.
func (r *Run) Size() int {
	size := len(r.Key) + len(r.Error)
	d := r.Detail
	if d == nil {
		return size
	}
	size += d.ReceivedSize() + InputsSize(d.Results) + len(d.File) + len(d.Stamp) + valueSize(d.Data)
	size += len(d.PluginVersion)
	if p := d.Progress; p != nil {
		size += len(p.Message)
	}
	if e := d.Event; e != nil {
		size += e.Size()
	}
	return size
}

// StoredSize is Size, including any values that were omitted.
func (r *Run) StoredSize() int {
	if r.InputsOmitted() {
		return r.Size() + r.Detail.Omitted.Size
	}
	return r.Size()
}

// SmallInputs is the size up to which a run's inputs always stay in memory, because dropping them would save little.
const SmallInputs = 256

// OmittedInputs refers to inputs and results that were left in the store to save memory.
type OmittedInputs struct {
	// Run is the id of the stored record that has the values.
	Run event.RunID
	// Inherited means that the inputs were passed down from an earlier run through `after` triggers. Run is then that
	// earlier run, and only the inputs listed in Names apply.
	Inherited bool
	Names     []string
	Size      int
	// Inputs and Results say whether the run's inputs and its own results are among the omitted values.
	Inputs, Results bool
}

// OmitInputs drops the record's inputs, its parents' results and its own results from memory. It keeps those that are
// small. The record must already be in the store.
func (r *Run) OmitInputs() {
	if r.Detail == nil {
		return
	}
	d := *r.Detail
	omitted := OmittedInputs{Run: r.ID}
	if earlier := d.Omitted; earlier != nil {
		omitted.Size = earlier.Size
		omitted.Inputs = earlier.Inputs
		omitted.Results = earlier.Results
	}
	sizeBefore := omitted.Size
	if size := InputsSize(d.Inputs); size > SmallInputs {
		d.Inputs = nil
		omitted.Inputs = true
		omitted.Size += size
	}
	if size := d.ParentResults.Size(); size > SmallInputs {
		d.ParentResults = nil
		omitted.Size += size
	}
	if size := InputsSize(d.Results); size > SmallInputs {
		d.Results = nil
		omitted.Results = true
		omitted.Size += size
	}
	if omitted.Size > sizeBefore {
		d.Omitted = new(omitted)
		r.Detail = new(d)
	}
}

// InputsOmitted reports whether OmitInputs has left any of the record's values in the store.
func (r *Run) InputsOmitted() bool { return r.Detail != nil && r.Detail.Omitted != nil }
