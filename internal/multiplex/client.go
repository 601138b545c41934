package multiplex

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/grpc"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

var errWindowExceeded = errors.New("the plugin sent a message for a run whose flow-control window was used up")

// Client is the host's end of a BatchedWork stream.
type Client struct {
	writer *writer
	cancel context.CancelFunc

	mu     sync.Mutex
	runs   map[uint64]*ClientRun
	lastID uint64
	// err is why the stream has ended, or nil.
	err error
}

// Open opens a stream. It stays open until ctx ends, the connection closes or the plugin ends it.
func Open(ctx context.Context, conn grpc.ClientConnInterface) (*Client, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := proto.NewPluginClient(conn).BatchedWork(ctx, grpc.MaxCallRecvMsgSize(proto.MaxBatch), grpc.MaxCallSendMsgSize(proto.MaxBatch))
	if err != nil {
		cancel()
		return nil, err
	}
	c := &Client{writer: startWriter(ctx, stream.Send), cancel: cancel, runs: map[uint64]*ClientRun{}}
	go func() { c.fail(c.read(stream)) }()
	return c, nil
}

// Ended reports whether the stream has ended.
func (c *Client) Ended() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err != nil
}

// NewRun adds a run to the stream. The caller sends its Start, and must close it.
func (c *Client) NewRun() *ClientRun {
	r := &ClientRun{client: c, wake: make(chan struct{}, 1), window: proto.RunWindow}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	r.id = c.lastID
	c.runs[r.id] = r
	return r
}

// read delivers batches until there is an error.
func (c *Client) read(stream proto.Plugin_BatchedWorkClient) error {
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		if err := c.deliver(batch); err != nil {
			return err
		}
	}
}

// deliver adds each frame to its run's queue. It ignores the frames of runs that have been closed.
func (c *Client) deliver(batch *proto.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, frame := range batch.GetFrames() {
		r := c.runs[frame.GetId()]
		if r == nil {
			continue
		}
		if r.window <= 0 {
			return errWindowExceeded
		}
		r.window -= frameSize(frame)
		r.received = append(r.received, frame)
		notify(r.wake)
	}
	return nil
}

// fail ends the stream. The runs get the first error that it was called with.
func (c *Client) fail(err error) {
	c.writer.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	c.err = err
	c.cancel()
	for _, r := range c.runs {
		notify(r.wake)
	}
}

// ClientRun is the host's end of one run.
type ClientRun struct {
	client *Client
	id     uint64
	wake   chan struct{}

	// client.mu guards the fields below.
	received []*proto.Frame
	// window is how many more bytes the plugin may send.
	window int
	// consumed is the size of the frames that have been read since the last credit was sent.
	consumed int
}

// Send queues a message, and may be called from any goroutine. Except for a Cancel, it first waits
// for room in the queue. After an error, the message is never sent. The error is io.EOF if the
// stream has ended, and ctx's cause if ctx ended first.
func (r *ClientRun) Send(ctx context.Context, message *proto.HostMessage) error {
	frame, err := newFrame(r.id, message)
	if err != nil {
		return err
	}
	if message.GetCancel() != nil {
		return r.client.writer.writeUrgent(frame)
	}
	return r.client.writer.write(ctx, frame)
}

// Recv waits for the run's next message. If the stream has ended, it first returns the messages that
// had arrived, and then the stream's error. Only one goroutine may call it.
func (r *ClientRun) Recv() (*proto.PluginMessage, error) {
	frame, err := r.take()
	for frame == nil && err == nil {
		<-r.wake
		frame, err = r.take()
	}
	if err != nil {
		return nil, err
	}
	message := new(proto.PluginMessage)
	if err := protobuf.Unmarshal(frame.GetMessage(), message); err != nil {
		err = fmt.Errorf("the plugin sent an invalid message: %w", err)
		r.client.fail(err)
		return nil, err
	}
	return message, nil
}

// take removes the oldest received frame. If there is none, it returns nil and the stream's error, if any.
func (r *ClientRun) take() (*proto.Frame, error) {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	if len(r.received) == 0 {
		return nil, r.client.err
	}
	frame := r.received[0]
	r.received[0] = nil
	r.received = r.received[1:]
	r.consumed += frameSize(frame)
	if r.consumed >= proto.RunWindow/2 {
		_ = r.client.writer.writeUrgent(&proto.Frame{Id: r.id, Credit: uint32(r.consumed)}) // The reader gets any error.
		r.window += r.consumed
		r.consumed = 0
	}
	return frame, nil
}

// Close removes the run from the stream. Call it after Recv has returned the result or an error, or
// if the Start was not sent.
func (r *ClientRun) Close() {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	delete(r.client.runs, r.id)
}
