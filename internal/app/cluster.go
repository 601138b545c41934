package app

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// cluster is the app's part in a cluster, and the store as its engine sees it.
type cluster struct {
	store.Cluster
	app *app
	// first is the file that it joins with. It has no Source if that is bad.
	first store.ConfigFile
	// proposed is the digest of its own file's last good content.
	proposed string
	// warnedOfZone is for prepare alone.
	warnedOfZone bool

	listing sync.Mutex
	plugins atomic.Pointer[[]string]
}

func (a *app) openCluster(ctx context.Context, cfg *config.Config, src *config.Source, signals <-chan os.Signal) (store.Store, error) {
	store, err := a.openPostgres(ctx, cfg, signals)
	if err != nil {
		return nil, err
	}
	a.cluster = &cluster{Cluster: store, app: a, first: fileOf(src), proposed: src.Digest()}
	if rejected := a.setup().Rejected; rejected != nil {
		if err := a.cluster.doWithoutFile(ctx, src, rejected.Problems); err != nil {
			store.Close()
			return nil, err
		}
	}
	if store.Created() {
		a.warnOfNew(store)
	}
	return store, nil
}

// doWithoutFile has a node with a bad file go by the cluster's revision. It
// publishes its last good file only to a cluster that has none.
func (c *cluster) doWithoutFile(ctx context.Context, bad *config.Source, problems config.Problems) error {
	revision, err := c.Revision(ctx)
	if err != nil {
		return err
	}
	_, good, hasGood := c.app.state.goodFrom(bad)
	c.first.Source = nil
	if revision.Number == 0 && hasGood {
		c.first = fileOf(good)
	}
	if hasGood {
		return nil
	}
	if revision.Number == 0 {
		return c.app.refuseToStart(problems)
	}
	cfg, err := c.parse(revision)
	if err == nil {
		c.app.reloads.own.Store(cfg)
		c.app.choose(cfg)
	}
	return err
}

func fileOf(src *config.Source) store.ConfigFile {
	source, _ := json.Marshal(src) // It holds nothing that cannot be.
	return store.ConfigFile{Digest: src.Digest(), Source: source}
}

func (c *cluster) run(ctx context.Context, opening []model.Command) error {
	a, cfg := c.app, c.fallbackConfig(ctx)
	c.listPlugins()
	return a.engine.RunCluster(ctx, c, a.worker, engine.Membership{
		File: c.first, Config: cfg, Prepare: c.prepare, InitialCommands: opening,
		LeaderLease: cfg.Store.LeaderLease, NodeTimeout: cfg.Store.NodeTimeout,
		Plugins: c.offered, Health: a.engine.ReportedHealth, Renewed: a.plugins.Lease, Leading: a.files.lead,
	})
}

// propose publishes this node's file. One that is read again unchanged has been asked for.
func (c *cluster) propose(src *config.Source, asked bool) {
	file, on := fileOf(src), store.OnChange
	if asked || file.Digest == c.proposed {
		on = store.Forced
	}
	c.proposed = file.Digest
	c.app.engine.PublishConfig(file, on)
}

// Propose leaves the revision as it is for a bad file, and keeps its default zone for a good one.
func (c *cluster) PublishConfig(ctx context.Context, file store.ConfigFile, on store.PublishMode) (int64, error) {
	if file.Source == nil {
		revision, err := c.Revision(ctx)
		return revision.Number, err
	}
	src, err := c.inClusterZone(ctx, file)
	if err != nil {
		return 0, err
	}
	return c.Cluster.PublishConfig(ctx, fileOf(src), on)
}

// Decide tells the metrics how long each commit takes.
func (c *cluster) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	start := time.Now()
	defer func() { c.app.metrics.ObserveCommit(time.Since(start)) }()
	return c.Cluster.Decide(ctx, epoch, d)
}

func (c *cluster) parse(revision store.Revision) (*config.Config, error) {
	var src config.Source
	if err := json.Unmarshal(revision.Source, &src); err != nil {
		return nil, fmt.Errorf("read the cluster's config: %w", err)
	}
	return c.app.reloads.own.Load().Adopt(&src)
}

// prepare refuses a revision whose data this node's plugins would not take.
// It activates the candidates that go with the revision.
func (c *cluster) prepare(ctx context.Context, revision store.Revision) (*config.Config, error) {
	a := c.app
	cfg, err := c.parse(revision)
	if err != nil {
		return nil, err
	}
	used := pluginsOf(cfg)
	// The engine answers no query until this returns, so the last list of added jobs is used.
	p := pending{candidates: a.plugins.Candidates(ctx, cfg.PluginDir), added: a.upgrades.lastAdded()}
	a.upgrades.mu.Lock()
	defer a.upgrades.mu.Unlock()
	s := a.selectPlugins(ctx, cfg, p)
	// The node that proposed the revision has checked the added jobs against its active plugins.
	if faults := a.checkData(ctx, cfg, used, nil, s); len(faults) > 0 {
		poke(a.reloads.candidates)
		return nil, faults
	}
	a.choose(cfg)
	a.worker.SetConfig(cfg, s.accepted...)
	a.files.setConfig(cfg)
	c.warnOfOtherZone(cfg, revision)
	here := c.listPlugins()
	if lacking := slices.DeleteFunc(used, func(name string) bool { return slices.Contains(here, name) }); len(lacking) > 0 {
		a.say(event.Event{Kind: event.SchedulerWarning, Node: a.engine.Node, Note: fmt.Sprintf(
			"this node has no plugin %s in %s; those jobs wait for a node that has", strings.Join(lacking, " or "), cfg.PluginDir)})
	}
	return cfg, nil
}

func (c *cluster) listPlugins() []string {
	c.listing.Lock()
	defer c.listing.Unlock()
	names := c.app.plugins.Names(c.app.setup().Config.PluginDir)
	c.app.reportBrokenPlugins() // First, so that a broken plugin is never offered as a working one.
	c.plugins.Store(&names)
	return names
}

// offered lists the plugins that this node takes runs for: none while it waits for its application.
func (c *cluster) offered() []string {
	if c.app.standby.waiting() {
		return []string{}
	}
	return *c.plugins.Load()
}

// pluginsElsewhere lists the plugins that a file may use though this node lacks
// them. Until it has met the other nodes, that is any.
func (a *app) pluginsElsewhere(cfg *config.Config) (names []string) {
	if cfg.Store.Type != config.StorePostgres {
		return nil
	}
	roster := a.engine.Health().Roster
	if roster == nil {
		return pluginsOf(cfg)
	}
	for i := range roster.Peers {
		names = append(names, roster.Peers[i].Plugins...)
	}
	return names
}
