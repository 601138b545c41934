package core

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// omitInputs drops the inputs of a run that waits for its next attempt.
func (r *run) omitInputs() {
	r.record.OmitInputs()
	if r.record.InputsOmitted() {
		r.detail.Inputs = nil
		r.detail.Omitted = r.record.Detail.Omitted
	}
}

// RestoreInputs fills in the omitted inputs of the batch's records and starts.
// It must be called before the batch is committed. read returns a stored record.
func (b *Batch) RestoreInputs(read func(event.RunID) (model.Run, error)) error {
	var restored map[event.RunID]*model.Detail
	// owners are the records that will have inherited inputs of their own once the batch is committed.
	var owners map[*model.OmittedInputs]event.RunID
	stored := map[event.RunID]map[string]string{}
	for i := range b.Changes.Runs {
		record := &b.Changes.Runs[i]
		if !record.InputsOmitted() {
			delete(restored, record.ID)
			continue
		}
		if restored == nil {
			restored = map[event.RunID]*model.Detail{}
			owners = map[*model.OmittedInputs]event.RunID{}
		}
		omitted := record.Detail.Omitted
		inputs, known := stored[omitted.Run]
		if !known {
			source, err := read(omitted.Run)
			if err != nil {
				return err
			}
			if source.Detail != nil {
				inputs = source.Detail.Inputs
			}
			stored[omitted.Run] = inputs
		}
		if omitted.Inherited {
			inputs = sharedInputs(inputs, omitted.Names)
			owners[omitted] = record.ID
		}
		record.Detail = new(*record.Detail)
		record.Detail.Inputs = inputs
		record.Detail.Omitted = nil
		restored[record.ID] = record.Detail
	}
	// The run that they were inherited from has ended, and may be pruned.
	for omitted, id := range owners {
		*omitted = model.OmittedInputs{Run: id, Size: omitted.Size}
	}
	for i := range b.Starts {
		if detail := restored[b.Starts[i].Run]; detail != nil {
			b.Starts[i].Inputs = detail.Inputs
		}
	}
	return nil
}
