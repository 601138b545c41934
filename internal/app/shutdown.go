package app

import (
	"context"
	"sync"
	"syscall"
)

type shutdownState struct {
	once sync.Once
	// begun is closed when a shutdown begins. Calling begin closes it, which stops the watchers.
	begun <-chan struct{}
	begin context.CancelFunc
}

// handleSignals handles signals until ctx ends. The first stop signal begins a shutdown. The second
// cancels the runs in progress.
func (a *app) handleSignals(ctx context.Context) {
	for a.waitForStopSignal(ctx) {
		a.stop(a.isStopping())
	}
}

// waitForStopSignal waits for a signal other than SIGHUP. It returns false if ctx ends first. While
// it waits, it requests a reload for each SIGHUP.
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

// stop begins a shutdown, unless one is in progress. If the now argument is true, it also cancels
// the runs in progress.
func (a *app) stop(now bool) {
	a.shutdown.once.Do(func() {
		a.opts.Systemd.Stopping()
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
