package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/configwatch"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// reloads is what the two watchers share.
type reloads struct {
	// setup is replaced under mu.
	mu    sync.Mutex
	setup atomic.Pointer[server.Setup]
	// own is this node's last good file. In a cluster, another's may be in force.
	own atomic.Pointer[config.Config]
	// restartScripts is set by a reload that an operator has asked for.
	restartScripts atomic.Bool
	// pluginsChanged is set by a change since the file began to be judged.
	pluginsChanged atomic.Bool
	// config and plugins make their watcher look again.
	config, plugins chan struct{}
	// retry is config, for a rejected file that may fit the plugins now.
	retry chan struct{}
	// candidates has the plugins that are not active validated again.
	candidates chan struct{}
	// asked is config, for those who wait for the outcome.
	asked chan outcome
}

// outcome gets the setup that a reload leaves. It has room for it.
type outcome chan server.Setup

func newReloads() reloads {
	return reloads{
		config: make(chan struct{}, 1), plugins: make(chan struct{}, 1), retry: make(chan struct{}, 1), candidates: make(chan struct{}, 1),
		asked: make(chan outcome),
	}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// setup has no Config before the first is chosen.
func (a *app) setup() server.Setup {
	if setup := a.reloads.setup.Load(); setup != nil {
		return *setup
	}
	return server.Setup{Path: a.path}
}

func (a *app) changeSetup(change func(*server.Setup)) {
	a.reloads.mu.Lock()
	defer a.reloads.mu.Unlock()
	setup := a.setup()
	change(&setup)
	a.reloads.setup.Store(&setup)
}

// firstConfig returns the config to start with: the file, or else the last good
// one, or else as much of the file as it takes to ask a cluster for its own.
func (a *app) firstConfig(ctx context.Context, cfg *config.Config, src *config.Source, loadErr error) (*config.Config, error) {
	problems := a.validate(ctx, cfg, loadErr, nil, selection{})
	if len(problems) == 0 {
		a.accept(cfg)
		a.choose(cfg)
		return cfg, nil
	}
	a.withheld.startFile.Store(cfg)
	good, _, ok := a.state.goodFrom(src)
	if !ok && !namesCluster(cfg) {
		return nil, a.refuseToStart(problems)
	}
	if !ok {
		good = cfg
	}
	a.accept(good)
	a.choose(good)
	if good.Store.Type == config.StorePostgres {
		a.reject(cfg, problems, "going by the cluster's config instead, until the file is mended")
	} else {
		a.reject(cfg, problems, "running the last good config instead, until the file is mended")
	}
	return good, nil
}

func (a *app) refuseToStart(err error) error {
	if problems := problemsOf(err); problems != nil {
		a.reject(nil, problems, "there is no good config to start with")
	}
	return err
}

func (a *app) watchConfig(ctx context.Context, seen *config.Source) {
	force, answerable := make(chan struct{}), make(chan []outcome)
	go a.reloads.relay(ctx, force, answerable)
	configwatch.Watch(ctx, a.path, seen, force, func(cfg *config.Config, src *config.Source, err error) {
		select {
		case <-ctx.Done():
		case waiting := <-answerable:
			accepted := a.reload(ctx, cfg, src, err, len(waiting) > 0)
			for _, w := range waiting {
				setup := node{a}.Setup()
				// A cluster's node activates them a moment later, with the revision.
				setup.RejectedPlugins = slices.DeleteFunc(setup.RejectedPlugins, func(p client.RejectedPlugin) bool { return accepted.accepts(p.Name) })
				w <- setup
			}
		}
	})
}

// relay forces the watcher to load. Those who wait become answerable only once
// it has taken that in, so none is told of a reading from before their request.
func (r *reloads) relay(ctx context.Context, force chan<- struct{}, answerable chan<- []outcome) {
	var waiting, heard []outcome
	var wanted chan<- struct{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.retry:
			wanted = force
		case <-r.config:
			r.restartScripts.Store(true)
			wanted = force
		case w := <-r.asked:
			r.restartScripts.Store(true)
			wanted, waiting = force, append(waiting, w)
		case wanted <- struct{}{}:
			wanted, waiting, heard = nil, nil, append(heard, waiting...)
		case answerable <- heard:
			heard = nil
		}
	}
}

