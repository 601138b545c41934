package pluginhost

import (
	"context"
	"sync"

	"google.golang.org/grpc"

	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// transport carries the runs of one process.
type transport interface {
	// open returns the stream for a new run.
	open() (runStream, error)
}

// runStream carries the messages of one run.
type runStream interface {
	// Send may be called from any goroutine. After an error, the message is never sent. The error is
	// io.EOF if the stream has ended. If Send has to wait, it may give up when ctx ends.
	Send(ctx context.Context, message *proto.HostMessage) error
	Recv() (*proto.PluginMessage, error)
	// Wait returns true when Recv would not block. It returns false if ctx ends first, or if the
	// stream cannot tell.
	Wait(ctx context.Context) bool
	// release frees the stream. reusable is true if the run got its result and Send will not be called again.
	release(reusable bool)
}

func newTransport(conn *grpc.ClientConn, batched bool, runnable *multiplex.RunnableGoroutines) transport {
	if batched {
		return &batchedTransport{conn: conn, runnable: runnable}
	}
	return &simpleTransport{conn: conn}
}

// simpleTransport has a Work stream for each run in progress.
type simpleTransport struct {
	conn *grpc.ClientConn

	mu   sync.Mutex
	idle []*workStream
}

// open returns an idle stream, or a new one.
func (t *simpleTransport) open() (runStream, error) {
	t.mu.Lock()
	if last := len(t.idle) - 1; last >= 0 {
		s := t.idle[last]
		t.idle = t.idle[:last]
		t.mu.Unlock()
		return s, nil
	}
	t.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	work, err := proto.NewPluginClient(t.conn).Work(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return &workStream{transport: t, work: work, close: cancel}, nil
}

// workStream is a gRPC Work stream. It serves one run at a time.
type workStream struct {
	transport *simpleTransport
	work      proto.Plugin_WorkClient
	close     context.CancelFunc
	sendMu    sync.Mutex
}

func (s *workStream) Send(_ context.Context, message *proto.HostMessage) error {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	return s.work.Send(message)
}

func (s *workStream) Recv() (*proto.PluginMessage, error) { return s.work.Recv() }

func (*workStream) Wait(context.Context) bool { return false }

func (s *workStream) release(reusable bool) {
	if !reusable {
		s.close()
		return
	}
	s.transport.mu.Lock()
	defer s.transport.mu.Unlock()
	s.transport.idle = append(s.transport.idle, s)
}

// batchedTransport has one BatchedWork stream for all runs. If that stream ends, the next run opens a new one.
type batchedTransport struct {
	conn     *grpc.ClientConn
	runnable *multiplex.RunnableGoroutines

	mu     sync.Mutex
	client *multiplex.Client
}

func (t *batchedTransport) open() (runStream, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.client == nil || t.client.Ended() {
		client, err := multiplex.Open(context.Background(), t.conn, t.runnable)
		if err != nil {
			return nil, err
		}
		t.client = client
	}
	return batchedStream{t.client.NewRun()}, nil
}

// batchedStream is one run's part of a BatchedWork stream.
type batchedStream struct{ *multiplex.ClientRun }

func (s batchedStream) release(bool) { s.Close() }
