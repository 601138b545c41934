package server

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/api"
)

// followEvery is how often a follower looks for more output.
const followEvery = 100 * time.Millisecond

type outputRequest struct {
	Run string `path:"run" doc:"The run's id."`
	api.OutputQuery
}

// kept returns a run's record, and then its output, which is thus whole if the record is final.
func (s *Server) kept(ctx context.Context, run string) (record core.Run, stored []byte, err error) {
	if record, err = s.record(ctx, run); err != nil {
		return record, nil, err
	}
	if live, here := s.Node.Live(record.ID); here && !record.Status.Final() {
		return record, live, nil
	}
	stored, err = s.History.Output(ctx, record.ID)
	return record, stored, err
}

func (s *Server) output(ctx context.Context, in *outputRequest) (api.Output, error) {
	record, stored, err := s.kept(ctx, in.Run)
	place := bookmark{next: in.From}
	lines := place.advance(stored)
	return api.Output{Run: api.RunOf(&record), Lines: lines, Next: place.next, Done: record.Status.Final()}, err
}

func (s *Server) follow(ctx context.Context, in *outputRequest) (func(*stream), error) {
	record, err := s.record(ctx, in.Run)
	return func(st *stream) { s.sendOutput(st, &record, in.From) }, err
}

func (s *Server) sendOutput(st *stream, run *core.Run, from int64) {
	// The run's events end a wait early, so that its end is told at once.
	news := &reader{run: run.ID, arrived: make(chan struct{}, 1)}
	defer s.Feed.join(news)()
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	var told core.Run
	var seen []byte
	for place := (bookmark{next: from}); ; news.take() {
		last := s.hasEnded()
		record, stored, err := s.kept(st.ctx, run.ID.String())
		if err != nil {
			return
		}
		out := api.Output{Run: api.RunOf(&record), Lines: []api.Line{}, Done: record.Status.Final()}
		if !bytes.Equal(stored, seen) {
			out.Lines, seen = place.advance(stored), stored
		}
		if out.Next = place.next; len(out.Lines) > 0 || record.Status != told.Status || record.Attempt != told.Attempt {
			line, _ := json.Marshal(masked(out, s.Mask)) // It holds nothing that cannot be.
			st.add(append(line, '\n'))
			told = record
		}
		if !st.flush() || out.Done || last {
			return
		}
		select {
		case <-st.ctx.Done():
		case <-s.ended:
		case <-news.arrived:
		case <-tick.C:
		}
	}
}
