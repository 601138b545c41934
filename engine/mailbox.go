package engine

import (
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxNotices bounds the events that wait for listeners while the store is down.
const maxNotices = 1000

// mailbox takes inputs from other goroutines without ever making them wait for a commit.
type mailbox struct {
	arrived chan struct{}

	mu sync.Mutex
	mail
}

// mail is what has arrived since the loop last looked.
type mail struct {
	core.Inputs
	orders    []order
	questions []question
	// stops counts every request to stop so far.
	stops int

	// These are for a cluster's node.
	proposals     []proposal
	prepared      *prepared
	retryRevision bool
	hints         map[store.Hint]bool
}

func (m *mail) hear(h store.Hint) {
	if m.hints == nil {
		m.hints = map[store.Hint]bool{}
	}
	m.hints[h] = true
}

// order is commands that are committed together, and where their replies go.
type order struct {
	commands []model.Command
	replies  chan []model.Reply
	// patient says that it waits for as long as a cluster has no leader.
	patient bool
}

func newOrder(commands []model.Command, patient bool) order {
	return order{commands, make(chan []model.Reply, 1), patient}
}

type question struct {
	query  model.Query
	answer chan model.Answer
}

func (m *mailbox) post(add func(*mail)) {
	m.mu.Lock()
	add(&m.mail)
	m.mu.Unlock()
	m.ring()
}

func (m *mailbox) ring() {
	select {
	case m.arrived <- struct{}{}:
	default:
	}
}

// collect empties the mailbox, but for the results past a limit. It puts its next ones in spare.
func (m *mailbox) collect(spare []model.Result, limit int) mail {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.mail
	if len(taken.Results) > limit {
		taken.Results, spare = taken.Results[:limit], append(spare, taken.Results[limit:]...)
		clear(m.Results[limit:])
		m.ring()
	}
	m.mail = mail{Inputs: core.Inputs{Results: spare}, stops: taken.stops}
	return taken
}

// results counts those that are waiting.
func (m *mailbox) results() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.Results)
}

// Done implements Reporter.
func (m *mailbox) Done(result model.Result) {
	m.post(func(m *mail) { m.Results = append(m.Results, result) })
}

// Progress implements Reporter. It replaces the run's older output, which would pile up during a commit that hangs.
func (m *mailbox) Progress(output model.Output) {
	m.post(func(m *mail) {
		m.Progress = slices.DeleteFunc(m.Progress, func(o model.Output) bool { return o.Run == output.Run })
		m.Progress = append(m.Progress, output)
	})
}

func (m *mailbox) notice(events ...event.Event) {
	m.post(func(m *mail) { m.ExternalEvents = bounded(m.ExternalEvents, events) })
}

func bounded(notices, more []event.Event) []event.Event {
	return append(notices, more[:min(len(more), max(maxNotices-len(notices), 0))]...)
}
