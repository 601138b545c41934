package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// reportTime is how long after its grace period a run has to report.
	reportTime = time.Second
	// maxOffers bounds the processes that one run is offered to in vain.
	maxOffers = 5
)

// ErrCrashed is wrapped by the error of a run whose process died, hung or could not start.
var ErrCrashed = errors.New("plugin crashed")

// errUnsent means that a run is certain not to have reached its process.
var errUnsent = errors.New("not sent")

type crashError struct{ message string }

func (e crashError) Error() string { return e.message }
func (e crashError) Unwrap() error { return ErrCrashed }

func crashf(p *Plugin, format string, args ...any) error {
	return crashError{fmt.Sprintf("plugin %q: ", p.Name) + fmt.Sprintf(format, args...)}
}

// Request is one attempt of a run.
type Request struct {
	Run, Job, Trigger string
	// Dir is the config's folder.
	Dir string
	// PreviousAt and NextAt are zero if the trigger has no such time.
	ScheduledAt, PreviousAt, NextAt time.Time
	Attempt                         int
	// Data is a JSON object.
	Data []byte
}

// Stream says where a run wrote its output.
type Stream int

// The streams of a run.
const (
	Stdout = Stream(proto.Output_STDOUT)
	Stderr = Stream(proto.Output_STDERR)
	Log    = Stream(proto.Output_LOG)
)

// Run does one run, and returns when it has ended and nothing of it is left.
// out is called on the caller's goroutine and may keep its chunk; if it is
// slow, it slows this run alone.
//
// The end of ctx cancels the run. If the run ignores that, new runs go to a
// fresh process, and Run returns when the old one has been killed, which is
// once its other runs have ended.
//
// The error is the job's own, or ctx's cause if the run was never sent, or else
// wraps ErrCrashed. No run is sent twice.
func (p *Plugin) Run(ctx context.Context, req Request, out func(stream Stream, chunk []byte)) error {
	start := req.message(p.host.opts.CancelGrace)
	for offer := 1; ; offer++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r := &run{process: p.acquire(), out: out}
		err := r.do(ctx, start)
		p.release(r.process, r.gotResult, r.abandoned)
		if !errors.Is(err, errUnsent) {
			return err
		}
		if offer == maxOffers {
			return crashf(p, "it was gone before it could take the run, %d times over", maxOffers)
		}
	}
}

func (req *Request) message(grace time.Duration) *proto.HostMessage {
	data := req.Data
	if len(data) == 0 {
		data = []byte("{}")
	}
	return &proto.HostMessage{Kind: &proto.HostMessage_Start{Start: &proto.Start{
		Run:         req.Run,
		Job:         req.Job,
		Trigger:     req.Trigger,
		ScheduledAt: timestamp(req.ScheduledAt),
		PreviousAt:  timestamp(req.PreviousAt),
		NextAt:      timestamp(req.NextAt),
		Attempt:     int32(req.Attempt),
		Dir:         []byte(req.Dir),
		Data:        data,
		CancelGrace: durationpb.New(grace),
	}}}
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// run is one offer of a run to one process.
type run struct {
	process   *process
	out       func(Stream, []byte)
	gotResult bool

	mu        sync.Mutex // Shared with the timer that abandons the run.
	groups    map[proc.Group]*proc.Tripwire
	overdue   *time.Timer
	abandoned bool
	ended     bool
}

func (r *run) do(ctx context.Context, start *proto.HostMessage) error {
	pr := r.process
	if err := pr.awaitReady(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return pr.crash()
	}
	mark := pr.link.socket.mark()
	s, err := r.send(start)
	if err != nil {
		return err
	}
	uncancelled := context.AfterFunc(ctx, func() { r.cancel(s) })
	result, err := r.receive(s)
	// A Cancel that is still on its way must not meet the next run.
	if uncancelled() && err == nil {
		pr.link.put(s)
	} else {
		s.close()
	}
	if err != nil {
		return r.explain(err, mark)
	}
	r.end()
	r.gotResult = true
	if failure := result.GetFailure(); failure != nil {
		return errors.New(failure.GetMessage())
	}
	return nil
}

func (r *run) send(start *proto.HostMessage) (*stream, error) {
	s, err := r.process.link.take()
	if err == nil {
		if err = s.Send(start); err == nil {
			return s, nil
		}
		s.close()
		if !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("cannot send the run to its plugin: %s", status.Convert(err).Message())
		}
	}
	if r.isProcessLost(err) {
		<-r.process.gone
	}
	return nil, errUnsent
}

