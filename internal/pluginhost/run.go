package pluginhost

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// resultTimeout is how long to wait for a cancelled run's result after its grace period has ended.
	resultTimeout = time.Second
	// maxSends is the maximum number of tries to deliver one run to a process.
	maxSends = 5
)

// errNotSent means that a run certainly did not reach its process.
var errNotSent = errors.New("not sent")

// RunOptions configure how the host handles a run. Run calls the callbacks on its caller's goroutine.
type RunOptions struct {
	// OnOutput gets the run's output, and may keep the chunk. A slow callback slows only this run.
	OnOutput func(stream proto.Output_Stream, chunk []byte)
	// OnUnkillable, if set, is called if some of the run's processes are still alive after SIGKILL. It
	// gets their names. It is called again with "" when they have exited.
	OnUnkillable func(processes string)
	// OnUsage, if set, gets what the run's commands used, if the plugin reports that.
	OnUsage func(usage *proto.Usage)
	// OnProgress, if set, gets each report of the run's progress, and may keep it.
	OnProgress func(progress *proto.Progress)
	// Scheduler answers the job's calls to the engine. If it is nil, each call gets an error.
	Scheduler Scheduler
	// Leased ends the run if the lease expires. See Host.Lease.
	Leased bool
	// Schema, if set, is the schema that the caller got from NextRunSchema and used to validate the run's data.
	// The run fails if a script plugin has since restarted with a different schema.
	Schema []byte
}

// Run sends the Start message to the plugin, and waits for the run to end. It then kills each
// process group that the plugin reported as started but not as ended. It waits for those groups to
// exit, even if SIGKILL does not end them at once. No run is delivered twice.
//
// Run modifies the Start message. It sets CommandId and Lease, and gives Data, State and CancelGrace
// their defaults if they are not set. It does not keep the message after it returns.
//
// Cancelling ctx cancels the run. If the run ignores the cancellation, new runs go to a new process.
// The old process is killed when its other runs have ended, and Run then returns.
//
// The error is a *Failure, ErrLeaseExpired, an error that wraps ErrCrashed, or
// ctx's cause if the run was never sent.
func (p *Plugin) Run(ctx context.Context, start *proto.Start, opts RunOptions) (Success, error) {
	proc.ReserveThreads()
	start.CommandId = rand.Text()
	start.Data = jobstate.OrEmpty(start.GetData())
	start.State = jobstate.OrEmpty(start.GetState())
	if start.GetCancelGrace() == nil {
		start.CancelGrace = durationpb.New(p.host.opts.CancelGrace)
	}
	for range maxSends {
		if ctx.Err() != nil {
			return Success{}, context.Cause(ctx)
		}
		start.Lease = nil
		r := &run{process: p.acquire(), start: start, opts: opts, grace: start.GetCancelGrace().AsDuration()}
		result, err := r.execute(ctx)
		p.release(r.process, err == nil, r.abandoned)
		switch {
		case err == nil:
			return parseResult(start, r.checkpoints, result)
		case errors.Is(err, ErrCrashed) && p.host.lease.hasExpiredSince(start.GetLease()):
			return Success{}, ErrLeaseExpired
		case !errors.Is(err, errNotSent):
			return Success{}, err
		}
	}
	return Success{}, p.crashError(fmt.Sprintf("it exited before it received the run, %d times in a row", maxSends))
}

// run is one try at sending a Start message to a plugin process and waiting for the result.
type run struct {
	process     *process
	start       *proto.Start
	opts        RunOptions
	grace       time.Duration
	sentAt      time.Time
	checkpoints checkpoints
	// stopForwardingCancel undoes forwardCancel. It is nil until that has been called.
	stopForwardingCancel func() bool

	mu sync.Mutex // abandonTimer's goroutine uses the fields below too.
	// groups are the process groups that the plugin has reported. It is nil before the first report.
	groups       map[proc.Group]*proc.DeathSignal
	abandonTimer *time.Timer
	// unkillable is true while the run waits for processes that SIGKILL has not ended.
	unkillable bool
	abandoned  bool
	ended      bool
}

func (r *run) execute(ctx context.Context) (*proto.Result, error) {
	pr := r.process
	if err := pr.waitUntilRunnable(ctx); err != nil {
		return nil, err
	}
	if r.opts.Schema != nil && pr.plugin.program.isScript && !bytes.Equal(r.opts.Schema, pr.schemas[r.start.GetJobType()]) {
		return nil, pr.plugin.crashError("it restarted with a different schema before it received the run")
	}
	if r.opts.Leased {
		r.start.Lease = pr.plugin.host.lease.current()
		if r.start.GetLease() == nil {
			return nil, ErrLeaseExpired
		}
	}
	r.sentAt = time.Now()
	writesBefore := pr.conn.socket.writesStarted.Load()
	s, err := r.sendStart(ctx)
	if err != nil {
		return nil, err
	}
	result, err := r.receive(ctx, s)
	// The stream of a cancelled run is not reused, because a late Cancel message could cancel the stream's next run.
	uncancelled := r.stopForwardingCancel == nil || r.stopForwardingCancel()
	s.release(uncancelled && err == nil)
	if err != nil {
		return nil, r.endAfterStreamError(err, writesBefore)
	}
	r.end()
	return result, nil
}

