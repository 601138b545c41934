package app

import (
	"context"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/server"
)

// node implements server.Node.
type node struct{ app *app }

func (n node) Health() engine.Health { return n.app.engine.Health() }

func (n node) ConfigState() server.ConfigState {
	state := n.app.configState()
	state.RejectedPlugins = n.app.rejectedPlugins()
	return state
}

func (n node) LiveOutput(run event.RunID) ([]byte, bool) { return n.app.worker.Live(run) }

func (n node) Stop(now bool) { n.app.stop(now) }

func (n node) Plugins(ctx context.Context) []client.Plugin {
	dir := n.app.activeConfig().PluginDir
	names := n.app.plugins.Names(dir)
	entries := make([][]client.Plugin, len(names))
	var loads sync.WaitGroup
	for i, name := range names {
		loads.Go(func() { entries[i] = DescribePlugin(ctx, n.app.plugins, dir, name) })
	}
	loads.Wait()
	return slices.Concat(entries...)
}

func (n node) CheckJob(ctx context.Context, spec *config.JobSpec) error {
	cfg := n.app.activeConfig()
	job, err := cfg.CompileJob(spec)
	if err != nil {
		return err
	}
	schema, err := activeSchema(ctx, n.app.plugins, cfg.PluginDir, job.Plugin)
	if err != nil {
		return err
	}
	problems := job.CheckData(schema)
	for i := range problems {
		problems[i].Pos = data.Position{} // An added job has no position in a file.
	}
	return problems.Err()
}

func (n node) Reload(ctx context.Context) (server.ConfigState, error) {
	state, err := n.app.requestReload(ctx)
	if err != nil || state.Rejected != nil {
		return state, err
	}
	// In a cluster, this node may activate the config a moment after the leader does.
	state.Config = n.app.localConfig()
	_, err = n.app.engine.Do(ctx) // An empty batch of commands waits for the config's commit.
	return state, err
}
