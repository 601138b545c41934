package app

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

const (
	// revalidateEvery is how often a rejected plugin is validated again, since
	// the added job that it rejects may have been deleted.
	revalidateEvery = time.Minute
	// requeryAfter replaces it while the engine does not answer.
	requeryAfter = 2 * time.Second
)

// watchPlugins follows the live config's plugin folder.
func (a *app) watchPlugins(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { a.validateCandidates(ctx) })
	tasks.Go(func() { a.probeCrashedPlugins(ctx) })
	for ctx.Err() == nil {
		watch, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			select {
			case <-a.reloads.plugins:
			case <-watch.Done():
			}
		}()
		a.plugins.Watch(watch, a.setup().Config.PluginDir, a.pluginFilesChanged)
		stop()
	}
}

func (a *app) pluginFilesChanged() {
	if a.cluster != nil {
		a.cluster.listPlugins()
	}
	poke(a.plugins.health.changes)
	poke(a.reloads.candidates)
	a.retryRejected()
}

// validateCandidates calls replacePlugins after each change, until ctx ends.
func (a *app) validateCandidates(ctx context.Context) {
	for delay := revalidateEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-a.reloads.candidates:
		case <-time.After(delay):
		}
		if err := a.replacePlugins(ctx); err != nil {
			delay = requeryAfter
		} else if delay == requeryAfter {
			delay = revalidateEvery
			a.retryRejected()
		}
	}
}

// retryRejected validates a rejected file, or a cluster's rejected revision, again.
func (a *app) retryRejected() {
	if a.cluster != nil {
		a.engine.RetryRevision()
	}
	a.reloads.pluginsChanged.Store(true)
	if a.setup().Rejected != nil {
		poke(a.reloads.retry)
	}
}

// rejectedPlugins lists the files in the plugin folder that are not in use.
func (a *app) rejectedPlugins() []client.RejectedPlugin {
	var list []client.RejectedPlugin
	for _, r := range a.plugins.Rejections(a.setup().Config.PluginDir) {
		list = append(list, client.RejectedPlugin{Name: r.Name, Since: client.Time{Time: r.Since}, Error: r.Err.Error(), OlderActive: r.OlderActive})
	}
	return list
}

func (a *app) hostCallbacks(output func(name string, stderr bool, chunk []byte)) pluginhost.Options {
	return pluginhost.Options{
		OnLoaded: func(p *pluginhost.Plugin) {
			a.say(event.Event{Kind: event.PluginLoaded, Plugin: p.Name, Note: strings.TrimSpace("loaded the plugin " + p.Name + " " + p.Version)})
			poke(a.plugins.health.changes)
		},
		OnRejected: func(name string, err error) {
			a.say(event.Event{Kind: event.PluginRejected, Plugin: name, Error: err.Error()})
		},
		OnCrashed: func(name string, err error) {
			a.say(event.Event{Kind: event.PluginCrashed, Plugin: name, Error: err.Error()})
			a.plugins.health.noteCrash(name)
		},
		OnOutput: output,
	}
}
