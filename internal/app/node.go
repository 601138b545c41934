package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

// nodeName returns the name given, scheduler.node, or the host's name. Two nodes of a cluster may share that.
func nodeName(given string, cfg *config.Config) (string, error) {
	if name := cmp.Or(given, cfg.Scheduler.Node); name != "" {
		return name, nil
	}
	name, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("name this node: %w; set scheduler.node", err)
	}
	if cfg.Store.Type == config.StorePostgres {
		name += "-" + strings.ToLower(rand.Text()[:4])
	}
	return name, nil
}

// node is the app as its API sees it.
type node struct{ app *app }

func (n node) Pulse() engine.Health { return n.app.engine.Health() }

func (n node) Setup() server.Setup {
	setup := n.app.setup()
	setup.RejectedPlugins = n.app.rejectedPlugins()
	return setup
}

func (n node) Live(run event.RunID) ([]byte, bool) { return n.app.worker.Live(run) }

func (n node) Stop(now bool) { n.app.stop(now) }

func (n node) Plugins(ctx context.Context) []client.Plugin {
	dir := n.app.setup().Config.PluginDir
	names := n.app.plugins.Names(dir)
	list := make([]client.Plugin, len(names))
	var starts sync.WaitGroup
	for i, name := range names {
		list[i] = client.Plugin{Name: name, Builtin: slices.Contains(builtin.Names(), name)}
		starts.Go(func() {
			plugin, err := n.app.plugins.Describe(ctx, dir, name)
			if err == nil {
				_, err = schemaOf(plugin)
			}
			if err != nil {
				list[i].Error = err.Error()
				return
			}
			list[i].Version, list[i].Schema = plugin.Version, plugin.Schema
		})
	}
	starts.Wait()
	return list
}

func (n node) CheckJob(ctx context.Context, spec *config.JobSpec) error {
	cfg := n.app.setup().Config
	job, err := cfg.CompileJob(spec)
	if err != nil {
		return err
	}
	schema, err := n.app.plugins.schema(ctx, cfg.PluginDir, job.Plugin)
	if err != nil {
		return err
	}
	problems := job.CheckData(schema)
	for i := range problems {
		problems[i].Pos = data.Position{} // It is in no file.
	}
	return problems.Err()
}

func (n node) Reload(ctx context.Context) (setup server.Setup, err error) {
	answer := make(outcome, 1)
	for asking := n.app.reloads.asked; setup.Config == nil; {
		select {
		case asking <- answer:
			asking = nil
		case setup = <-answer:
		case <-n.app.shutdown.begun:
		case <-ctx.Done():
			return setup, ctx.Err()
		}
		if n.app.stopping() {
			return setup, &model.Refusal{Kind: model.Conflict, Message: "the scheduler is stopping, and takes no new config"}
		}
	}
	if setup.Rejected == nil {
		// In a cluster, this node may adopt it a moment after the leader.
		setup.Config = n.app.reloads.own.Load()
		_, err = n.app.engine.Do(ctx) // Its commit comes with the config's, or after it.
	}
	return setup, err
}
