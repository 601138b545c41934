package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Rerun links a run to the work that it repeats. A run that follows a rerun
// through an after trigger has an empty Rerun. Never modify a Rerun in place.
type Rerun struct {
	// Of is the record that the run repeats. Original is the first record in a chain of reruns.
	Of       event.RunID `json:"of,omitempty,string"`
	Original event.RunID `json:"original,omitempty,string"`
	// TriggerID is the trigger whose scheduled time is repeated, or zero if the work was a request.
	TriggerID TriggerID `json:"trigger_id,omitempty"`
	// Repairs are the latest records of the same work that had not succeeded when the rerun was
	// requested. The rerun's success ends its job's failure only if that failure is one of them.
	Repairs []event.RunID `json:"repairs,omitempty"`
}

// Rerun returns the record's Rerun, or nil if it neither is a rerun nor follows one.
func (r *Run) Rerun() *Rerun {
	if r.Detail == nil {
		return nil
	}
	return r.Detail.Rerun
}

// RerunOf returns the id of the record that r repeats, or zero.
func (r *Run) RerunOf() event.RunID {
	if rerun := r.Rerun(); rerun != nil {
		return rerun.Of
	}
	return 0
}

// ScheduledBy returns the trigger whose scheduled time the record covers or repeats. It is zero for other requests.
func (r *Run) ScheduledBy() TriggerID {
	if rerun := r.Rerun(); rerun != nil {
		return rerun.TriggerID
	}
	return r.TriggerID
}

// InputsDigest returns a hash of a run's inputs, or "" if it has none.
func InputsDigest(inputs map[string]string) string {
	if len(inputs) == 0 {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", inputs)) // fmt sorts a map's keys.
	return hex.EncodeToString(sum[:16])
}
