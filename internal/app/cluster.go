package app

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// clusterMember runs the engine as one node of a cluster. It also wraps the store that the engine uses.
type clusterMember struct {
	store.Cluster
	app *app
	// startFile is the file that this node joins with. Its Source is nil if the file is invalid.
	startFile store.ConfigFile
	// publishedDigest is the digest of the last valid content of this node's file.
	publishedDigest string
	// revisionLoader parses the cluster's revisions, whose paths and time zone can differ from those of the local file.
	revisionLoader config.Loader
	// warnedOfZone needs no lock, because only prepareRevision uses it.
	warnedOfZone bool

	// refreshMu serializes refreshPlugins, which writes the names of this node's plugins to the plugins field.
	refreshMu sync.Mutex
	plugins   atomic.Pointer[[]string]
}

// identifiesCluster reports whether a config, which may have errors, says which cluster it belongs
// to. The default scheduler.name is not enough, because a misspelt key would also result in the
// default.
func identifiesCluster(cfg *config.Config) bool {
	return cfg != nil && cfg.Store.Type == config.StorePostgres && cfg.Store.URL != "" && cfg.Scheduler.Name != "" && cfg.Scheduler.Name != "sidereal"
}

func (a *app) openCluster(ctx context.Context, cfg *config.Config, src *config.Source) (store.Store, error) {
	opened, err := a.openPostgres(ctx, cfg)
	if err != nil {
		return nil, err
	}
	a.cluster = &clusterMember{Cluster: opened, app: a, startFile: encodeConfigFile(src), publishedDigest: src.Digest()}
	if rejected := a.configState().Rejected; rejected != nil {
		if err := a.cluster.joinWithInvalidFile(ctx, src, rejected.Problems); err != nil {
			opened.Close()
			return nil, err
		}
	}
	if opened.Created() {
		a.reportNewPostgresStore(opened.Name())
	}
	return opened, nil
}

// joinWithInvalidFile prepares a node whose config file is invalid to use the cluster's revision. If
// the cluster has no revision yet, the node publishes its last good config.
func (c *clusterMember) joinWithInvalidFile(ctx context.Context, invalid *config.Source, problems config.Problems) error {
	revision, err := c.Revision(ctx)
	if err != nil {
		return err
	}
	c.startFile.Source = nil
	if _, lastGood := c.app.state.loadLastGood(invalid); lastGood != nil {
		if revision.Number == 0 {
			c.startFile = encodeConfigFile(lastGood)
		}
		return nil
	}
	if revision.Number == 0 {
		return c.app.failStart(problems)
	}
	cfg, err := c.parseRevision(revision)
	if err != nil {
		return err
	}
	c.app.configs.local.Store(cfg) // setLocal would clear the file's rejection.
	c.app.setActive(cfg)
	return nil
}

func encodeConfigFile(src *config.Source) store.ConfigFile {
	source, _ := json.Marshal(src) // A Source can always be encoded.
	return store.ConfigFile{Digest: src.Digest(), Source: source}
}

func (c *clusterMember) run(ctx context.Context, initialCommands []model.Command) error {
	a := c.app
	cfg := c.fallbackConfig(ctx)
	c.refreshPlugins()
	return a.engine.RunCluster(ctx, c, a.worker, cluster.Membership{
		File:            c.startFile,
		Config:          cfg,
		Prepare:         c.prepareRevision,
		InitialCommands: initialCommands,
		LeaderLease:     cfg.Store.LeaderLease,
		NodeTimeout:     cfg.Store.NodeTimeout,
		Plugins:         c.advertisedPlugins,
		Renewed:         a.plugins.Lease,
		Leading:         a.watchTriggers.setLeading,
	})
}

// publishLocalConfig publishes this node's file as a revision. It forces publication if an API
// caller asked for the reload. It also does so if the content is unchanged, because unchanged
// content is reloaded only when a reload is forced, for example by SIGHUP.
func (c *clusterMember) publishLocalConfig(src *config.Source, requested bool) {
	file := encodeConfigFile(src)
	mode := store.OnChange
	if requested || file.Digest == c.publishedDigest {
		mode = store.Forced
	}
	c.publishedDigest = file.Digest
	c.app.engine.PublishConfig(file, mode)
}

