// Package eventlog writes events one a line, as JSON or for people, without
// ever holding up the engine.
package eventlog

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// What may wait to be written, in bytes. Output has its own room, so it cannot
// push out other events, and a job that floods gets only a part of that room,
// so it cannot push out the output of the rest.
const (
	eventRoom  = 16 << 20
	outputRoom = 6 << 20
	floodRoom  = 2 << 20
	// A job with more than this waiting is flooding.
	floodSize = 128 << 10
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
// count is logged as a scheduler.error once the reader reads again.
type Log struct {
	format func([]byte, *event.Event) []byte
	wake   chan struct{}
	done   chan struct{}

	mu sync.Mutex
	// waiting is the lines that the writer has yet to take.
	waiting []byte
	// output is how much of waiting is run.output, and printed splits that by job.
	output  int
	printed map[printer]int
	dropped int64
	// stalled is set while the reader is too slow to wait for.
	stalled bool
	closed  bool
	// room is signalled when waiting is taken, or stalled or closed is set.
	room sync.Cond
}

// printer is a job, or a plugin that prints outside any run.
type printer struct{ job, plugin string }

// New starts writing to w. Call Close to finish.
func New(w io.Writer, opts Options) *Log {
	l := &Log{format: AppendJSON, wake: make(chan struct{}, 1), done: make(chan struct{}), printed: map[printer]int{}}
	if opts.Format == FormatText {
		l.format = Text{Colour: opts.Colour}.Append
	}
	l.room.L = &l.mu
	go newWriter(l, w).run()
	return l
}

// Publish never blocks.
func (l *Log) Publish(events ...event.Event) { l.publish(events, false) }

// Output is the same log, for the goroutine of a run that prints. Where
// Publish would drop a run.output, this waits for a reader that keeps up. One
// that has stalled is waited for only once, for a second.
func (l *Log) Output() event.Sink { return patientSink{l} }

type patientSink struct{ log *Log }

func (s patientSink) Publish(events ...event.Event) { s.log.publish(events, true) }

func (l *Log) publish(events []event.Event, patient bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range events {
		e := &events[i]
		for patient && e.Kind == event.RunOutput && !l.fits(e) && !l.stalled && !l.closed {
			l.wakeWriter()
			l.room.Wait()
		}
		switch {
		case l.closed:
			return
		case l.fits(e):
			l.add(e)
		default:
			l.dropped++
		}
	}
	l.wakeWriter()
}

func (l *Log) fits(e *event.Event) bool {
	if e.Kind != event.RunOutput {
		return len(l.waiting)-l.output < eventRoom
	}
	return l.output < floodRoom || l.output < outputRoom && l.printed[printer{e.Job, e.Plugin}] < floodSize
}

func (l *Log) add(e *event.Event) {
	before := len(l.waiting)
	l.waiting = l.format(l.waiting, e)
	if e.Kind == event.RunOutput {
		l.output += len(l.waiting) - before
		l.printed[printer{e.Job, e.Plugin}] += len(l.waiting) - before
	}
}

func (l *Log) wakeWriter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// take swaps the waiting lines for an empty buffer.
func (l *Log) take(empty []byte) (lines []byte, dropped int64, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines, dropped = l.waiting, l.dropped
	l.waiting, l.output, l.dropped = empty, 0, 0
	clear(l.printed)
	l.room.Broadcast()
	return lines, dropped, l.closed
}

func (l *Log) setStalled(stalled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stalled = stalled
	l.room.Broadcast()
}

// Close writes what is waiting, and gives up after three seconds. Later events
// are discarded.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.room.Broadcast()
	l.mu.Unlock()
	l.wakeWriter()
	select {
	case <-l.done:
		return nil
	case <-time.After(closeTimeout):
		return errors.New("the log's reader has stalled, so its last lines are lost")
	}
}
