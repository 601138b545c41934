package sdk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const maxChunk = 32 << 10

var errRunEnded = errors.New("the run has ended")

// begin starts a run beside the stream's reader, which must stay free to hear a Cancel.
func (s *server) begin(ctx context.Context, start *proto.Start, link *runLink) context.CancelFunc {
	ctx, cancel := context.WithCancelCause(ctx)
	release := s.lease.hold(start.GetLease(), cancel)
	go func() {
		run := newRun(start, link)
		result := &proto.Result{Failure: &proto.Failure{Message: "the job ended its goroutine without returning"}}
		defer func() {
			if value := recover(); value != nil {
				result.Failure = failureOf(fmt.Errorf("panic: %v", value))
				_, _ = run.Stderr.Write(debug.Stack())
			}
			release()
			if result.Failure == nil {
				result.State = run.State.changes()
			} else {
				_, result.Failure.LeaseExpired = errors.AsType[leaseExpired](context.Cause(ctx))
			}
			cancel(nil)
			_ = link.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Result{Result: result}}) // It fails if the host is gone.
		}()
		result.Failure = failureOf(s.perform(ctx, start.GetData(), run))
	}()
	return func() { cancel(nil) }
}

func (s *server) perform(ctx context.Context, data []byte, run *Run) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	job := s.newJob()
	if err := s.shape.decode(data, job); err != nil {
		return fmt.Errorf("bad data: %w", err)
	}
	return job.Run(ctx, run)
}

func newRun(start *proto.Start, link *runLink) *Run {
	inputs := make(map[string]string, len(start.GetInputs()))
	for name, value := range start.GetInputs() {
		inputs[name] = string(value)
	}
	return &Run{
		ID:            start.GetRun(),
		Job:           start.GetJob(),
		Trigger:       start.GetTrigger(),
		ScheduledAt:   timeOf(start.GetScheduledAt()),
		PreviousAt:    timeOf(start.GetPreviousAt()),
		NextAt:        timeOf(start.GetNextAt()),
		Attempt:       int(start.GetAttempt()),
		Timeout:       start.GetTimeout().AsDuration(),
		Dir:           string(start.GetDir()),
		LastAttempt:   start.GetLastAttempt(),
		Recovering:    start.GetRecovering(),
		LastSuccessAt: timeOf(start.GetLastSuccessAt()),
		Inputs:        inputs,
		WatchFile:     string(start.GetWatchFile()),
		Event:         start.GetEvent(),
		Veto:          start.GetVeto(),
		Listener:      start.GetListener(),
		TraceParent:   start.GetTraceParent(),
		State:         State{given: start.GetState()},
		Scheduler:     scheduler{link},
		Stdout:        &output{link, proto.Output_STDOUT},
		Stderr:        &output{link, proto.Output_STDERR},
		Log:           slog.New(slog.NewTextHandler(&output{link, proto.Output_LOG}, &slog.HandlerOptions{ReplaceAttr: dropTime})),
		link:          link,
	}
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// dropTime leaves the time to the engine, which stamps every line.
func dropTime(groups []string, attr slog.Attr) slog.Attr {
	if len(groups) == 0 && attr.Key == slog.TimeKey && attr.Value.Kind() == slog.KindTime {
		return slog.Attr{}
	}
	return attr
}

// sender is a stream's sending half, which its runs use one after another.
type sender struct {
	mu     sync.Mutex
	stream proto.Plugin_WorkServer
}

// runLink is one run's way to the host. It closes at the run's end, so that a
// goroutine left over cannot write into the stream's next run.
type runLink struct {
	*sender
	children *children
	grace    time.Duration
	// commandID starts the mark of each command.
	commandID string
	ended     bool // Guarded by sender.mu.
	calls     calls
}

func (l *runLink) send(message *proto.PluginMessage) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sendLocked(message)
}

func (l *runLink) sendLocked(message *proto.PluginMessage) error {
	if l.ended {
		return errRunEnded
	}
	l.ended = message.GetResult() != nil
	return l.stream.Send(message)
}

// output writes to one of a run's streams.
type output struct {
	link   *runLink
	stream proto.Output_Stream
}

// Write holds the lock throughout, so that a long write is not split by another.
func (o *output) Write(p []byte) (n int, err error) {
	o.link.mu.Lock()
	defer o.link.mu.Unlock()
	for chunk := range slices.Chunk(p, maxChunk) {
		out := &proto.Output{Stream: o.stream, Chunk: chunk}
		if err := o.link.sendLocked(&proto.PluginMessage{Kind: &proto.PluginMessage_Output{Output: out}}); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}
