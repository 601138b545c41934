package engine

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Inbox holds inputs until a turn has committed them.
type Inbox struct {
	core.Inputs
	// offered is the part that the last step was given.
	offered core.Inputs
}

// Empty reports whether nothing but time is waiting.
func (b *Inbox) Empty() bool {
	return b.Config == nil && b.Members == nil && !b.Stop && !b.Halt &&
		len(b.Claims)+len(b.Results)+len(b.Progress)+len(b.Commands)+len(b.ExternalEvents) == 0
}

// AddProgress adds a run's output so far. It replaces any older output of that
// run, so the inbox stays bounded while the store is down.
func (b *Inbox) AddProgress(output model.Output) {
	fresh := b.Progress[len(b.offered.Progress):]
	if i := slices.IndexFunc(fresh, func(o model.Output) bool { return o.Run == output.Run }); i >= 0 {
		fresh[i] = output
		return
	}
	b.Progress = append(b.Progress, output)
}

func (b *Inbox) offer() core.Inputs {
	// Only each run's newest output matters, and failed commits leave older ones.
	if len(b.offered.Progress) > 0 {
		all := b.Progress
		b.Progress, b.offered.Progress = nil, nil
		for _, output := range all {
			b.AddProgress(output)
		}
	}
	b.offered = b.Inputs
	return b.offered
}

// drop removes what was offered, and keeps what has come since.
func (b *Inbox) drop() {
	was := &b.offered
	b.Elapsed -= was.Elapsed
	b.Claims = slices.Delete(b.Claims, 0, len(was.Claims))
	b.Results = slices.Delete(b.Results, 0, len(was.Results))
	b.Progress = slices.Delete(b.Progress, 0, len(was.Progress))
	b.Commands = slices.Delete(b.Commands, 0, len(was.Commands))
	b.ReportedRuns = slices.Delete(b.ReportedRuns, 0, len(was.ReportedRuns))
	b.ExternalEvents = slices.Delete(b.ExternalEvents, 0, len(was.ExternalEvents))
	if b.Config == was.Config {
		b.Config = nil
	}
	if len(was.Members) > 0 && len(b.Members) > 0 && &b.Members[0] == &was.Members[0] {
		b.Members = nil
	}
	b.Stop, b.Halt = b.Stop && !was.Stop, b.Halt && !was.Halt
	*was = core.Inputs{}
}
