package app

import (
	"context"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/engine/model"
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
	for a.waitForStopSignal(ctx, a.auditSignal) {
		a.stop(a.isStopping())
	}
}

// waitForStopSignal waits for a signal other than SIGHUP. It returns false if ctx ends first. While
// it waits, it requests a reload for each SIGHUP. It passes each signal to onSignal first.
func (a *app) waitForStopSignal(ctx context.Context, onSignal func(os.Signal)) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case signal := <-a.opts.Signals:
			onSignal(signal)
			if signal != syscall.SIGHUP {
				return true
			}
			a.reloads.sighup.notify()
		}
	}
}

// auditSignal adds an audit entry for a signal. It does not wait for the commit, so the signal takes effect at once.
func (a *app) auditSignal(signal os.Signal) {
	verb := model.DoRecordStop
	if signal == syscall.SIGHUP {
		verb = model.DoRecordReload
	}
	if verb == model.DoRecordReload && a.isStopping() {
		return // No reload happens during a shutdown.
	}
	if a.engine.Health().Err != nil {
		return // The entry would get the time at which the store recovers.
	}
	number, _ := signal.(syscall.Signal)
	actor := "signal " + unix.SignalName(number)
	if a.cluster != nil {
		actor += " on " + a.engine.Node
	}
	a.engine.Post(model.Command{Verb: verb, Actor: actor})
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
