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
	writer   *writer
	runnable *RunnableGoroutines
	cancel   context.CancelFunc

	mu     sync.Mutex
	runs   map[uint64]*ClientRun
	lastID uint64
	// err is why the stream has ended, or nil.
	err error
}

// Open opens a stream. It stays open until ctx ends, the connection closes or the plugin ends it.
// Its batches wait for the goroutines that runnable counts. It adds the goroutines that it wakes to that count.
func Open(ctx context.Context, conn grpc.ClientConnInterface, runnable *RunnableGoroutines) (*Client, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := proto.NewPluginClient(conn).BatchedWork(ctx,
		grpc.ForceCodecV2(newCodec()), grpc.MaxCallRecvMsgSize(proto.MaxBatch), grpc.MaxCallSendMsgSize(proto.MaxBatch))
	if err != nil {
		cancel()
		return nil, err
	}
	c := &Client{writer: startWriter(ctx, runnable, batchSender(stream)), runnable: runnable, cancel: cancel, runs: map[uint64]*ClientRun{}}
	go func() { c.fail(receiveBatches(stream, c.deliver)) }()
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
	r := &ClientRun{client: c, window: proto.RunWindow}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	r.id = c.lastID
	c.runs[r.id] = r
	return r
}

// deliver adds the messages of an encoded batch to their runs' queues.
func (c *Client) deliver(batch []byte) error {
	// The first runs' results wait for the frames that are still to be decoded.
	c.runnable.Add()
	defer c.runnable.Done()
	return forEachFrame(batch, c.deliverFrame)
}

// deliverFrame ignores the frame of a run that has been closed.
func (c *Client) deliverFrame(frame inFrame) error {
	message := new(proto.PluginMessage)
	if err := protobuf.Unmarshal(frame.message, message); err != nil {
		return fmt.Errorf("the plugin sent an invalid message: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.runs[frame.id]
	if r == nil {
		return nil
	}
	if r.window <= 0 {
		return errWindowExceeded
	}
	r.window -= frame.size()
	r.received = append(r.received, received{message, frame.size()})
	r.wakeLocked()
	return nil
}

// fail ends the stream, and gives the error to its runs.
func (c *Client) fail(err error) {
	c.writer.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	c.cancel()
	for _, r := range c.runs {
		r.wakeLocked()
	}
}

// ClientRun is the host's end of one run.
type ClientRun struct {
	client *Client
	id     uint64

	// client.mu guards the fields below.
	received []received
	// wake is set while the run's goroutine waits for a message and has not been woken.
	wake chan struct{}
	// window is how many more bytes the plugin may send.
	window int
	// consumed is the size of the frames that have been read since the last credit was sent.
	consumed int
}

// received is a message, and the size of its frame.
type received struct {
	message *proto.PluginMessage
	size    int
}

// Send queues a copy of a message, and may be called from any goroutine. Except for a Cancel, it first
// waits for room in the queue. After an error, the message is never sent. The error is io.EOF if the
// stream has ended, and ctx's cause if ctx ended first.
func (r *ClientRun) Send(ctx context.Context, message *proto.HostMessage) error {
	frame, err := newFrame(r.id, message)
	if err != nil {
		return err
	}
	if message.GetCancel() != nil {
		return r.client.writer.writeAndFlush(frame)
	}
	return r.client.writer.write(ctx, frame)
}

// Wait waits until Recv would not block, and then returns true. It returns false if ctx ends first.
// Only the goroutine that calls Recv may call it.
func (r *ClientRun) Wait(ctx context.Context) bool {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	return r.waitLocked(ctx.Done())
}

// waitLocked releases client.mu while it waits.
func (r *ClientRun) waitLocked(done <-chan struct{}) bool {
	c := r.client
	if len(r.received) > 0 || c.err != nil {
		return true
	}
	wake := make(chan struct{})
	r.wake = wake
	c.mu.Unlock()
	select {
	case <-wake:
	case <-done:
	}
	c.mu.Lock()
	if r.wake != nil {
		r.wake = nil
		return false
	}
	c.runnable.Done()
	return true
}

func (r *ClientRun) wakeLocked() {
	if r.wake != nil {
		r.client.runnable.Add()
		close(r.wake)
		r.wake = nil
	}
}

// Recv waits for the run's next message. If the stream has ended, it first returns the messages that
// had arrived, and then the stream's error. Only one goroutine may call it.
func (r *ClientRun) Recv() (*proto.PluginMessage, error) {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	r.waitLocked(nil)
	if len(r.received) == 0 {
		return nil, r.client.err
	}
	oldest := r.received[0]
	r.received[0] = received{}
	r.received = r.received[1:]
	r.consumed += oldest.size
	if r.consumed >= proto.RunWindow/2 {
		_ = r.client.writer.writeUrgent(outFrame{id: r.id, credit: r.consumed}) // The reader gets any error.
		r.window += r.consumed
		r.consumed = 0
	}
	return oldest.message, nil
}

// Close removes the run from the stream. Call it after Recv has returned the result or an error, or
// if the Start was not sent.
func (r *ClientRun) Close() {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	delete(r.client.runs, r.id)
}
