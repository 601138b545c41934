package server

import (
	"context"
	"net/http"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const (
	eventStream = "text/event-stream"
	// keepAliveInterval keeps an idle stream open through proxies, and detects a disconnected client.
	keepAliveInterval = 15 * time.Second
)

// stream sends server-sent events.
type stream struct {
	ctx       context.Context //nolint:containedctx // A stream lasts for one request.
	w         *replyWriter
	buf       []byte
	lastWrite time.Time
}

func newStream(ctx context.Context, w *replyWriter) *stream {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{ctx: ctx, w: w}
}

// add buffers an event. line must end in a newline.
func (st *stream) add(line []byte) {
	st.buf = append(append(append(st.buf, "data: "...), line...), '\n')
}

// addEvent buffers an event in the log's JSON format.
func (st *stream) addEvent(e *event.Event) {
	st.buf = append(st.buf, "data: "...)
	st.buf = eventlog.AppendJSON(st.buf, service.CallerFrom(st.ctx).VisibleEvent(e))
	st.buf = append(st.buf, '\n')
}

// flush sends the buffer, and reports whether the stream should continue.
func (st *stream) flush() bool {
	defer st.w.release()
	if !callerFrom(st.ctx).stillAuthorized() {
		return false
	}
	if len(st.buf) == 0 {
		if time.Since(st.lastWrite) < keepAliveInterval {
			return true
		}
		st.buf = append(st.buf, ":\n\n"...)
	}
	_, err := st.w.Write(st.buf)
	st.lastWrite = time.Now()
	st.buf = st.buf[:0]
	if cap(st.buf) > smallReplyBytes {
		st.buf = nil
	}
	return err == nil && http.NewResponseController(st.w).Flush() == nil
}
