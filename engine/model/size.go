package model

import (
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// PageBytes bounds a page of records. A store may end a page before its limit only when the Size of its records
// adds up to PageBytes. It must end it before they add up to many times that. A page always has at least one
// record.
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

// PageIsFull reports whether the store may have more records after a page that was read with that limit.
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
	size += InputsSize(d.Inputs) + len(d.File) + len(d.Stamp) + valueSize(d.Data)
	if e := d.Event; e != nil {
		size += len(e.Error) + len(e.Note) + len(e.Line)
	}
	return size
}

// StoredSize is Size, including any inputs that were omitted.
func (r *Run) StoredSize() int {
	if r.InputsOmitted() {
		return r.Size() + r.Detail.Omitted.Size
	}
	return r.Size()
}

// SmallInputs is the size up to which inputs are never omitted, because that would save little.
const SmallInputs = 256

// OmittedInputs refers to inputs that were left in the store to save memory.
type OmittedInputs struct {
	// Run is the stored record that has them.
	Run event.RunID
	// Inherited means that Run is the run that this one follows, and that only the inputs in Names apply.
	Inherited bool
	Names     []string
	Size      int
}

// OmitInputs drops the record's inputs, unless they are small. The record must be in the store.
func (r *Run) OmitInputs() {
	if r.Detail == nil {
		return
	}
	size := InputsSize(r.Detail.Inputs)
	if size <= SmallInputs {
		return
	}
	r.Detail = new(*r.Detail)
	r.Detail.Inputs = nil
	r.Detail.Omitted = &OmittedInputs{Run: r.ID, Size: size}
}

// InputsOmitted reports whether the record has inputs that only the store holds.
func (r *Run) InputsOmitted() bool { return r.Detail != nil && r.Detail.Omitted != nil }