// reload activates a loaded config with the plugin versions that go with it, or
// rejects it. It returns those versions.
func (a *app) reload(ctx context.Context, cfg *config.Config, src *config.Source, loadErr error, asked bool) selection {
	dir := cmp.Or(cfg, a.setup().Config).PluginDir
	restart := a.reloads.restartScripts.Swap(false)
	if restart {
		a.plugins.Reload(ctx, dir)
	}
	a.reloads.pluginsChanged.Store(false)
	var p pending
	if cfg != nil {
		p.candidates = a.plugins.Candidates(ctx, dir)
		if a.refreshAdded(ctx, &p) && a.cluster != nil {
			a.engine.RetryRevision()
		}
	}
	s, problems := a.applyIfValid(ctx, cfg, src, loadErr, p, asked)
	if len(problems) == 0 || ctx.Err() != nil {
		return s
	}
	a.reject(cfg, problems, "the config in force is unchanged")
	if a.reloads.pluginsChanged.Load() {
		poke(a.reloads.retry) // The verdict may be stale already.
	}
	if restart {
		_ = a.replacePlugins(ctx) // The reply shows a failure as a rejected plugin.
	}
	poke(a.reloads.candidates)
	return selection{}
}

// applyIfValid returns the problems of a config that it does not apply.
func (a *app) applyIfValid(ctx context.Context, cfg *config.Config, src *config.Source, loadErr error, p pending, asked bool) (selection, config.Problems) {
	// A cluster's node takes the lock later, when it prepares the revision.
	if a.cluster == nil {
		a.upgrades.mu.Lock()
		defer a.upgrades.mu.Unlock()
	}
	s := a.selectPlugins(ctx, cfg, p)
	if problems := a.validate(ctx, cfg, loadErr, p.added, s); len(problems) > 0 || ctx.Err() != nil {
		return selection{}, problems
	}
	a.withheld.startFile.Store(nil)
	a.accept(cfg)
	a.reopen(ctx)
	// Kept first, so that a config that was ever in force is there after a crash.
	a.keep(src)
	a.recordRejections(s)
	if a.cluster != nil {
		a.cluster.propose(src, asked)
	} else {
		a.choose(cfg)
		a.worker.SetConfig(cfg, s.accepted...)
		a.engine.Apply(cfg)
		// After Apply, so that the core knows the triggers that it is told of.
		a.files.setConfig(cfg)
	}
	a.standby.follow(cfg)
	return s, nil
}

// validate returns everything that keeps a loaded config from coming into force.
func (a *app) validate(ctx context.Context, cfg *config.Config, loadErr error, added []addedJob, s selection) config.Problems {
	problems := problemsOf(loadErr)
	if cfg == nil {
		return problems
	}
	faults := a.checkData(ctx, cfg, a.pluginsElsewhere(cfg), added, s)
	if live := a.reloads.own.Load(); live != nil && loadErr == nil {
		faults = append(faults, cfg.NeedsRestart(live)...)
		faults = append(faults, cfg.RefusalsSince(live)...)
		faults = append(faults, a.brokenByEdit(ctx, cfg)...)
	}
	return problems.Merge(faults)
}

// reject takes as much of the file as could be read, which may be nil.
func (a *app) reject(cfg *config.Config, problems config.Problems, upshot string) {
	a.changeSetup(func(setup *server.Setup) {
		since := time.Now()
		if setup.Rejected != nil {
			since = setup.Rejected.Since
		}
		setup.Rejected = &why.Edit{Since: since, Problems: problems, Config: cfg}
	})
	a.say(event.Event{
		Kind: event.ConfigRejected, Error: problems.Error(), Count: int64(len(problems)),
		Note: fmt.Sprintf("%s is rejected; %s", a.path, upshot),
	})
}

// accept takes cfg as this node's own file.
func (a *app) accept(cfg *config.Config) {
	a.reloads.own.Store(cfg)
	a.updateWithheld()
	a.changeSetup(func(setup *server.Setup) { setup.Rejected = nil })
}

// choose makes cfg the config that this node goes by.
func (a *app) choose(cfg *config.Config) {
	old := a.setup().Config
	a.changeSetup(func(setup *server.Setup) { setup.Config, setup.LoadedAt = cfg, time.Now() })
	a.updateWithheld()
	a.warnOfUnset(cfg, old)
	a.reportRefusals(cfg)
	poke(a.reloads.candidates)
	if old != nil && old.PluginDir != cfg.PluginDir {
		poke(a.reloads.plugins)
	}
}

func (a *app) keep(src *config.Source) {
	a.stateWatch.filesMu.Lock()
	defer a.stateWatch.filesMu.Unlock()
	if err := a.writeLastGood(src); err != nil {
		a.say(event.Event{Kind: event.SchedulerError, Note: "the config cannot be kept for a start with a bad file", Error: err.Error()})
	}
}
