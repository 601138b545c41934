package multiplex

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"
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
	room     *semaphore.Weighted
	wake     chan struct{}
	runnable *RunnableGoroutines

	mu     sync.Mutex
	queue  batches
	closed bool
}

// batches holds encoded batches, one after another.
type batches struct {
	encoded []byte
	// starts has the offset of each batch.
	starts []int
	// reserved is the room that the frames have taken.
	reserved int64
}

// add encodes a frame into the last batch, or into a new batch if it does not fit. After an error, b is unchanged.
func (b *batches) add(frame outFrame) error {
	offset := len(b.encoded)
	encoded, err := frame.appendTo(b.encoded)
	if err != nil {
		return err
	}
	b.encoded = encoded
	if len(b.starts) == 0 || len(encoded)-b.starts[len(b.starts)-1] > maxBatchSize {
		b.starts = append(b.starts, offset)
	}
	return nil
}

func (b *batches) sendAll(send func([]byte) error) error {
	for i, start := range b.starts {
		end := len(b.encoded)
		if i+1 < len(b.starts) {
			end = b.starts[i+1]
		}
		if err := send(b.encoded[start:end]); err != nil {
			return err
		}
	}
	return nil
}

// startWriter returns a writer that sends batches until ctx ends.
func startWriter(ctx context.Context, runnable *RunnableGoroutines, send func([]byte) error) *writer {
	w := &writer{room: semaphore.NewWeighted(queueCapacity), wake: make(chan struct{}, 1), runnable: runnable}
	go w.run(ctx, send)
	return w
}

// write waits for room, and then queues a frame. Callers get room in the order in which they
// arrive. After an error, the frame is never sent. The error is io.EOF if the stream has ended.
func (w *writer) write(ctx context.Context, frame outFrame) error {
	size := int64(min(frame.size(), queueCapacity))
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
func (w *writer) writeUrgent(frame outFrame) error { return w.enqueue(frame, 0) }

// writeAndFlush is like writeUrgent, but the queue is then sent without waiting for the runnable goroutines.
func (w *writer) writeAndFlush(frame outFrame) error {
	err := w.writeUrgent(frame)
	notify(w.wake)
	return err
}

func (w *writer) enqueue(frame outFrame, reserved int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return io.EOF
	}
	isFirst := len(w.queue.encoded) == 0
	if err := w.queue.add(frame); err != nil {
		return err
	}
	w.queue.reserved += reserved
	if isFirst {
		w.runnable.notifyAfter(w.wake)
	}
	return nil
}

func (w *writer) run(ctx context.Context, send func([]byte) error) {
	defer w.close()
	var spare batches
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		taken := w.take(spare)
		if taken.sendAll(send) != nil {
			// gRPC has ended the stream, and its reader gets the cause.
			w.close()
		}
		w.room.Release(taken.reserved)
		spare = batches{encoded: reuse(taken.encoded), starts: taken.starts[:0]}
	}
}

// take replaces the queue with an empty one. The caller must release the reserved room.
func (w *writer) take(empty batches) batches {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.queue
	w.queue = empty
	return taken
}

// close drops the queued frames, and makes every waiting or later write fail.
func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.room.Release(w.take(batches{}).reserved)
}
