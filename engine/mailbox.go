package engine

import (
	"sync"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

// mailbox takes inputs from other goroutines without ever making them wait for a commit.
type mailbox struct {
	arrived chan struct{}

	mu       sync.Mutex
	config   *config.Config
	results  []core.Result
	progress []core.Output
	stops    int
}

func (m *mailbox) post(add func()) {
	m.mu.Lock()
	add()
	m.mu.Unlock()
	select {
	case m.arrived <- struct{}{}:
	default:
	}
}

func (m *mailbox) setConfig(cfg *config.Config) { m.post(func() { m.config = cfg }) }

func (m *mailbox) stop() { m.post(func() { m.stops++ }) }

// Done implements Reporter.
func (m *mailbox) Done(result core.Result) {
	m.post(func() { m.results = append(m.results, result) })
}

// Progress implements Reporter.
func (m *mailbox) Progress(output core.Output) {
	m.post(func() { m.progress = append(m.progress, output) })
}

// deliver empties the mailbox into an inbox, and returns how often a stop has been asked for.
func (m *mailbox) deliver(to *Inbox) (stops int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.config != nil {
		to.Config, m.config = m.config, nil
	}
	to.Results = append(to.Results, m.results...)
	for _, output := range m.progress {
		to.AddProgress(output)
	}
	clear(m.results)
	m.results, m.progress = m.results[:0], nil
	return m.stops
}
