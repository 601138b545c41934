package multiplex

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// recordingWriter returns a writer whose sends block until the test receives the ids of the batch's frames.
func recordingWriter(ctx context.Context, runnable *RunnableGoroutines) (*writer, <-chan []uint64) {
	batches := make(chan []uint64)
	w := startWriter(ctx, runnable, func(encoded []byte) error {
		var batch proto.Batch
		if err := protobuf.Unmarshal(encoded, &batch); err != nil {
			return err
		}
		var ids []uint64
		for _, frame := range batch.GetFrames() {
			ids = append(ids, frame.GetId())
		}
		select {
		case batches <- ids:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return w, batches
}

// blockedWriter returns a recordingWriter that is sending frame 1, which takes the whole queue.
func blockedWriter(ctx context.Context) (*writer, <-chan []uint64) {
	w, batches := recordingWriter(ctx, new(RunnableGoroutines))
	_ = w.write(ctx, frameOf(1, proto.MaxMessage)) // The queue is empty, so this cannot fail.
	synctest.Wait()
	return w, batches
}

// frameOf returns a frame with a message of about that size.
func frameOf(id uint64, size int) outFrame {
	message := &proto.Output{Chunk: make([]byte, size)}
	return outFrame{id: id, message: message, length: protobuf.Size(message)}
}

// startWrite returns when the write has finished or is waiting for room.
func startWrite(ctx context.Context, w *writer, frame outFrame) <-chan error {
	result := make(chan error, 1)
	go func() { result <- w.write(ctx, frame) }()
	synctest.Wait()
	return result
}

func wantBatches(t *testing.T, batches <-chan []uint64, want ...[]uint64) {
	t.Helper()
	for _, ids := range want {
		if got := <-batches; !slices.Equal(got, ids) {
			t.Errorf("got a batch with the frames %v, want %v", got, ids)
		}
	}
}

func TestUrgentFramesPassThoseThatWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, batches := blockedWriter(t.Context())
		startWrite(t.Context(), w, frameOf(2, proto.MaxMessage))
		startWrite(t.Context(), w, frameOf(3, 10))
		if err := errors.Join(w.writeUrgent(frameOf(4, 10)), w.writeUrgent(frameOf(5, 10))); err != nil {
			t.Fatal(err)
		}
		wantBatches(t, batches, []uint64{1}, []uint64{4, 5}, []uint64{2}, []uint64{3})
	})
}

func TestABatchWaitsForRunnableGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runnable RunnableGoroutines
		w, batches := recordingWriter(t.Context(), &runnable)
		const runs = maxAwaitedGoroutines + 3
		for range runs {
			runnable.Add()
		}
		var ids []uint64
		for id := range uint64(runs) {
			ids = append(ids, id)
			if err := w.writeUrgent(frameOf(id, 10)); err != nil {
				t.Fatal(err)
			}
			runnable.Done()
			synctest.Wait()
		}
		wantBatches(t, batches, ids[:maxAwaitedGoroutines], ids[maxAwaitedGoroutines:])
	})
}

// The test uses a virtual clock.
func TestABatchStopsWaitingAfterALongWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runnable RunnableGoroutines
		w, batches := recordingWriter(t.Context(), &runnable)
		runnable.Add()
		runnable.Add()
		if err := w.writeUrgent(frameOf(1, 10)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(longWait)
		runnable.Done()
		wantBatches(t, batches, []uint64{1})
	})
}

func TestCancelAndGroupStartedDoNotWaitForRunnableGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runnable RunnableGoroutines
		w, batches := recordingWriter(t.Context(), &runnable)
		runnable.Add()

		hostRun := &ClientRun{client: &Client{writer: w}, id: 1}
		if err := hostRun.Send(t.Context(), &proto.HostMessage{Kind: &proto.HostMessage_Cancel{Cancel: &proto.Cancel{}}}); err != nil {
			t.Fatal(err)
		}
		wantBatches(t, batches, []uint64{1})

		plugin := &server{ctx: t.Context(), writer: w, runs: map[uint64]*ServerRun{}}
		if err := plugin.addRun(2).Send(&proto.PluginMessage{Kind: &proto.PluginMessage_GroupStarted{GroupStarted: 100}}); err != nil {
			t.Fatal(err)
		}
		wantBatches(t, batches, []uint64{2})
	})
}

func TestFrameIsNotSentAfterItsWriteFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, batches := blockedWriter(t.Context())
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := startWrite(ctx, w, frameOf(2, 10))
		startWrite(t.Context(), w, frameOf(3, 10))
		cancel()
		if err := <-cancelled; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
		wantBatches(t, batches, []uint64{1}, []uint64{3})
	})
}

func TestWaitingWritesFailWhenTheStreamEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		streamCtx, endStream := context.WithCancel(t.Context())
		w, _ := blockedWriter(streamCtx)
		first := startWrite(t.Context(), w, frameOf(2, proto.MaxMessage))
		second := startWrite(t.Context(), w, frameOf(3, proto.MaxMessage))
		endStream()
		for _, result := range []<-chan error{first, second} {
			if err := <-result; !errors.Is(err, io.EOF) {
				t.Errorf("got %v, want io.EOF", err)
			}
		}
	})
}
