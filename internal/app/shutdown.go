package app

import (
	"context"
	"sync"
	"syscall"
)

type shutdownState struct {
	once sync.Once
	// begin stops the watchers and closes begun.
	begun <-chan struct{}
	begin context.CancelFunc
}

// handleSignals runs until ctx ends. The first stop signal begins a shutdown. The second cancels the runs.
func (a *app) handleSignals(ctx context.Context) {
	for a.waitForStopSignal(ctx) {
		a.stop(a.isStopping())
	}
}

// waitForStopSignal returns false if ctx ends first. Meanwhile it requests a reload for each SIGHUP.
func (a *app) waitForStopSignal(ctx context.Context) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case signal := <-a.opts.Signals:
			if signal != syscall.SIGHUP {
				return true
			}
			a.reloads.sighup.notify()
		}
	}
}

// stop begins a shutdown, if none has begun. If now is true, it also cancels the runs in progress.
func (a *app) stop(now bool) {
	a.shutdown.once.Do(func() {
		a.shutdown.begin()
		a.engine.Stop()
	})
	if now {
		a.engine.Stop() // A second Stop cancels the runs.
	}
}

func (a *app) isStopping() bool {
	select {
	case <-a.shutdown.begun:
		return true
	default:
		return false
	}
}
