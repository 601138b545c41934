package server

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/output"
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
	return outputOf(&record, stored, in.From), err
}

func outputOf(record *core.Run, stored []byte, from int64) api.Output {
	piece := output.Read(stored, from, record.Status.Final())
	return api.Output{Run: api.RunOf(record), Lines: api.LinesOf(piece.Lines), Open: api.LinesOf(piece.Open), Next: piece.Next, Done: record.Status.Final()}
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
	for ; ; news.take() {
		last := s.hasEnded()
		record, stored, err := s.kept(st.ctx, run.ID.String())
		if err != nil {
			return
		}
		if !bytes.Equal(stored, seen) || record.Status != told.Status || record.Attempt != told.Attempt {
			out := outputOf(&record, stored, from)
			line, _ := json.Marshal(masked(out, s.Mask)) // It holds nothing that cannot be.
			st.add(append(line, '\n'))
			told, seen, from = record, stored, out.Next
		}
		if !st.flush() || record.Status.Final() || last {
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
