package core

import "github.com/sidereal-scheduler/sidereal/engine/model"

// smallStart is the size up to which a start always fits in a step.
const smallStart = 16 << 10

// takeRoom reports whether this step has room for the start's inputs and state,
// which a cluster's leader sends over the network. If not, the next step is due
// at once. So a burst of large starts is spread over many commits, and small ones pass it.
func (s *State) takeRoom(w *waiter, node *model.Member) bool {
	if s.Epoch == 0 {
		return true
	}
	size := 0
	if node.Session != s.Session {
		size = len(w.job.data)
	}
	switch {
	case w.run != nil:
		size += w.run.record.StoredSize()
	case w.trigger == nil:
		size += w.backlog.window[0].StoredSize()
	case w.trigger.Added != nil:
		size += model.InputsSize(w.trigger.Added.Inputs)
	}
	if size <= smallStart {
		return true
	}
	if s.rewrittenBytes >= StepBytes {
		return false
	}
	s.rewrittenBytes += size
	return true
}
