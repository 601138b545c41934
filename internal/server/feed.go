package server

import (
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
	// maxReaderBytes bounds the events that are buffered for one reader.
	maxReaderBytes = 4 << 20
	// maxFeedBytes bounds the buffers of all readers together. Above it, each reader may still
	// buffer minReaderBytes, so that stalled readers do not make a fast one lose events.
	maxFeedBytes   = 32 << 20
	minReaderBytes = 64 << 10
	// eventOverhead is the estimated size of an event without its text.
	eventOverhead = 256
	// largeEventBytes is the size above which an event's JSON may exceed smallReplyBytes.
	largeEventBytes = 2 << 10
)

// Feed passes events to the API's streams, and never blocks. The events must already be masked. The zero Feed is ready to use.
type Feed struct {
	mu      sync.Mutex
	readers atomic.Pointer[[]*reader]
	// size is the sum of the readers' sizes, in bytes.
	size atomic.Int64
}

// reader is one stream's filter and buffer.
type reader struct {
	kinds     []string
	job       string
	partition string
	run       event.RunID
	// mayUse reports whether a job is in the caller's scope. It is nil if there is no limit.
	mayUse  func(job string) bool
	arrived chan struct{}

	mu       sync.Mutex
	buffered []*event.Event
	// size also counts the events that were taken and are not yet sent.
	size         int64
	unsubscribed bool
	// lost counts the events that were dropped after the buffered ones.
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
		f.enqueue(r, events, copies)
	}
}

func (f *Feed) subscribe(r *reader) (unsubscribe func()) {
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
		r.unsubscribed = true
		f.size.Add(-r.size)
	}
}

func (r *reader) matches(e *event.Event) bool {
	switch {
	case r.run != 0 && e.Run != r.run, r.job != "" && (e.Job == "" || !config.MatchGlob(r.job, e.Job)):
		return false
	case r.partition != "" && e.Partition != r.partition && !slices.Contains(e.Partitions, r.partition):
		return false
	case r.mayUse != nil && !r.mayUse(e.Job):
		return false
	case len(r.kinds) == 0:
		return e.Kind != event.RunOutput
	}
	return slices.ContainsFunc(r.kinds, func(glob string) bool { return config.MatchGlob(glob, string(e.Kind)) })
}

func sizeOf(e *event.Event) int64 {
	return int64(eventOverhead + e.Size())
}

func (f *Feed) enqueue(r *reader, events []event.Event, copies []*event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range events {
		e := &events[i]
		switch {
		case r.unsubscribed || !r.matches(e):
			continue
		case r.lost > 0 || r.size >= maxReaderBytes || (r.size >= minReaderBytes && f.size.Load() >= maxFeedBytes):
			r.lost++
		default:
			if copies[i] == nil {
				copies[i] = new(*e)
			}
			r.buffered = append(r.buffered, copies[i])
			r.size += sizeOf(e)
			f.size.Add(sizeOf(e))
		}
		select {
		case r.arrived <- struct{}{}:
		default:
		}
	}
}

// drain passes the buffered events to send, followed by an api.lost event if any were dropped. It stops if send returns false.
func (f *Feed) drain(r *reader, send func(*event.Event) bool) bool {
	r.mu.Lock()
	events := r.buffered
	lost := r.lost
	r.buffered = nil
	r.lost = 0
	r.mu.Unlock()
	for i, e := range events {
		if !send(e) {
			return false
		}
		events[i] = nil
		r.mu.Lock()
		r.size -= sizeOf(e)
		r.mu.Unlock()
		f.size.Add(-sizeOf(e))
	}
	return lost == 0 || send(&event.Event{
		Time: time.Now(), Kind: client.EventLost, Count: lost, Note: fmt.Sprintf("%d events were dropped because this client was reading too slowly", lost),
	})
}