// PublishConfig stores the file as a revision, with the cluster's default time zone. If the file is
// invalid, it stores nothing and returns the number of the current revision. It does the same if this
// node has other values for the variables, unless the reload is forced.
func (c *clusterMember) PublishConfig(ctx context.Context, file store.ConfigFile, mode store.PublishMode) (int64, error) {
	if file.Source == nil {
		revision, err := c.Revision(ctx)
		return revision.Number, err
	}
	src, err := c.sourceWithClusterTimeZone(ctx, file)
	if err != nil {
		return 0, err
	}
	if mode != store.Forced {
		if number, err := c.revisionWithOtherVars(ctx, src); number > 0 || err != nil {
			return number, err
		}
	}
	return c.Cluster.PublishConfig(ctx, encodeConfigFile(src), mode)
}

// Decide commits a decision, and records the commit's duration in the metrics.
func (c *clusterMember) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	start := time.Now()
	defer func() { c.app.metrics.ObserveCommit(time.Since(start)) }()
	return c.Cluster.Decide(ctx, epoch, d)
}

func (c *clusterMember) parseRevision(revision store.Revision) (*config.Config, error) {
	var src config.Source
	if err := json.Unmarshal(revision.Source, &src); err != nil {
		return nil, fmt.Errorf("read the cluster's config: %w", err)
	}
	return c.app.localConfig().Adopt(&src, &c.revisionLoader)
}

// prepareRevision makes a revision the active config, and activates the candidates that accept it.
// It returns an error if this node's plugins reject the revision's data.
func (c *clusterMember) prepareRevision(ctx context.Context, revision store.Revision) (*config.Config, error) {
	a := c.app
	cfg, err := c.parseRevision(revision)
	if err != nil {
		return nil, err
	}
	used := pluginsUsedBy(cfg)
	// The engine cannot answer queries until prepareRevision returns, so use the cached list of added jobs.
	inputs := validationInputs{candidates: a.plugins.Candidates(ctx, cfg.PluginDir), added: a.lastAdded()}
	a.reloads.activationMu.Lock()
	defer a.reloads.activationMu.Unlock()
	results := a.checkCandidates(ctx, cfg, inputs)
	// The node that published the revision has checked the added jobs against its active plugins.
	if problems := a.checkData(ctx, cfg, used, nil, results); len(problems) > 0 {
		a.reloads.checkCandidates.notify()
		return nil, problems
	}
	a.setActive(cfg)
	a.worker.SetConfig(cfg, results.accepted...)
	a.watchTriggers.setConfig(cfg)
	c.warnIfTimeZoneDiffers(cfg, revision)
	present := c.refreshPlugins()
	missing := slices.DeleteFunc(used, func(name string) bool { return slices.Contains(present, name) })
	if len(missing) > 0 {
		a.publish(event.Event{Kind: event.SchedulerWarning, Node: a.engine.Node, Note: fmt.Sprintf(
			"this node has no plugin %s in %s; those jobs wait for a node that has the plugin", strings.Join(missing, " or "), cfg.PluginDir)})
	}
	return cfg, nil
}

// refreshPlugins updates and returns the full names of this node's plugins.
func (c *clusterMember) refreshPlugins() []string {
	c.refreshMu.Lock()
	defer c.refreshMu.Unlock()
	cfg := c.app.activeConfig()
	names := fullNames(c.app.plugins.Names(cfg.PluginDir), c.app.plugins.Active(), cfg)
	c.app.reportBrokenPlugins() // This comes first, so that a broken plugin is never advertised as working.
	c.plugins.Store(&names)
	return names
}

// advertisedPlugins lists the plugins that this node accepts runs for. The list is empty while the
// node waits for the address in scheduler.wait_for.
func (c *clusterMember) advertisedPlugins() []string {
	if c.app.waitFor.isWaiting() {
		return []string{}
	}
	return *c.plugins.Load()
}

// pluginsOnOtherNodes lists the plugins that the cluster's nodes have. cfg may use them even if this
// node lacks them. Until the list of nodes has been read, it returns every plugin that cfg uses.
func (a *app) pluginsOnOtherNodes(cfg *config.Config) (names []string) {
	if cfg.Store.Type != config.StorePostgres {
		return nil
	}
	roster := a.engine.Health().Roster
	if roster == nil {
		return pluginsUsedBy(cfg)
	}
	for i := range roster.Peers {
		names = append(names, roster.Peers[i].Plugins...)
	}
	return names
}
