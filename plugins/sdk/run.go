package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	maxChunk     = 32 << 10
	maxErrorText = 64 << 10
)

var errRunEnded = errors.New("the run has ended")

// begin starts a run beside the stream's reader, which must stay free to hear a Cancel.
func (s *server) begin(ctx context.Context, start *proto.Start, out *sender) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		link := &runLink{sender: out, children: s.children, grace: start.GetCancelGrace().AsDuration()}
		run := newRun(start, link)
		err := errors.New("the job ended its goroutine without returning")
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v", value)
				_, _ = run.Stderr.Write(debug.Stack())
			}
			cancel()
			link.finish(err)
		}()
		err = s.perform(ctx, start.GetData(), run)
	}()
	return cancel
}

// perform returns a plain error: the job's own may panic when it is read.
func (s *server) perform(ctx context.Context, data []byte, run *Run) error {
	job := s.newJob()
	if err := s.shape.decode(data, job); err != nil {
		return fmt.Errorf("bad data: %w", err)
	}
	if err := job.Run(ctx, run); err != nil {
		return errors.New(cmp.Or(err.Error(), "the job failed"))
	}
	return nil
}

func newRun(start *proto.Start, link *runLink) *Run {
	return &Run{
		ID:          start.GetRun(),
		Job:         start.GetJob(),
		Trigger:     start.GetTrigger(),
		ScheduledAt: timeOf(start.GetScheduledAt()),
		PreviousAt:  timeOf(start.GetPreviousAt()),
		NextAt:      timeOf(start.GetNextAt()),
		Attempt:     int(start.GetAttempt()),
		Dir:         string(start.GetDir()),
		Stdout:      &output{link, proto.Output_STDOUT},
		Stderr:      &output{link, proto.Output_STDERR},
		Log:         slog.New(slog.NewTextHandler(&output{link, proto.Output_LOG}, &slog.HandlerOptions{ReplaceAttr: dropTime})),
		link:        link,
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
	ended    bool // Guarded by sender.mu.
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

func (l *runLink) finish(err error) {
	result := new(proto.Result)
	if err != nil {
		text := err.Error()
		if len(text) > maxErrorText {
			text = text[:maxErrorText] + "…"
		}
		result.Failure = &proto.Failure{Message: strings.ToValidUTF8(text, "\uFFFD")}
	}
	_ = l.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Result{Result: result}}) // It fails if the host is gone.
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
