package worker

import (
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// strayDelay is how long a plugin's unfinished line waits for its newline.
// Unlike a run, a process does not say when it has done printing.
const strayDelay = time.Second

// PluginOutput returns a function for host.Options.OnOutput. What a plugin
// prints outside any run becomes masked run.output events, with Plugin set and
// no run. As for a run, events may wait.
func PluginOutput(secrets *secret.Keeper, events event.Sink) func(name string, stderr bool, chunk []byte) {
	type pipe struct {
		plugin string
		stream event.Stream
	}
	var mu sync.Mutex
	strays := map[pipe]*stray{}
	return func(name string, stderr bool, chunk []byte) {
		from := pipe{name, event.Stdout}
		if stderr {
			from.stream = event.Stderr
		}
		mu.Lock()
		s := strays[from]
		if s == nil {
			like := event.Event{Kind: event.RunOutput, Plugin: name, Stream: from.stream}
			s = &stray{printer: printer{secrets: secrets, events: events, like: like}}
			strays[from] = s
		}
		mu.Unlock()
		s.write(chunk)
	}
}

// stray is one of a plugin's own streams.
type stray struct {
	mu      sync.Mutex
	printer printer
	quiet   *time.Timer
}

func (s *stray) write(chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printer.write(chunk)
	if s.quiet == nil {
		s.quiet = time.AfterFunc(strayDelay, s.endLine)
	} else {
		s.quiet.Reset(strayDelay)
	}
}

// endLine leaves what may be the start of a secret held back, as the rest may yet come.
func (s *stray) endLine() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printer.endLine()
}
