// Package eventlog writes one line for each event, as JSON or as text. It never blocks the scheduler.
//
// Publish copies events to a short queue. One goroutine formats them into a buffer, and writes the
// buffer out. If the queue is full, Publish formats the events itself. If the reader is too slow,
// the buffer fills up too, and events are dropped and counted.
//
// A run that prints output formats its own lines. If the buffer is full, the run waits for the reader,
// unless the reader has stalled.
package eventlog

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// These bound the buffer, in bytes. Output has its own limit, so it cannot displace
// other events. A job that prints a lot may use only a part of that limit, so it
// cannot displace the output of other jobs.
const (
	maxEventBytes     = 16 << 20
	maxOutputBytes    = 6 << 20
	sharedOutputBytes = 2 << 20
	// Above sharedOutputBytes, only jobs with less than this in the buffer may add to it.
	quietJobBytes = 128 << 10
	// Above detailedEventBytes, an event is logged without its run's output and inputs, so that they cannot displace events.
	detailedEventBytes = 4 << 20
)

const closeTimeout = 3 * time.Second

// Format is a value of --log-format.
type Format string

// The formats.
const (
	FormatJSON Format = "json"
	FormatText Format = "text"
)

// Options say how events are written.
type Options struct {
	// Format is JSON by default.
	Format Format
	// Colour applies to text.
	Colour bool
}

// Log is an event.Sink. What does not fit in its buffer is dropped, and the
// count is logged as a scheduler.error when writes succeed again.
type Log struct {
	format func([]byte, *event.Event) []byte
	wake   chan struct{}
	done   chan struct{}
	queue  eventQueue

	mu sync.Mutex
	// spareEvents is an empty slice that the queue reuses.
	spareEvents []event.Event
	// buffer holds the lines that the writer has not taken yet.
	buffer []byte
	// output is how many bytes of the buffer are run.output events. outputBySource splits that by job.
	output         int
	outputBySource map[source]int
	dropped        int64
	// stalled is set while the reader is too slow to wait for.
	stalled bool
	closed  bool
	// changed is signalled when the buffer is taken, or stalled or closed is set.
	changed sync.Cond
}

// source is a job, or a plugin that prints outside any run.
type source struct{ job, plugin string }

// New starts writing to w. Call Close to finish.
func New(w io.Writer, opts Options) *Log {
	l := &Log{format: AppendJSON, wake: make(chan struct{}, 1), done: make(chan struct{}), outputBySource: map[source]int{}}
	if opts.Format == FormatText {
		l.format = Text{Colour: opts.Colour}.Append
	}
	l.changed.L = &l.mu
	go newWriter(l, w).run()
	return l
}

// Publish never blocks.
func (l *Log) Publish(events ...event.Event) {
	if l.queue.add(events) {
		l.wakeWriter()
	} else {
		l.publishNow(events, false)
	}
}

// Output returns a sink for the goroutine of a run that prints. If the buffer is full,
// it waits for the reader instead of dropping output. It waits for a stalled reader
// only once, for a second.
func (l *Log) Output() event.Sink { return blockingSink{l} }

type blockingSink struct{ log *Log }

func (s blockingSink) Publish(events ...event.Event) { s.log.publishNow(events, true) }

// publishNow formats events on the caller's goroutine. The queued events are earlier, so they come first.
func (l *Log) publishNow(events []event.Event, mayBlock bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.formatQueued()
	for i := range events {
		e := &events[i]
		for mayBlock && e.Kind == event.RunOutput && !l.fits(e) && !l.stalled && !l.closed {
			l.wakeWriter()
			l.changed.Wait()
		}
		l.addOrDrop(e)
	}
	l.wakeWriter()
}

// formatQueued moves the queued events to the buffer. The caller holds l.mu.
func (l *Log) formatQueued() {
	events := l.queue.take(l.spareEvents)
	for i := range events {
		l.addOrDrop(&events[i])
	}
	clear(events)
	l.spareEvents = events[:0]
}

func (l *Log) addOrDrop(e *event.Event) {
	switch {
	case l.closed:
	case l.fits(e):
		l.add(e)
	default:
		l.dropped++
	}
}

func (l *Log) fits(e *event.Event) bool {
	if e.Kind != event.RunOutput {
		return len(l.buffer)-l.output < maxEventBytes
	}
	return l.output < sharedOutputBytes || (l.output < maxOutputBytes && l.outputBySource[source{e.Job, e.Plugin}] < quietJobBytes)
}

func (l *Log) add(e *event.Event) {
	before := len(l.buffer)
	if before-l.output > detailedEventBytes && (e.Output != "" || e.Inputs != nil) {
		e = new(*e)
		e.Output = ""
		e.Inputs = nil
	}
	l.buffer = l.format(l.buffer, e)
	if e.Kind == event.RunOutput {
		l.output += len(l.buffer) - before
		l.outputBySource[source{e.Job, e.Plugin}] += len(l.buffer) - before
	}
}

func (l *Log) wakeWriter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// take replaces the buffer with an empty one, and returns its lines.
func (l *Log) take(empty []byte) (lines []byte, dropped int64, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.formatQueued()
	lines = l.buffer
	dropped = l.dropped
	l.buffer = empty
	l.output = 0
	l.dropped = 0
	clear(l.outputBySource)
	l.changed.Broadcast()
	return lines, dropped, l.closed
}

func (l *Log) setStalled(stalled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stalled = stalled
	l.changed.Broadcast()
}

// Close writes the buffered lines, and gives up after three seconds. Later events
// are discarded.
func (l *Log) Close() error {
	l.mu.Lock()
	l.formatQueued()
	l.closed = true
	l.changed.Broadcast()
	l.mu.Unlock()
	l.wakeWriter()
	select {
	case <-l.done:
		return nil
	case <-time.After(closeTimeout):
		return errors.New("the log's reader has stalled, so its last lines are lost")
	}
}
