package sdk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// maxChunk keeps an Output message within 32 KiB. For a larger one, gRPC takes a buffer of 1 MiB.
const maxChunk = 31 << 10

var errRunEnded = errors.New("the run has ended")

// startRun runs a job on a new goroutine, so that the caller can still receive a Cancel.
func (s *server) startRun(start *proto.Start, out *sender) *runConn {
	ctx, cancel := context.WithCancelCause(out.stream.Context())
	conn := &runConn{
		sender:    out,
		cancel:    cancel,
		children:  s.children,
		grace:     start.GetCancelGrace().AsDuration(),
		commandID: start.GetCommandId(),
	}
	conn.stdout = output{conn, proto.Output_STDOUT}
	conn.stderr = output{conn, proto.Output_STDERR}
	release := s.lease.hold(start.GetLease(), cancel)
	go s.execute(ctx, start, conn, release)
	return conn
}

// execute runs a job and sends its result, even if the job panics or ends its goroutine.
func (s *server) execute(ctx context.Context, start *proto.Start, conn *runConn, releaseLease func()) {
	growStack()
	conn.stream.GoroutineStarted()
	run := newRun(start, conn)
	result := new(proto.Result)
	returned := false
	defer func() {
		if value := recover(); value != nil {
			result.Failure = failureOf(fmt.Errorf("panic: %v", value))
			_, _ = run.Stderr.Write(debug.Stack())
		} else if !returned {
			result.Failure = &proto.Failure{Message: "the job ended its goroutine without returning"}
		}
		releaseLease()
		result.Usage = conn.usage.message()
		if result.Failure == nil {
			result.State = run.State.changes()
			result.Results = run.Results()
		} else {
			_, result.Failure.LeaseExpired = errors.AsType[leaseExpired](context.Cause(ctx))
		}
		conn.cancel(nil)
		_ = conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Result{Result: result}}) // It fails if the host is gone.
	}()
	err := s.runJob(ctx, start, run)
	if IsSkip(err) {
		result.Skip = true
		err = nil
	}
	result.Failure = failureOf(err)
	returned = true
}

// growStack gives a new goroutine the stack that a run needs. That is cheaper now than later, when
// there are frames to copy. Goroutines are not reused instead, because a job may leave its
// goroutine locked to a thread that it has changed.
//
//go:noinline
func growStack() {
	var frame [4 << 10]byte
	runtime.KeepAlive(&frame)
}

func (s *server) runJob(ctx context.Context, start *proto.Start, run *Run) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	i := slices.IndexFunc(s.types, func(t servedType) bool { return t.name == start.GetJobType() })
	if i < 0 {
		return fmt.Errorf("the plugin has no job type %q", start.GetJobType())
	}
	job := s.types[i].newJob()
	if err := s.types[i].data.decode(start.GetData(), job); err != nil {
		return fmt.Errorf("bad data: %w", err)
	}
	return job.Run(ctx, run)
}

func newRun(start *proto.Start, conn *runConn) *Run {
	inputs := make(map[string]string, len(start.GetInputs()))
	for name, value := range start.GetInputs() {
		inputs[name] = string(value)
	}
	return &Run{
		ID:            start.GetRun(),
		Job:           start.GetJob(),
		Partition:     start.GetPartition(),
		Trigger:       start.GetTrigger(),
		ScheduledAt:   timeOf(start.GetScheduledAt()),
		PreviousAt:    timeOf(start.GetPreviousAt()),
		NextAt:        timeOf(start.GetNextAt()),
		Attempt:       int(start.GetAttempt()),
		AttemptID:     start.GetAttemptId(),
		Timeout:       start.GetTimeout().AsDuration(),
		MaxMemory:     start.GetMaxMemory(),
		Dir:           string(start.GetDir()),
		StateDir:      string(start.GetStateDir()),
		LastAttempt:   start.GetLastAttempt(),
		Recovering:    start.GetRecovering(),
		LastSuccessAt: timeOf(start.GetLastSuccessAt()),
		Inputs:        inputs,
		TypedInputs:   typedInputs(start),
		WatchFile:     string(start.GetWatchFile()),
		Event:         start.GetEvent(),
		Veto:          start.GetVeto(),
		Listener:      start.GetListener(),
		TraceParent:   start.GetTraceParent(),
		State:         State{given: start.GetState()},
		Scheduler:     scheduler{conn},
		Stdout:        &conn.stdout,
		Stderr:        &conn.stderr,
		Log:           slog.New(logHandler{conn}),
		conn:          conn,
	}
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// runStream takes a run's messages to the host. It is a Work stream, or one run's part of a BatchedWork stream.
type runStream interface {
	// Send blocks if the host falls behind. Only one goroutine may call it at a time.
	Send(message *proto.PluginMessage) error
	// Context ends when the stream ends.
	Context() context.Context
	// GoroutineStarted is called when a run's goroutine begins.
	GoroutineStarted()
}

// workStream is the runStream of a Work stream.
type workStream struct{ proto.Plugin_WorkServer }

func (workStream) GoroutineStarted() {}

// sender is a stream with the lock for sending on it. The runs of a Work stream share one.
type sender struct {
	mu     sync.Mutex
	stream runStream
}

// runConn is one run's connection to the host. It closes when the run ends, so that a
// leftover goroutine cannot write into the stream's next run.
type runConn struct {
	*sender
	cancel   context.CancelCauseFunc
	children *children
	grace    time.Duration
	// commandID is the prefix of each command's marker.
	commandID string
	ended     bool // Guarded by sender.mu.
	calls     calls
	usage     usageTotal
	progress  progressSender

	stdout, stderr output
	log            lazyLog
}

// Handle handles a message that the host sends after the Start. It never blocks.
func (c *runConn) Handle(message *proto.HostMessage) {
	switch kind := message.GetKind().(type) {
	case *proto.HostMessage_Reply:
		c.calls.deliver(kind.Reply)
	case *proto.HostMessage_Cancel:
		c.cancel(nil)
	}
}

func (c *runConn) send(message *proto.PluginMessage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sendLocked(message)
}

func (c *runConn) sendLocked(message *proto.PluginMessage) error {
	if c.ended {
		return errRunEnded
	}
	c.ended = message.GetResult() != nil
	return c.stream.Send(message)
}

// output writes to one of a run's streams.
type output struct {
	conn   *runConn
	stream proto.Output_Stream
}

// Write holds the lock throughout, so that a long write is not split by another.
func (o *output) Write(p []byte) (n int, err error) {
	o.conn.mu.Lock()
	defer o.conn.mu.Unlock()
	for chunk := range slices.Chunk(p, maxChunk) {
		out := &proto.Output{Stream: o.stream, Chunk: chunk}
		if err := o.conn.sendLocked(&proto.PluginMessage{Kind: &proto.PluginMessage_Output{Output: out}}); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}
