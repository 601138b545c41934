package sdk

import (
	"context"
	"log/slog"
	"sync"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// lazyLog holds a run's text handler, which is created when the run first logs.
type lazyLog struct {
	once    sync.Once
	handler slog.Handler
}

// logHandler is the handler of Run.Log.
type logHandler struct{ conn *runConn }

func (h logHandler) text() slog.Handler {
	log := &h.conn.log
	log.once.Do(func() {
		log.handler = slog.NewTextHandler(&output{h.conn, proto.Output_LOG}, &slog.HandlerOptions{ReplaceAttr: dropTime})
	})
	return log.handler
}

func (h logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.text().Enabled(ctx, level)
}
func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	return h.text().Handle(ctx, record)
}
func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler { return h.text().WithAttrs(attrs) }
func (h logHandler) WithGroup(name string) slog.Handler       { return h.text().WithGroup(name) }

// dropTime removes the time, because the engine adds one to every line.
func dropTime(groups []string, attr slog.Attr) slog.Attr {
	if len(groups) == 0 && attr.Key == slog.TimeKey && attr.Value.Kind() == slog.KindTime {
		return slog.Attr{}
	}
	return attr
}
