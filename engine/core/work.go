package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Start is a run to begin, once the batch that holds it is committed.
type Start struct {
	Run event.RunID
	// Job is the definition that the run keeps to its end.
	Job     *config.Job
	Trigger string
	// Data is the merged data map.
	Data                   *data.Value
	ScheduledAt, StartedAt time.Time
	// PreviousAt and NextAt are the trigger's times around this one, or zero.
	PreviousAt, NextAt time.Time
	Attempt            int
	Node               string
}

// Result is how a run ended.
type Result struct {
	Run event.RunID
	// Status is Succeeded, Failed, Cancelled or Interrupted.
	Status     Status
	Reason     event.Reason
	Error      string
	FinishedAt time.Time
	// Output is nil if the run printed nothing.
	Output []byte
}
