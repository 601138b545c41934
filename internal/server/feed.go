package server

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/api"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
)

const (
	// readerBacklog bounds what waits for one reader, in bytes. An event counts as its text and eventSize.
	readerBacklog = 4 << 20
	eventSize     = 256
)

// Feed hands events, already masked, to the API's readers. It never waits for one. The zero Feed is ready.
type Feed struct {
	mu      sync.Mutex
	readers atomic.Pointer[[]*reader]
}

// reader is one stream's filter and backlog.
type reader struct {
	kinds   []string
	job     string
	run     event.RunID
	arrived chan struct{}

	mu      sync.Mutex
	waiting []event.Event
	size    int
	// lost counts the events that came after those waiting.
	lost int64
}

// Publish implements event.Sink.
func (f *Feed) Publish(events ...event.Event) {
	if readers := f.readers.Load(); readers != nil {
		for _, r := range *readers {
			r.offer(events)
		}
	}
}

func (f *Feed) join(r *reader) (leave func()) {
	change := func(edit func([]*reader) []*reader) {
		f.mu.Lock()
		defer f.mu.Unlock()
		var readers []*reader
		if old := f.readers.Load(); old != nil {
			readers = slices.Clone(*old)
		}
		f.readers.Store(new(edit(readers)))
	}
	change(func(all []*reader) []*reader { return append(all, r) })
	return func() {
		change(func(all []*reader) []*reader {
			return slices.DeleteFunc(all, func(other *reader) bool { return other == r })
		})
	}
}

func (r *reader) wants(e *event.Event) bool {
	switch {
	case r.run != 0 && e.Run != r.run, r.job != "" && (e.Job == "" || !config.Fits(r.job, e.Job)):
		return false
	case len(r.kinds) == 0:
		return e.Kind != event.RunOutput
	}
	return slices.ContainsFunc(r.kinds, func(glob string) bool { return config.Fits(glob, string(e.Kind)) })
}

func (r *reader) offer(events []event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range events {
		switch e := &events[i]; {
		case !r.wants(e):
			continue
		case r.size >= readerBacklog:
			r.lost++
		default:
			r.waiting = append(r.waiting, *e)
			r.size += eventSize + len(e.Line) + len(e.Error) + len(e.Note)
		}
		select {
		case r.arrived <- struct{}{}:
		default:
		}
	}
}

// take returns what has waited, and after that word of what was lost.
func (r *reader) take() []event.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.waiting
	if r.lost > 0 {
		events = append(events, event.Event{
			Time: time.Now(), Kind: api.EventLost, Count: r.lost, Note: fmt.Sprintf("%d events were left out here, since this reader fell behind", r.lost),
		})
	}
	r.waiting, r.size, r.lost = nil, 0, 0
	return events
}

func (s *Server) events(_ context.Context, q *api.EventsQuery) (_ func(*stream), err error) {
	const mostGlobs = 64 // Each is tried on every event, as it is published.
	r := &reader{kinds: q.Events, job: q.Job, arrived: make(chan struct{}, 1)}
	if len(q.Events) > mostGlobs {
		return nil, invalid("event takes %d names at the most; use a glob, such as run.*", mostGlobs)
	}
	names := append(config.EventNames(), string(event.RunOutput), string(api.EventListening), string(api.EventAction), string(api.EventLost), string(api.EventWithheld))
	for _, glob := range q.Events {
		if !slices.ContainsFunc(names, func(name string) bool { return config.Fits(glob, name) }) {
			return nil, invalid("%q is neither an event's name nor a glob that fits one, such as run.*", glob)
		}
	}
	if r.run, err = optionalRunID(q.Run); err != nil {
		return nil, err
	}
	return func(st *stream) { s.sendEvents(st, r) }, nil
}

func (s *Server) sendEvents(st *stream, r *reader) {
	defer s.Feed.join(r)()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for line, last := []byte(nil), false; st.flush() && !last; {
		select {
		case <-st.ctx.Done():
			return
		case <-s.ended:
			last = true
		case <-r.arrived:
		case <-tick.C:
		}
		for _, e := range r.take() {
			line = eventlog.AppendJSON(line[:0], &e)
			st.add(line)
		}
	}
}
