package multiplex

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// maxUrgentSize is the size of the largest frame that a run can send without waiting for room in the queue.
const maxUrgentSize = 4 << 10

// Handler receives the host's messages for one run, after its Start.
type Handler interface {
	// Handle must not block.
	Handle(message *proto.HostMessage)
}

// StartFunc starts a run on another goroutine, which must first call [ServerRun.GoroutineStarted]. It must not block.
type StartFunc func(start *proto.Start, run *ServerRun) Handler

// server is the plugin's end of a BatchedWork stream.
type server struct {
	ctx      context.Context
	writer   *writer
	startRun StartFunc
	runnable RunnableGoroutines

	mu   sync.Mutex
	runs map[uint64]*ServerRun
}

// Serve serves a stream until it ends. It calls startRun for each Start. The gRPC server needs [ServerOption].
func Serve(stream proto.Plugin_BatchedWorkServer, startRun StartFunc) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	s := &server{ctx: ctx, startRun: startRun, runs: map[uint64]*ServerRun{}}
	s.writer = startWriter(ctx, &s.runnable, batchSender(stream))
	err := receiveBatches(stream, s.handleBatch)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *server) handleBatch(batch []byte) error {
	// The results of the first runs wait for the runs that are still to be decoded.
	s.runnable.Add()
	defer s.runnable.Done()
	return forEachFrame(batch, s.handle)
}

func (s *server) handle(frame inFrame) error {
	message := new(proto.HostMessage)
	if err := protobuf.Unmarshal(frame.message, message); err != nil {
		return err
	}
	if start := message.GetStart(); start != nil {
		r := s.addRun(frame.id)
		s.runnable.Add()
		r.handler = s.startRun(start, r)
		return nil
	}
	r := s.findRun(frame.id)
	switch {
	case r == nil: // The host sent the frame before it received the run's result.
	case frame.credit > 0:
		r.window.Add(int64(frame.credit))
		notify(r.credited)
	default:
		r.handler.Handle(message)
	}
	return nil
}

func (s *server) addRun(id uint64) *ServerRun {
	r := &ServerRun{server: s, id: id, credited: make(chan struct{}, 1)}
	r.window.Store(proto.RunWindow)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[id] = r
	return r
}

func (s *server) findRun(id uint64) *ServerRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[id]
}

func (s *server) removeRun(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, id)
}

// ServerRun is the plugin's end of one run.
type ServerRun struct {
	server *server
	id     uint64
	// handler is used only by the goroutine that reads the stream.
	handler Handler
	// window is how many more bytes the run may send.
	window   atomic.Int64
	credited chan struct{}
}

// Context returns a context that ends when the stream ends.
func (r *ServerRun) Context() context.Context { return r.server.ctx }

// GoroutineStarted reports that the run's goroutine has begun. See [RunnableGoroutines].
func (r *ServerRun) GoroutineStarted() { r.server.runnable.Done() }

// Send queues a copy of a message. It waits while the run's window is used up. Only one goroutine
// may call it at a time. A Result must be the run's last message.
func (r *ServerRun) Send(message *proto.PluginMessage) error {
	s := r.server
	if message.GetResult() != nil {
		defer s.removeRun(r.id)
	}
	frame, err := newFrame(r.id, message)
	if err != nil {
		return err
	}
	for r.window.Load() <= 0 {
		select {
		case <-r.credited:
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
	r.window.Add(-int64(frame.size()))
	if message.GetGroupStarted() != 0 {
		// The host needs the group's id to kill the command if the plugin dies.
		return s.writer.writeAndFlush(frame)
	}
	if message.GetOutput() == nil && frame.size() <= maxUrgentSize {
		return s.writer.writeUrgent(frame)
	}
	return s.writer.write(s.ctx, frame)
}
