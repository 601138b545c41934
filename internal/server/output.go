package server

import (
	"bytes"
	"context"
	"encoding/json"
	"hash/maphash"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// followEvery is how often a follower looks for more output.
const followEvery = 100 * time.Millisecond

type outputRequest struct {
	Run string `path:"run" doc:"The run's id."`
	client.OutputQuery
}

// kept returns a run's record, and then its output, which is thus whole if the record is final.
func (s *Server) kept(ctx context.Context, run string) (record model.Run, stored []byte, err error) {
	record, err = s.record(ctx, run)
	if err != nil {
		return record, nil, err
	}
	if live, here := s.Node.Live(record.ID); here && !record.Status.Final() {
		return record, live, nil
	}
	stored, err = s.History.Output(ctx, record.ID)
	return record, stored, err
}

func (s *Server) output(ctx context.Context, in *outputRequest) (client.Output, error) {
	record, stored, err := s.kept(ctx, in.Run)
	if err == nil {
		err = reserveForLines(ctx, stored)
	}
	if err != nil {
		return client.Output{}, err
	}
	return outputOf(&record, stored, in.From), nil
}

// reserveForLines waits for its turn to decode an output of very many lines, each of which takes some 200 bytes.
func reserveForLines(ctx context.Context, stored []byte) error {
	const manyLines = 20_000
	if bytes.Count(stored, []byte("\n")) < manyLines {
		return nil
	}
	w := replyWriterOf(ctx)
	return w.reserve(ctx, w.budget.longOutput, 1)
}

func outputOf(record *model.Run, stored []byte, from int64) client.Output {
	piece := output.Read(stored, from, record.Status.Final())
	return client.Output{Run: convert.Run(record), Lines: convert.Lines(piece.Lines), Open: convert.Lines(piece.Open), Next: piece.Next, Done: record.Status.Final()}
}

func (s *Server) follow(ctx context.Context, in *outputRequest) (func(*stream), error) {
	record, err := s.record(ctx, in.Run)
	f := &follower{run: record.ID, from: in.From, seed: maphash.MakeSeed()}
	return func(st *stream) { s.sendOutput(st, f) }, err
}

// follower is what a client has been told of a run. It holds neither the record nor the output, which may be large.
type follower struct {
	run     event.RunID
	from    int64
	status  model.Status
	attempt int
	// digest is the hash of the stored output, under seed.
	digest uint64
	seed   maphash.Seed
}

// addNews queues what has changed since the follower was last told.
func (s *Server) addNews(st *stream, f *follower) error {
	if err := st.w.reserve(st.ctx, st.w.budget.reads, 1); err != nil {
		return err
	}
	record, stored, err := s.kept(st.ctx, f.run.String())
	if err != nil {
		return err
	}
	digest := maphash.Bytes(f.seed, stored)
	if digest == f.digest && record.Status == f.status && record.Attempt == f.attempt {
		return nil
	}
	if err := reserveForLines(st.ctx, stored); err != nil {
		return err
	}
	out := outputOf(&record, stored, f.from)
	line, _ := json.Marshal(masked(out, s.Mask)) // It holds nothing that cannot be.
	st.add(append(line, '\n'))
	f.from = out.Next
	f.status = record.Status
	f.attempt = record.Attempt
	f.digest = digest
	return nil
}

func (s *Server) sendOutput(st *stream, f *follower) {
	// The run's events end a wait early, so that its end is told at once.
	news := &reader{run: f.run, arrived: make(chan struct{}, 1)}
	defer s.Feed.join(news)()
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	for {
		s.Feed.drain(news, func(*event.Event) bool { return true })
		last := s.hasEnded()
		if s.addNews(st, f) != nil || !st.flush() || f.status.Final() || last {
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
