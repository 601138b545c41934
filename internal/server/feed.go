package server

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// readerBacklog bounds what waits for one reader, in bytes. An event counts as its text and eventSize.
	readerBacklog = 4 << 20
	eventSize     = 256
	// feedBacklog bounds what waits for all readers together. Past it, each may still
	// have minReaderBacklog, so that stalled readers do not cut off one that keeps up.
	feedBacklog      = 32 << 20
	minReaderBacklog = 64 << 10
	// largeEvent is the size from which an event's JSON may not fit a small reply.
	largeEvent = 2 << 10
)

// Feed hands events, already masked, to the API's readers. It never waits for one. The zero Feed is ready.
type Feed struct {
	mu      sync.Mutex
	readers atomic.Pointer[[]*reader]
	// size adds up the sizes of the readers.
	size atomic.Int64
}

// reader is one stream's filter and backlog.
type reader struct {
	kinds   []string
	job     string
	run     event.RunID
	arrived chan struct{}

	mu      sync.Mutex
	waiting []*event.Event
	// size also counts the events that were taken and are not yet sent.
	size int64
	left bool
	// lost counts the events that came after those waiting.
	lost int64
}

// Publish implements event.Sink.
func (f *Feed) Publish(events ...event.Event) {
	readers := f.readers.Load()
	if readers == nil || len(*readers) == 0 {
		return
	}
	// The readers share one copy of each event.
	copies := make([]*event.Event, len(events))
	for _, r := range *readers {
		f.offer(r, events, copies)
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
		r.mu.Lock()
		defer r.mu.Unlock()
		r.left = true
		f.size.Add(-r.size)
	}
}

func (r *reader) wants(e *event.Event) bool {
	switch {
	case r.run != 0 && e.Run != r.run, r.job != "" && (e.Job == "" || !config.MatchGlob(r.job, e.Job)):
		return false
	case len(r.kinds) == 0:
		return e.Kind != event.RunOutput
	}
	return slices.ContainsFunc(r.kinds, func(glob string) bool { return config.MatchGlob(glob, string(e.Kind)) })
}

func sizeOf(e *event.Event) int64 { return int64(eventSize + len(e.Line) + len(e.Error) + len(e.Note)) }

func (f *Feed) offer(r *reader, events []event.Event, copies []*event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range events {
		switch e := &events[i]; {
		case r.left || !r.wants(e):
			continue
		case r.lost > 0 || r.size >= readerBacklog || r.size >= minReaderBacklog && f.size.Load() >= feedBacklog:
			r.lost++
		default:
			if copies[i] == nil {
				copies[i] = new(*e)
			}
			r.waiting = append(r.waiting, copies[i])
			r.size += sizeOf(e)
			f.size.Add(sizeOf(e))
		}
		select {
		case r.arrived <- struct{}{}:
		default:
		}
	}
}

// drain calls use for each event that has waited, and after that for word of what was lost. It stops if use returns false.
func (f *Feed) drain(r *reader, use func(*event.Event) bool) bool {
	r.mu.Lock()
	events, lost := r.waiting, r.lost
	r.waiting = nil
	r.lost = 0
	r.mu.Unlock()
	for i, e := range events {
		if !use(e) {
			return false
		}
		events[i] = nil
		r.mu.Lock()
		r.size -= sizeOf(e)
		r.mu.Unlock()
		f.size.Add(-sizeOf(e))
	}
	return lost == 0 || use(&event.Event{
		Time: time.Now(), Kind: client.EventLost, Count: lost, Note: fmt.Sprintf("%d events were left out here, since this reader fell behind", lost),
	})
}

func (s *Server) events(_ context.Context, q *client.EventsQuery) (_ func(*stream), err error) {
	const mostGlobs = 64 // Each is tried on every event, as it is published.
	r := &reader{kinds: q.Events, job: q.Job, arrived: make(chan struct{}, 1)}
	if len(q.Events) > mostGlobs {
		return nil, invalid("event takes %d names at the most; use a glob, such as run.*", mostGlobs)
	}
	names := append(config.EventNames(), string(event.RunOutput), string(client.EventListening), string(client.EventAction), string(client.EventLost), string(client.EventWithheld), string(client.EventStoreCreated))
	for _, glob := range q.Events {
		if !slices.ContainsFunc(names, func(name string) bool { return config.MatchGlob(glob, name) }) {
			return nil, invalid("%q is neither an event's name nor a glob that fits one, such as run.*", glob)
		}
	}
	r.run, err = optionalRunID(q.Run)
	if err != nil {
		return nil, err
	}
	return func(st *stream) { s.sendEvents(st, r) }, nil
}

func (s *Server) sendEvents(st *stream, r *reader) {
	defer s.Feed.join(r)()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for last := false; st.flush() && !last; {
		select {
		case <-st.ctx.Done():
			return
		case <-s.ended:
			last = true
		case <-r.arrived:
		case <-tick.C:
		}
		if !s.Feed.drain(r, st.sendEvent) {
			return
		}
	}
}

// sendEvent flushes whenever a small reply is half full, and reports whether the stream goes on.
func (st *stream) sendEvent(e *event.Event) bool {
	large := sizeOf(e) >= largeEvent
	if large && st.w.reserve(st.ctx, st.w.budget.reads, 1) != nil {
		return false
	}
	st.addEvent(e)
	if large || len(st.buf) >= smallReply/2 {
		return st.flush()
	}
	return true
}
