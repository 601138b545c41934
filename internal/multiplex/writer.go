package multiplex

import (
	"context"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// maxBatchSize limits a batch of several frames. For a message over 32 KiB, gRPC takes a buffer of 1 MiB.
	maxBatchSize = 32 << 10
	// queueCapacity limits the total size of the queued frames that had to wait for room. A larger
	// frame takes the whole capacity.
	queueCapacity = 128 << 10
)

// writer queues frames, and sends them in order and in batches.
type writer struct {
	room *semaphore.Weighted
	wake chan struct{}

	mu     sync.Mutex
	queue  []*proto.Frame
	closed bool
	// reserved is the room that the frames in queue have taken.
	reserved int64
}

// startWriter returns a writer that sends batches until ctx ends.
func startWriter(ctx context.Context, send func(*proto.Batch) error) *writer {
	w := &writer{room: semaphore.NewWeighted(queueCapacity), wake: make(chan struct{}, 1)}
	go w.run(ctx, send)
	return w
}

// write waits for room, and then queues a frame. Callers get room in the order in which they
// arrive. After an error, the frame is never sent. The error is io.EOF if the stream has ended.
func (w *writer) write(ctx context.Context, frame *proto.Frame) error {
	size := int64(min(frameSize(frame), queueCapacity))
	if w.room.Acquire(ctx, size) != nil {
		return context.Cause(ctx)
	}
	err := w.enqueue(frame, size)
	if err != nil {
		w.room.Release(size)
	}
	return err
}

// writeUrgent queues a small frame without waiting for room.
func (w *writer) writeUrgent(frame *proto.Frame) error { return w.enqueue(frame, 0) }

func (w *writer) enqueue(frame *proto.Frame, reserved int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return io.EOF
	}
	w.queue = append(w.queue, frame)
	w.reserved += reserved
	notify(w.wake)
	return nil
}

func (w *writer) run(ctx context.Context, send func(*proto.Batch) error) {
	defer w.close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		runtime.Gosched() // Runs that are ready to send can then join this batch.
		frames, reserved := w.take()
		if sendBatches(frames, send) != nil {
			// gRPC has ended the stream, and its reader gets the cause.
			w.close()
		}
		w.room.Release(reserved)
	}
}

// take empties the queue. The caller must release the reserved room.
func (w *writer) take() (frames []*proto.Frame, reserved int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	frames = w.queue
	reserved = w.reserved
	w.queue = nil
	w.reserved = 0
	return frames, reserved
}

// close drops the queued frames, and makes every waiting or later write fail.
func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	_, reserved := w.take()
	w.room.Release(reserved)
}

func sendBatches(frames []*proto.Frame, send func(*proto.Batch) error) error {
	for len(frames) > 0 {
		count := batchLength(frames)
		if err := send(&proto.Batch{Frames: frames[:count]}); err != nil {
			return err
		}
		frames = frames[count:]
	}
	return nil
}

// batchLength returns how many of the first frames fit in one batch. That is always at least one.
func batchLength(frames []*proto.Frame) int {
	size := 0
	for i, frame := range frames {
		size += frameSize(frame)
		if size > maxBatchSize {
			return max(i, 1)
		}
	}
	return len(frames)
}
