package server

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// These bound the memory of all requests together. A small body or reply is not counted, because each connection has at most one.
const (
	// maxBodyBytes bounds the bodies that are being read or handled. Decoding takes many times their size.
	// A larger body is handled alone.
	maxBodyBytes   = 4 * maxRequestBytes
	smallBodyBytes = 8 << 10
	// maxUnsentBytes bounds the replies that are being sent.
	maxUnsentBytes  = 16 << 20
	smallReplyBytes = 32 << 10
	// busyStallTimeout replaces stallTimeout while other replies are waiting for the budget.
	busyStallTimeout = time.Second

	// These limit how many requests of each kind are handled concurrently.
	maxReads    = 4
	maxStatuses = 4
	maxCancels  = 32
	maxStreams  = 256
)

// budget is the memory that all clients share. Requests wait for their share in order of arrival.
type budget struct {
	bodies, unsent *semaphore.Weighted
	// Status and cancel requests have their own slots, so that they do not wait behind long reads.
	reads, statuses, cancels *semaphore.Weighted
	// longOutput allows only one request at a time to decode a very long output.
	longOutput *semaphore.Weighted
	streams    *semaphore.Weighted
	// waitingToSend counts the replies that are waiting for unsent.
	waitingToSend atomic.Int32
}

func newBudget() *budget {
	return &budget{
		bodies: semaphore.NewWeighted(maxBodyBytes), unsent: semaphore.NewWeighted(maxUnsentBytes),
		reads: semaphore.NewWeighted(maxReads), statuses: semaphore.NewWeighted(maxStatuses), cancels: semaphore.NewWeighted(maxCancels),
		longOutput: semaphore.NewWeighted(1), streams: semaphore.NewWeighted(maxStreams),
	}
}

func routeOf(r *http.Request) string {
	return r.Method + " " + strings.TrimPrefix(r.URL.Path, client.Prefix)
}

// bodyLimit returns the size limit of a route's request body.
func bodyLimit(route string) int64 {
	if route == editTriggersRoute {
		return client.MaxBatchBytes
	}
	return maxRequestBytes
}

// slotsFor returns the slots of a route that may hold many records in memory, or nil for any other.
func (b *budget) slotsFor(r *http.Request) *semaphore.Weighted {
	switch routeOf(r) {
	case "GET /status":
		return b.statuses
	case "POST /cancel":
		return b.cancels
	case "POST /backfill", "POST /rerun":
		return b.reads
	case "GET /events", "GET /plugins":
		return nil
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return b.reads
	}
	return nil
}

// replyWriter sends one request's reply within the budget, and gives up on a client that has stopped reading.
type replyWriter struct {
	http.ResponseWriter
	ctx    context.Context //nolint:containedctx // A replyWriter lasts for one request.
	budget *budget
	// held lists the reservations that the request needs to build its reply.
	held []reservation
}

type reservation struct {
	from   *semaphore.Weighted
	amount int64
}

type replyWriterKey struct{}

func replyWriterFrom(ctx context.Context) *replyWriter {
	w, _ := ctx.Value(replyWriterKey{}).(*replyWriter)
	return w
}

func (w *replyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// reserveFor waits until there is room to read the request's body and to build its reply.
func (w *replyWriter) reserveFor(r *http.Request) *client.Error {
	ctx, cancel := context.WithTimeout(w.ctx, service.Timeout)
	defer cancel()
	size := r.ContentLength
	if size < 0 {
		size = bodyLimit(routeOf(r))
	}
	var err error
	if size > smallBodyBytes {
		err = w.reserve(ctx, w.budget.bodies, min(size, maxBodyBytes))
	}
	if slots := w.budget.slotsFor(r); slots != nil && err == nil {
		err = w.reserve(ctx, slots, 1)
	}
	if err != nil {
		w.discardBody(r)
		return service.Errorf(http.StatusServiceUnavailable, "the API is busy with other requests, and nothing was changed; try again")
	}
	return nil
}

// discardBody lets a client finish sending, because otherwise it may never read the error.
func (w *replyWriter) discardBody(r *http.Request) {
	_ = http.NewResponseController(w.ResponseWriter).SetReadDeadline(time.Now().Add(stallTimeout)) // The read fails if this does.
	_, _ = io.CopyN(io.Discard, r.Body, bodyLimit(routeOf(r)))                                     // The reply is the same if this fails.
}

// reserve takes from the budget. The amount is held until the next write or release.
func (w *replyWriter) reserve(ctx context.Context, from *semaphore.Weighted, amount int64) error {
	if err := from.Acquire(ctx, amount); err != nil {
		return err
	}
	w.held = append(w.held, reservation{from, amount})
	return nil
}

func (w *replyWriter) release() {
	for _, r := range w.held {
		r.from.Release(r.amount)
	}
	w.held = w.held[:0]
}

// Write reserves memory for b and releases the request's other reservations, so that a slow client does not keep a slot.
func (w *replyWriter) Write(b []byte) (int, error) {
	if len(b) <= smallReplyBytes {
		w.release()
		return w.writeChunks(b, false)
	}
	size := min(int64(len(b)), maxUnsentBytes)
	if !w.budget.unsent.TryAcquire(size) {
		w.budget.waitingToSend.Add(1)
		err := w.budget.unsent.Acquire(w.ctx, size)
		w.budget.waitingToSend.Add(-1)
		if err != nil {
			return 0, err
		}
	}
	defer w.budget.unsent.Release(size)
	w.release()
	return w.writeChunks(b, true)
}

// writeChunks sets a new deadline for each chunk, so that a slow connection does not count as stalled.
func (w *replyWriter) writeChunks(b []byte, large bool) (written int, err error) {
	const chunkSize = 64 << 10
	for err == nil && written < len(b) {
		wait := stallTimeout
		if large && w.budget.waitingToSend.Load() > 0 {
			wait = busyStallTimeout
		}
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(wait)) // The write fails if this does.
		var n int
		n, err = w.ResponseWriter.Write(b[written:min(written+chunkSize, len(b))])
		written += n
	}
	return written, err
}
