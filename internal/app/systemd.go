package app

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// notifySystemd reports the scheduling loop's start and progress to systemd, until ctx ends.
func (a *app) notifySystemd(ctx context.Context) {
	lastIteration := func() time.Time { return a.engine.Health().At }
	a.opts.Systemd.Monitor(ctx, lastIteration, func(err error) {
		a.publish(event.Event{Kind: event.SchedulerWarning, Note: "cannot notify systemd", Error: err.Error()})
	})
}
