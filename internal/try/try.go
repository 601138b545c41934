// Package try runs one job once, through the real worker and plugin host, with
// no engine and nothing stored.
package try

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

// Run executes a run that Plan returned. output gets each line as it is printed, masked,
// from any goroutine. report gets the run's checkpoints and progress, as commands. Cancelling ctx cancels the run.
func Run(ctx context.Context, cfg *config.Config, start *model.Start, output event.Sink, report func(*model.Command)) (model.Result, error) {
	copies, err := os.MkdirTemp("", "sidereal-try-")
	if err != nil {
		return model.Result{}, err
	}
	defer os.RemoveAll(copies)
	secrets := secret.New()
	plugins, err := pluginhost.New(pluginhost.Options{
		CopyDir: copies, Builtins: builtin.Names(), Withheld: config.WithheldNames(cfg), OnOutput: worker.PluginOutput(secrets, output),
	})
	if err != nil {
		return model.Result{}, err
	}
	defer plugins.Close()

	// A first attempt with no ping needs neither Outputs nor Warn.
	scheduler := service.WithSuggestions(newReadOnlyScheduler(ctx, cfg, report))
	w := worker.New(worker.Options{Plugins: plugins, Secrets: secrets, Events: output, Scheduler: scheduler})
	defer w.Close()
	w.SetConfig(cfg)
	done := make(reporter, 1)
	w.Start(*start, done)
	defer context.AfterFunc(ctx, func() { w.Cancel(start.Run, event.ReasonOperator) })()
	return <-done, nil
}

type reporter chan model.Result

func (reporter) Progress(model.Output)      {}
func (r reporter) Done(result model.Result) { r <- result }

// readOnlyScheduler answers a plugin's calls like a scheduler that has just loaded the file.
type readOnlyScheduler struct {
	// node is created on the first call, because most jobs make none.
	node   func() (*virtual.Node, error)
	report func(*model.Command)
}

func newReadOnlyScheduler(ctx context.Context, cfg *config.Config, report func(*model.Command)) readOnlyScheduler {
	return readOnlyScheduler{report: report, node: sync.OnceValues(func() (*virtual.Node, error) {
		node := &virtual.Node{Store: memory.New(), Now: time.Now(), Work: neverEnds}
		if err := node.Start(ctx, cfg); err != nil {
			return nil, err
		}
		node.Do(model.Command{Verb: model.DoStandby})
		return node, node.RunUntil(ctx, node.Now)
	})}
}

// neverEnds simulates a run that stays in progress. It is needed because listeners start even in standby.
func neverEnds(*model.Start) (time.Duration, model.Result) { return time.Hour, model.Result{} }

func (s readOnlyScheduler) Ask(_ context.Context, query model.Query) (model.Answer, error) {
	node, err := s.node()
	if err != nil {
		return model.Answer{}, err
	}
	return node.Answer(query), nil
}

// Do accepts the worker's commands, which are checkpoints and progress reports, and stores nothing.
func (s readOnlyScheduler) Do(_ context.Context, commands ...model.Command) ([]model.Reply, error) {
	for i := range commands {
		s.report(&commands[i])
	}
	return make([]model.Reply, len(commands)), nil
}
