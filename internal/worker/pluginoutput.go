package worker

import (
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// unfinishedLineDelay is how long a plugin's unfinished line waits for its newline.
// Unlike a run's output, a process's output has no end at which to flush it.
const unfinishedLineDelay = time.Second

// PluginOutput returns a function for pluginhost.Options.OnOutput. What a plugin
// prints outside any run becomes masked run.output events, with Plugin set and
// no run. events may block.
func PluginOutput(secrets *secret.Keeper, events event.Sink) func(name string, stderr bool, chunk []byte) {
	type pipe struct {
		plugin string
		stream event.Stream
	}
	var mu sync.Mutex
	streams := map[pipe]*pluginStream{}
	return func(name string, stderr bool, chunk []byte) {
		from := pipe{name, event.Stdout}
		if stderr {
			from.stream = event.Stderr
		}
		mu.Lock()
		s := streams[from]
		if s == nil {
			template := event.Event{Kind: event.RunOutput, Plugin: name, Stream: from.stream}
			s = &pluginStream{printer: printer{secrets: secrets, events: events, template: template}}
			streams[from] = s
		}
		mu.Unlock()
		s.write(chunk)
	}
}

// pluginStream is a plugin's own standard output or standard error.
type pluginStream struct {
	mu         sync.Mutex
	printer    printer
	flushTimer *time.Timer
}

func (s *pluginStream) write(chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printer.write(chunk)
	if s.flushTimer == nil {
		s.flushTimer = time.AfterFunc(unfinishedLineDelay, s.endLine)
	} else {
		s.flushTimer.Reset(unfinishedLineDelay)
	}
}

// endLine publishes an unfinished line. Text that may be the start of a secret is still held back.
func (s *pluginStream) endLine() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printer.endLine()
}
