package server

import (
	"context"
	"net/http"
	"time"
)

const (
	eventStream = "text/event-stream"
	// heartbeat keeps a quiet stream open through proxies, and finds a client that has gone.
	heartbeat = 15 * time.Second
)

// stream sends server-sent events.
type stream struct {
	ctx  context.Context //nolint:containedctx // A stream is one request.
	w    http.ResponseWriter
	buf  []byte
	sent time.Time
}

func newStream(w http.ResponseWriter, r *http.Request) *stream {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{ctx: r.Context(), w: w}
}

// add queues an event whose data is one line, with its newline.
func (st *stream) add(line []byte) {
	st.buf = append(append(append(st.buf, "data: "...), line...), '\n')
}

// flush sends what is queued, and reports whether the stream goes on.
func (st *stream) flush() bool {
	if callerOf(st.ctx).right() == mayNot {
		return false
	}
	if len(st.buf) == 0 {
		if time.Since(st.sent) < heartbeat {
			return true
		}
		st.buf = append(st.buf, ":\n\n"...)
	}
	_, err := st.w.Write(st.buf)
	st.buf, st.sent = st.buf[:0], time.Now()
	return err == nil && http.NewResponseController(st.w).Flush() == nil
}