func (r *run) sendStart(ctx context.Context) (runStream, error) {
	s, err := r.process.transport.open()
	if err == nil {
		err = s.Send(ctx, &proto.HostMessage{Kind: &proto.HostMessage_Start{Start: r.start}})
		if err == nil {
			return s, nil
		}
		s.release(false)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("cannot send the run to its plugin: %s", status.Convert(err).Message())
		}
	}
	if r.process.conn.isLost(err) {
		<-r.process.exited
	}
	return nil, errNotSent
}

// receive handles the plugin's messages until the result arrives.
func (r *run) receive(ctx context.Context, s runStream) (*proto.Result, error) {
	if !s.Wait(ctx) {
		r.forwardCancel(ctx, s)
	}
	for {
		message, err := s.Recv()
		if err != nil {
			return nil, err
		}
		r.process.messagesReceived.Add(1)
		if result := message.GetResult(); result != nil {
			if usage := result.GetUsage(); usage != nil && r.opts.OnUsage != nil {
				r.opts.OnUsage(usage)
			}
			return result, nil
		}
		r.forwardCancel(ctx, s)
		r.handle(ctx, s, message)
	}
}

// forwardCancel cancels the run when ctx ends, even if the run's goroutine is blocked. A run whose
// first message is its result does not need this, which saves several allocations.
func (r *run) forwardCancel(ctx context.Context, s runStream) {
	if r.stopForwardingCancel == nil {
		r.stopForwardingCancel = context.AfterFunc(ctx, func() { r.cancel(s) })
	}
}

// handle handles a message other than the result.
func (r *run) handle(ctx context.Context, s runStream, message *proto.PluginMessage) {
	switch kind := message.GetKind().(type) {
	case *proto.PluginMessage_Output:
		r.opts.OnOutput(kind.Output.GetStream(), kind.Output.GetChunk())
	case *proto.PluginMessage_GroupStarted:
		r.trackGroup(proc.Group(kind.GroupStarted))
	case *proto.PluginMessage_GroupEnded:
		r.releaseGroup(proc.Group(kind.GroupEnded))
		r.setUnkillable("")
	case *proto.PluginMessage_Unkillable:
		r.setUnkillable(kind.Unkillable)
	case *proto.PluginMessage_StopWithin:
		r.extendStop(kind.StopWithin.AsDuration())
	case *proto.PluginMessage_Progress:
		if r.opts.OnProgress != nil {
			r.opts.OnProgress(kind.Progress)
		}
	case *proto.PluginMessage_Call:
		for _, reply := range r.answerCall(ctx, kind.Call) {
			// A cancelled run still gets its replies. Recv returns any error.
			_ = s.Send(context.WithoutCancel(ctx), &proto.HostMessage{Kind: &proto.HostMessage_Reply{Reply: reply}})
		}
	}
}

// endAfterStreamError ends a run whose stream broke, and returns the run's error.
// writesBefore is the number of writes to the socket before the Start.
func (r *run) endAfterStreamError(err error, writesBefore int64) error {
	pr := r.process
	lost := pr.conn.isLost(err)
	if lost {
		<-pr.exited
		r.trackUnreportedGroups()
	}
	r.end()
	switch {
	case !lost && errors.Is(err, io.EOF):
		return pr.plugin.crashError("it closed the run's stream without a result")
	case !lost:
		return pr.plugin.crashError("the run's stream failed: " + status.Convert(err).Message())
	case pr.conn.socket.lastDelivered.Load() <= writesBefore:
		return errNotSent
	case r.abandoned && errors.Is(pr.err, errDrained):
		return pr.plugin.crashError(fmt.Sprintf("the run had not ended %v after it was cancelled, so its process was killed", r.grace))
	}
	return pr.crashError()
}

func (r *run) cancel(s runStream) {
	r.mu.Lock()
	if !r.ended {
		r.abandonTimer = time.AfterFunc(r.grace+resultTimeout, r.abandon)
	}
	r.mu.Unlock()
	_ = s.Send(context.Background(), &proto.HostMessage{Kind: &proto.HostMessage_Cancel{Cancel: &proto.Cancel{}}}) // Recv returns any error.
}

// extendStop gives a cancelled run until d from now to end.
func (r *run) extendStop(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.abandonTimer != nil {
		r.abandonTimer.Reset(d)
	}
}

// abandon gives up on a cancelled run that has not ended in time. It kills the run's process groups,
// and makes new runs go to a new plugin process.
func (r *run) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A new plugin process would not help if the run is only waiting for processes that cannot be killed.
	if r.ended || r.abandoned || r.unkillable {
		return
	}
	r.abandoned = true
	for group := range r.groups {
		group.Signal(syscall.SIGKILL)
	}
	r.process.plugin.abandon(r.process)
}
