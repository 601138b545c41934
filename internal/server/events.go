package server

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// extraKinds are the events that can be streamed, but that listeners do not receive.
var extraKinds = []event.Kind{
	event.RunOutput, client.EventListening, client.EventAction, client.EventLost, client.EventWithheld, client.EventStoreCreated,
}

func (s *Server) events(ctx context.Context, q *client.EventsQuery) (_ func(*stream), err error) {
	const maxGlobs = 64 // Each glob is matched against every published event.
	r := &reader{kinds: q.Events, job: q.Job, partition: q.Partition, arrived: make(chan struct{}, 1)}
	if caller := service.CallerFrom(ctx); caller.Scoped() {
		r.mayUse = caller.MayUse
	}
	if len(q.Events) > maxGlobs {
		return nil, service.Invalidf("event is limited to %d names; use a glob, such as run.*", maxGlobs)
	}
	names := config.EventNames()
	for _, kind := range extraKinds {
		names = append(names, string(kind))
	}
	for _, glob := range q.Events {
		if !slices.ContainsFunc(names, func(name string) bool { return config.MatchGlob(glob, name) }) {
			return nil, service.Invalidf("%q is neither an event's name nor a glob that matches one, such as run.*", glob)
		}
	}
	r.run, err = service.ParseRunID(q.Run)
	if err != nil {
		return nil, err
	}
	return func(st *stream) { s.sendEvents(st, r) }, nil
}

func (s *Server) sendEvents(st *stream, r *reader) {
	defer s.Feed.subscribe(r)()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for last := false; st.flush() && !last; {
		select {
		case <-st.ctx.Done():
			return
		case <-s.closed:
			last = true
		case <-r.arrived:
		case <-tick.C:
		}
		if !s.Feed.drain(r, st.sendEvent) {
			return
		}
	}
}

// sendEvent flushes often enough to keep writes below smallReplyBytes, and reports whether the stream should continue.
func (st *stream) sendEvent(e *event.Event) bool {
	large := sizeOf(e) >= largeEventBytes
	if large && st.w.reserve(st.ctx, st.w.budget.reads, 1) != nil {
		return false
	}
	st.addEvent(e)
	if large || len(st.buf) >= smallReplyBytes/2 {
		return st.flush()
	}
	return true
}
