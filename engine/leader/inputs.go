package leader

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxNotices limits the notices that wait while the store is down. A notice is an event
// from outside the core that has not yet been given to the listeners.
const maxNotices = 1000

// pendingInputs holds inputs until a step has committed them.
type pendingInputs struct {
	core.Inputs
	// requests are the submitted Requests whose commands are in the Commands field, in the same order.
	requests []*Request

	// stepped holds the inputs that were passed to the last step, and steppedRequests is the number of
	// requests among them. They are tracked separately because more inputs can arrive after a failed commit.
	stepped         core.Inputs
	steppedRequests int
}

// Add adds inputs for the next step. It copies the lists. Use Submit for commands.
func (l *Leader) Add(in *core.Inputs) {
	p := &l.pending
	p.Elapsed += in.Elapsed
	if in.Config != nil {
		p.Config = in.Config
	}
	if in.Members != nil {
		p.Members = in.Members
	}
	p.Claims = append(p.Claims, in.Claims...)
	p.Results = append(p.Results, in.Results...)
	p.ReportedRuns = append(p.ReportedRuns, in.ReportedRuns...)
	p.ExternalEvents = append(p.ExternalEvents, in.ExternalEvents...)
	for _, output := range in.Progress {
		p.addProgress(output)
	}
	p.Stop = p.Stop || in.Stop
	p.Halt = p.Halt || in.Halt
	p.ForceCommit = p.ForceCommit || in.ForceCommit
	p.MoreReports = p.MoreReports || in.MoreReports
}

// AddNotices adds events for the listeners. It drops the events that would exceed maxNotices.
func (l *Leader) AddNotices(events []event.Event) {
	l.pending.ExternalEvents = AppendNotices(l.pending.ExternalEvents, events)
}

// AppendNotices appends events to a list of uncommitted events. It drops the new events that would exceed maxNotices.
func AppendNotices(waiting, events []event.Event) []event.Event {
	room := max(maxNotices-len(waiting), 0)
	return append(waiting, events[:min(len(events), room)]...)
}

// HasInputs reports whether any input waits for a step.
func (l *Leader) HasInputs() bool {
	p := &l.pending
	listed := len(p.Claims) + len(p.Results) + len(p.Progress) + len(p.requests) + len(p.ExternalEvents)
	return listed > 0 || p.Config != nil || p.Members != nil || p.Stop || p.Halt
}

// HasResults reports whether a run's result is not yet committed.
func (l *Leader) HasResults() bool { return len(l.pending.Results) > 0 }

// AppendProgress adds a run's partial output to a list of uncommitted outputs. It replaces
// the run's older output, so that the list stays small while the store is slow or down.
func AppendProgress(waiting []model.Output, output model.Output) []model.Output {
	i := slices.IndexFunc(waiting, func(o model.Output) bool { return o.Run == output.Run })
	if i < 0 {
		return append(waiting, output)
	}
	waiting[i] = output
	return waiting
}

// addProgress adds a run's partial output. It does not replace an entry that was passed to the
// last step, because dropCommitted may remove that entry, and the new output would then be lost.
func (p *pendingInputs) addProgress(output model.Output) {
	stepped := len(p.stepped.Progress)
	unstepped := AppendProgress(p.Progress[stepped:], output)
	p.Progress = append(p.Progress[:stepped], unstepped...)
}

// beginStep returns all pending inputs, and saves them in p.stepped for dropCommitted.
func (p *pendingInputs) beginStep() core.Inputs {
	if len(p.stepped.Progress) > 0 {
		// The last step failed, so a run may have two outputs in the list. Keep only the newer one.
		all := p.Progress
		p.Progress = nil
		p.stepped.Progress = nil
		for _, output := range all {
			p.addProgress(output)
		}
	}
	p.stepped = p.Inputs
	for _, r := range p.requests {
		if r.Query != nil {
			p.stepped.Queries = append(p.stepped.Queries, r.Query)
		}
	}
	p.steppedRequests = len(p.requests)
	return p.stepped
}

// dropCommitted removes the inputs that were passed to the last step, and keeps the inputs that have arrived since.
func (p *pendingInputs) dropCommitted() {
	done := &p.stepped
	p.Elapsed -= done.Elapsed
	p.Claims = slices.Delete(p.Claims, 0, len(done.Claims))
	p.Results = slices.Delete(p.Results, 0, len(done.Results))
	p.Progress = slices.Delete(p.Progress, 0, len(done.Progress))
	p.Commands = slices.Delete(p.Commands, 0, len(done.Commands))
	p.ReportedRuns = slices.Delete(p.ReportedRuns, 0, len(done.ReportedRuns))
	p.ExternalEvents = slices.Delete(p.ExternalEvents, 0, len(done.ExternalEvents))
	p.requests = slices.Delete(p.requests, 0, p.steppedRequests)
	if p.Config == done.Config {
		p.Config = nil
	}
	// Clear Members only if it is the slice that was passed to the step. Keep a list that arrived later.
	if len(done.Members) > 0 && len(p.Members) > 0 && &p.Members[0] == &done.Members[0] {
		p.Members = nil
	}
	p.Stop = p.Stop && !done.Stop
	p.Halt = p.Halt && !done.Halt
	p.ForceCommit = p.ForceCommit && !done.ForceCommit
	p.MoreReports = p.MoreReports && !done.MoreReports
	p.stepped = core.Inputs{}
	p.steppedRequests = 0
}
