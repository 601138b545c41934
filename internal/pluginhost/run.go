package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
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

// Stream says where a run wrote its output.
type Stream int

// The streams of a run.
const (
	Stdout = Stream(proto.Output_STDOUT)
	Stderr = Stream(proto.Output_STDERR)
	Log    = Stream(proto.Output_LOG)
)

// Run does one run, and returns when it has ended, as have the process groups
// that its plugin has not released. It waits even for those that cannot be killed.
// out is called on the caller's goroutine and may keep its chunk; if it is
// slow, it slows this run alone.
//
// The end of ctx cancels the run. If the run ignores that, new runs go to a
// fresh process, and Run returns when the old one has been killed, which is
// once its other runs have ended.
//
// state is the job's new state, or nil if the run failed or left it as it was.
// The error is a *Failure, or ErrLeaseExpired, or ctx's cause if the run was
// never sent, or else wraps ErrCrashed. No run is sent twice.
func (p *Plugin) Run(ctx context.Context, req Request, out func(stream Stream, chunk []byte)) (state []byte, err error) {
	proc.ReserveThreads()
	for offer := 1; ; offer++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r := &run{process: p.acquire(), request: &req, out: out}
		err := r.do(ctx)
		p.release(r.process, r.result != nil, r.abandoned)
		switch {
		case err == nil:
			return req.outcome(r.result)
		case req.Leased && errors.Is(err, ErrCrashed) && p.host.lease.hasLapsedSince(r.lease):
			return nil, ErrLeaseExpired
		case !errors.Is(err, errUnsent):
			return nil, err
		case offer == maxOffers:
			return nil, crashf(p, "it was gone before it could take the run, %d times over", maxOffers)
		}
	}
}

// run is one offer of a run to one process.
type run struct {
	process *process
	request *Request
	out     func(Stream, []byte)
	lease   *proto.Lease // As it stood at the start, if the run is leased.
	result  *proto.Result
	// commandID and sentAt find a command that the plugin had no time to report.
	commandID string
	sentAt    time.Time

	mu      sync.Mutex // Shared with the timer that abandons the run.
	groups  map[proc.Group]*proc.Tripwire
	overdue *time.Timer
	// unkillable is true while the run waits for processes that SIGKILL has not ended.
	unkillable bool
	abandoned  bool
	ended      bool
}

func (r *run) do(ctx context.Context) error {
	pr := r.process
	if err := pr.awaitReady(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return pr.crash()
	}
	start := r.request.start(r.grace())
	if r.request.Leased {
		r.lease = pr.plugin.host.lease.current()
		if r.lease == nil {
			return ErrLeaseExpired
		}
		start.Lease = r.lease
	}
	r.commandID = start.GetCommandId()
	r.sentAt = time.Now()
	mark := pr.link.socket.mark()
	s, err := r.send(&proto.HostMessage{Kind: &proto.HostMessage_Start{Start: start}})
	if err != nil {
		return err
	}
	uncancelled := context.AfterFunc(ctx, func() { r.cancel(s) })
	result, err := r.receive(ctx, s)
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
	r.result = result
	return nil
}

func (r *run) send(start *proto.HostMessage) (*stream, error) {
	s, err := r.process.link.take()
	if err == nil {
		err = s.send(start)
		if err == nil {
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
func (r *run) receive(ctx context.Context, s *stream) (*proto.Result, error) {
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
			r.setUnkillable("")
		case *proto.PluginMessage_Unkillable:
			r.setUnkillable(kind.Unkillable)
		case *proto.PluginMessage_Call:
			for _, reply := range answer(ctx, r.request.Scheduler, kind.Call) {
				_ = s.send(&proto.HostMessage{Kind: &proto.HostMessage_Reply{Reply: reply}}) // Recv sees any error.
			}
		}
	}
}

// explain ends a run whose stream broke, and says why it did.
func (r *run) explain(err error, mark int64) error {
	pr := r.process
	lost := r.isProcessLost(err)
	if lost {
		<-pr.gone
		r.adoptUnreported()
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
		return crashf(pr.plugin, "the run was still going %v after it was cancelled, so its process was killed", r.grace())
	}
	return pr.crash()
}

func (r *run) grace() time.Duration {
	return cmp.Or(r.request.KillGrace, r.process.opts.CancelGrace)
}

func (r *run) cancel(s *stream) {
	r.mu.Lock()
	if !r.ended {
		r.overdue = time.AfterFunc(r.grace()+reportTime, r.abandon)
	}
	r.mu.Unlock()
	_ = s.send(&proto.HostMessage{Kind: &proto.HostMessage_Cancel{Cancel: &proto.Cancel{}}}) // receive sees any error.
}

func (r *run) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A plugin that waits for unkillable processes is not at fault.
	if r.ended || r.abandoned || r.unkillable {
		return
	}
	r.abandoned = true
	for group := range r.groups {
		group.Signal(syscall.SIGKILL)
	}
	r.process.plugin.abandon(r.process)
}
