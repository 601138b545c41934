package engine

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/core"
)

// Inbox holds inputs until a turn has committed them.
type Inbox struct {
	core.Inputs
	// offered is the part that the last step was given.
	offered core.Inputs
}

// Empty reports whether nothing but time is waiting.
func (b *Inbox) Empty() bool {
	return b.Config == nil && !b.Stop && len(b.Results) == 0 && len(b.Progress) == 0
}

// AddProgress adds a run's output so far. It replaces any older output of that
// run, so the inbox stays bounded while the store is down.
func (b *Inbox) AddProgress(output core.Output) {
	fresh := b.Progress[len(b.offered.Progress):]
	if i := slices.IndexFunc(fresh, func(o core.Output) bool { return o.Run == output.Run }); i >= 0 {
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
	b.Elapsed -= b.offered.Elapsed
	b.Results = slices.Delete(b.Results, 0, len(b.offered.Results))
	b.Progress = slices.Delete(b.Progress, 0, len(b.offered.Progress))
	if b.Config == b.offered.Config {
		b.Config = nil
	}
	b.Stop = b.Stop && !b.offered.Stop
	b.offered = core.Inputs{}
}
