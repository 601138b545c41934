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
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// followInterval is how often a followed run is checked for new output.
const followInterval = 100 * time.Millisecond

type outputRequest struct {
	Run string `path:"run" doc:"The run's id."`
	client.OutputQuery
}

func (s *Server) liveOutput(run event.RunID) ([]byte, bool) { return s.Node.LiveOutput(run) }

func (s *Server) output(ctx context.Context, in *outputRequest) (client.Output, error) {
	raw, err := s.service.RawOutput(ctx, in.Run)
	if err != nil {
		return client.Output{}, err
	}
	return decodeOutput(ctx, &raw, in.From)
}

// decodeOutput decodes only one very long output at a time, because each decoded line takes about 200 bytes.
func decodeOutput(ctx context.Context, raw *service.RawOutput, from int64) (client.Output, error) {
	const manyLines = 20_000
	if bytes.Count(raw.Data, []byte("\n")) >= manyLines {
		w := replyWriterFrom(ctx)
		if err := w.reserve(ctx, w.budget.longOutput, 1); err != nil {
			return client.Output{}, err
		}
	}
	return raw.Decode(from), nil
}

func (s *Server) follow(ctx context.Context, in *outputRequest) (func(*stream), error) {
	run, err := s.service.Run(ctx, in.Run)
	id, _ := event.ParseRunID(run.Run)
	f := &follower{run: id, from: in.From, seed: maphash.MakeSeed()}
	return func(st *stream) { s.sendOutput(st, f) }, err
}

// follower tracks what a client has received of a run. It does not keep the record or the output, because they may be large.
type follower struct {
	run      event.RunID
	from     int64
	status   model.Status
	attempt  int
	progress model.Progress
	// digest is the hash of the stored output, computed with seed.
	digest uint64
	seed   maphash.Seed
}

// addUpdate buffers an event if the run has changed since the last one.
func (s *Server) addUpdate(st *stream, f *follower) error {
	if err := st.w.reserve(st.ctx, st.w.budget.reads, 1); err != nil {
		return err
	}
	raw, err := s.service.RawOutput(st.ctx, f.run.String())
	if err != nil {
		return err
	}
	digest := maphash.Bytes(f.seed, raw.Data)
	var progress model.Progress
	if detail := raw.Record.Detail; detail != nil && detail.Progress != nil {
		progress = *detail.Progress
	}
	if digest == f.digest && raw.Record.Status == f.status && raw.Record.Attempt == f.attempt && progress == f.progress {
		return nil
	}
	out, err := decodeOutput(st.ctx, &raw, f.from)
	if err != nil {
		return err
	}
	line, _ := json.Marshal(maskReply(out, s.Mask)) // Encoding this type cannot fail.
	st.add(append(line, '\n'))
	f.from = out.Next
	f.status = raw.Record.Status
	f.attempt = raw.Record.Attempt
	f.progress = progress
	f.digest = digest
	return nil
}

func (s *Server) sendOutput(st *stream, f *follower) {
	// An event of the run interrupts the wait, so that the client learns of the run's end immediately.
	runEvents := &reader{run: f.run, arrived: make(chan struct{}, 1)}
	defer s.Feed.subscribe(runEvents)()
	tick := time.NewTicker(followInterval)
	defer tick.Stop()
	for {
		s.Feed.drain(runEvents, func(*event.Event) bool { return true })
		last := s.isClosed()
		if s.addUpdate(st, f) != nil || !st.flush() || f.status.Final() || last {
			return
		}
		select {
		case <-st.ctx.Done():
		case <-s.closed:
		case <-runEvents.arrived:
		case <-tick.C:
		}
	}
}
