package app

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/configwatch"
	"github.com/sidereal-scheduler/sidereal/internal/server"
)

// reloadState coordinates the goroutines that reload the config and replace plugins.
type reloadState struct {
	// loader loads the config file, at startup and for each reload.
	loader config.Loader
	// activationMu is held from the validation of a config or a new plugin version until its activation.
	// In a cluster, do not query the engine while holding activationMu. The engine may be waiting for
	// the same lock in prepareRevision, which would be a deadlock.
	activationMu sync.Mutex
	// added is the latest list of the jobs and triggers that were added at run time.
	added atomic.Pointer[[]addedJob]
	// restartScripts is set when an operator requests a reload, which also restarts script plugins.
	restartScripts atomic.Bool
	// pluginsChanged is set if the plugins have changed since the file's validation began.
	pluginsChanged atomic.Bool

	// sighup, retryFile and requests each force a reload, even if the file is unchanged. retryFile is
	// notified when a rejected file may have become valid.
	sighup, retryFile wakeup
	requests          chan reloadRequest

	// checkCandidates wakes validateCandidates, and pluginDirChanged wakes watchPluginFolder.
	checkCandidates, pluginDirChanged wakeup
	// finished wakes freeMemoryAfterLoads.
	finished wakeup
}

// reloadRequest is a buffered channel on which a caller waits for the result of a reload.
type reloadRequest chan server.ConfigState

func newReloadState() reloadState {
	return reloadState{
		sighup:           newWakeup(),
		retryFile:        newWakeup(),
		requests:         make(chan reloadRequest),
		checkCandidates:  newWakeup(),
		pluginDirChanged: newWakeup(),
		finished:         newWakeup(),
	}
}

// requestReload forces a reload and waits for its result.
func (a *app) requestReload(ctx context.Context) (state server.ConfigState, err error) {
	request := make(reloadRequest, 1)
	requests := a.reloads.requests
	for state.Config == nil {
		select {
		case requests <- request:
			requests = nil // Send it only once.
		case state = <-request:
		case <-a.shutdown.begun:
		case <-ctx.Done():
			return state, ctx.Err()
		}
		if a.isStopping() {
			return state, &model.Refusal{Kind: model.Conflict, Message: "the scheduler is stopping, so it cannot reload its config"}
		}
	}
	return state, nil
}

// watchConfig reloads the config when the file changes or a reload is forced, until ctx ends.
func (a *app) watchConfig(ctx context.Context, initial *config.Source) {
	force := make(chan struct{})
	request := make(chan struct{})
	accepted := make(chan []reloadRequest)
	go a.reloads.forwardRequests(ctx, force, request, accepted)
	reloads := configwatch.Reloads{Forced: force, Requested: request}
	configwatch.Watch(ctx, &a.reloads.loader, a.opts.ConfigPath, initial, reloads, func(cfg *config.Config, src *config.Source, err error) {
		var requests []reloadRequest
		select {
		case <-ctx.Done():
			return
		case requests = <-accepted:
		}
		candidates := a.reload(ctx, loadedFile{cfg, src, err}, len(requests) > 0)
		a.reloads.finished.notify()
		for _, caller := range requests {
			state := node{a}.ConfigState()
			// A node of a cluster activates the accepted candidates a moment later, with the revision.
			state.RejectedPlugins = slices.DeleteFunc(state.RejectedPlugins, func(p client.RejectedPlugin) bool {
				return candidates.isAccepted(p.Name)
			})
			caller <- state
		}
	})
}

// forwardRequests passes reloads to the config watcher through the force and request channels. It sends a
// reloadRequest on the accepted channel only after the watcher has received from the request channel.
// So a caller's result always comes from a read of the file that began after the caller asked.
func (r *reloadState) forwardRequests(ctx context.Context, force, request chan<- struct{}, accepted chan<- []reloadRequest) {
	var unforwarded, forwarded []reloadRequest
	var pending chan<- struct{} // This is force or request, or nil while no reload is wanted.
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.retryFile:
			pending = cmp.Or(pending, force)
		case <-r.sighup:
			r.restartScripts.Store(true)
			pending = cmp.Or(pending, force)
		case caller := <-r.requests:
			r.restartScripts.Store(true)
			pending = request
			unforwarded = append(unforwarded, caller)
		case pending <- struct{}{}:
			pending = nil
			forwarded = append(forwarded, unforwarded...)
			unforwarded = nil
		case accepted <- forwarded:
			forwarded = nil
		}
	}
}

// retryRejectedConfig requests another validation of the config file, or of the cluster's revision,
// if it was rejected.
func (a *app) retryRejectedConfig() {
	if a.cluster != nil {
		a.engine.RetryRevision()
	}
	a.reloads.pluginsChanged.Store(true)
	if a.configState().Rejected != nil {
		a.reloads.retryFile.notify()
	}
}