// isProcessLost tells the end of the connection from the end of one stream.
func (r *run) isProcessLost(err error) bool {
	lost := r.process.link.socket.lost
	if errors.Is(err, io.EOF) || status.Code(err) == codes.Unavailable {
		return await(lost, exitWait) // gRPC may be the first to know.
	}
	return isClosed(lost)
}

// receive handles the run's messages, up to its result.
func (r *run) receive(s *stream) (*proto.Result, error) {
	for {
		message, err := s.Recv()
		if err != nil {
			return nil, err
		}
		switch kind := message.GetKind().(type) {
		case *proto.PluginMessage_Result:
			return kind.Result, nil
		case *proto.PluginMessage_Output:
			stream := Stream(kind.Output.GetStream())
			if stream != Stdout && stream != Stderr {
				stream = Log
			}
			r.out(stream, kind.Output.GetChunk())
		case *proto.PluginMessage_GroupStarted:
			r.adopt(proc.Group(kind.GroupStarted))
		case *proto.PluginMessage_GroupEnded:
			r.forget(proc.Group(kind.GroupEnded))
		}
	}
}

// explain ends a run whose stream broke, and says why it did.
func (r *run) explain(err error, mark int64) error {
	pr := r.process
	lost := r.isProcessLost(err)
	if lost {
		<-pr.gone
	}
	r.end()
	switch {
	case !lost && errors.Is(err, io.EOF):
		return crashf(pr.plugin, "it closed the run's stream without a result")
	case !lost:
		return crashf(pr.plugin, "the run's stream failed: %s", status.Convert(err).Message())
	case pr.link.socket.silentSince(mark):
		return errUnsent
	case r.abandoned && errors.Is(pr.err, errDrained):
		return crashf(pr.plugin, "the run was still going %v after it was cancelled, so its process was killed", pr.opts.CancelGrace)
	}
	return pr.crash()
}

func (r *run) cancel(s *stream) {
	r.mu.Lock()
	if !r.ended {
		r.overdue = time.AfterFunc(r.process.opts.CancelGrace+reportTime, r.abandon)
	}
	r.mu.Unlock()
	_ = s.Send(&proto.HostMessage{Kind: &proto.HostMessage_Cancel{Cancel: &proto.Cancel{}}}) // receive sees any error.
}

func (r *run) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return
	}
	r.abandoned = true
	for group := range r.groups {
		group.Signal(syscall.SIGKILL)
	}
	r.process.plugin.abandon(r.process)
}

// adopt sees to it that a group ends with the run, or with the host.
func (r *run) adopt(group proc.Group) {
	// To kill(2), 0 and 1 would mean our own group and every process.
	if group <= 1 || int(group) == syscall.Getpgrp() || int(group) == r.process.child.pid {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.groups[group]; known {
		return
	}
	tripwire, err := proc.NewTripwire()
	if err == nil { // Without one it is still ended in every case but the host's death.
		tripwire.Aim(group)
	}
	if r.groups == nil {
		r.groups = map[proc.Group]*proc.Tripwire{}
	}
	r.groups[group] = tripwire
}

func (r *run) forget(group proc.Group) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tripwire := r.groups[group]; tripwire != nil {
		tripwire.Close()
	}
	delete(r.groups, group)
}

// end ends the groups that the run has left. The timer changes nothing after it.
func (r *run) end() {
	r.mu.Lock()
	r.ended = true
	if r.overdue != nil {
		r.overdue.Stop()
	}
	r.mu.Unlock()
	for group := range r.groups {
		group.End()
		r.forget(group)
	}
}
