package engine

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Runner does the runs of one node. The loop calls it, so no method may block.
type Runner interface {
	// Start begins a run, and reports its result exactly once.
	Start(start model.Start, to Reporter)
	// Cancel ends a run, if it is still going. It reports as Interrupted if the
	// reason is a shutdown, and otherwise as Cancelled.
	Cancel(run event.RunID, reason event.Reason)
}

// Reporter hears from runs, on any goroutine, and never blocks them.
type Reporter interface {
	// Progress saves the output so far, so that a crash does not lose it.
	Progress(output model.Output)
	// Done is the last call for its Start.
	Done(result model.Result)
}
