package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// smallInputs is the size up to which inputs are never omitted, since that would save little.
const smallInputs = 256

// OmittedInputs stands for inputs that were left in the store to save memory.
type OmittedInputs struct {
	// run is the stored record that has them.
	run event.RunID
	// If inherited is set, run is the run that this one follows, and only the inputs in names apply.
	inherited bool
	names     []string
	size      int
}

// OmitInputs drops the record's inputs, unless they are small. The record must be in the store.
func (r *Run) OmitInputs() {
	if r.Detail == nil {
		return
	}
	size := inputsSize(r.Detail.Inputs)
	if size <= smallInputs {
		return
	}
	r.Detail = new(*r.Detail)
	r.Detail.Inputs = nil
	r.Detail.Omitted = &OmittedInputs{run: r.ID, size: size}
}

// InputsOmitted reports whether the record has inputs that only the store holds.
func (r *Run) InputsOmitted() bool { return r.Detail != nil && r.Detail.Omitted != nil }

// omitInputs drops the inputs of a run that waits for its next attempt.
func (r *run) omitInputs() {
	r.record.OmitInputs()
	if r.record.InputsOmitted() {
		r.detail.Inputs = nil
		r.detail.Omitted = r.record.Detail.Omitted
	}
}

// inheritedBy returns the omitted inputs of a following job's run, which gets those that its job declares.
func (o *OmittedInputs) inheritedBy(declared []string) *OmittedInputs {
	if o == nil || len(declared) == 0 {
		return nil
	}
	if o.inherited {
		declared = slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return !slices.Contains(o.names, name) })
	}
	return &OmittedInputs{run: o.run, inherited: true, names: declared, size: o.size}
}

// RestoreInputs fills in the omitted inputs of the batch's records and starts.
// It must be called before the batch is committed. read returns a stored record.
func (b *Batch) RestoreInputs(read func(event.RunID) (Run, error)) error {
	var restored map[event.RunID]*Detail
	// owners are the records that will have inherited inputs of their own once the batch is committed.
	var owners map[*OmittedInputs]event.RunID
	stored := map[event.RunID]map[string]string{}
	for i := range b.Changes.Runs {
		record := &b.Changes.Runs[i]
		if !record.InputsOmitted() {
			delete(restored, record.ID)
			continue
		}
		if restored == nil {
			restored = map[event.RunID]*Detail{}
			owners = map[*OmittedInputs]event.RunID{}
		}
		omitted := record.Detail.Omitted
		inputs, known := stored[omitted.run]
		if !known {
			source, err := read(omitted.run)
			if err != nil {
				return err
			}
			if source.Detail != nil {
				inputs = source.Detail.Inputs
			}
			stored[omitted.run] = inputs
		}
		if omitted.inherited {
			inputs = sharedInputs(inputs, omitted.names)
			owners[omitted] = record.ID
		}
		record.Detail = new(*record.Detail)
		record.Detail.Inputs = inputs
		record.Detail.Omitted = nil
		restored[record.ID] = record.Detail
	}
	// The run that they were inherited from has ended, and may be pruned.
	for omitted, id := range owners {
		*omitted = OmittedInputs{run: id, size: omitted.size}
	}
	for i := range b.Starts {
		if detail := restored[b.Starts[i].Run]; detail != nil {
			b.Starts[i].Inputs = detail.Inputs
		}
	}
	return nil
}
