package server

import (
	"context"
	"net/http"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
)

const (
	eventStream = "text/event-stream"
	// heartbeat keeps a quiet stream open through proxies, and finds a client that has gone.
	heartbeat = 15 * time.Second
)

// stream sends server-sent events.
type stream struct {
	ctx  context.Context //nolint:containedctx // A stream is one request.
	w    *replyWriter
	buf  []byte
	sent time.Time
}

func newStream(ctx context.Context, w *replyWriter) *stream {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{ctx: ctx, w: w}
}

// add queues an event whose data is one line, with its newline.
func (st *stream) add(line []byte) {
	st.buf = append(append(append(st.buf, "data: "...), line...), '\n')
}

// addEvent is add for an event of the log.
func (st *stream) addEvent(e *event.Event) {
	st.buf = append(st.buf, "data: "...)
	st.buf = eventlog.AppendJSON(st.buf, e)
	st.buf = append(st.buf, '\n')
}

// flush sends what is queued, and reports whether the stream goes on.
func (st *stream) flush() bool {
	defer st.w.release()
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
	st.sent = time.Now()
	st.buf = st.buf[:0]
	if cap(st.buf) > smallReply {
		st.buf = nil
	}
	return err == nil && http.NewResponseController(st.w).Flush() == nil
}
