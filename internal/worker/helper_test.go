package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// TestMain lets the test binary serve the built-in plugins, as sidereal does.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve-plugin" {
		if os.Args[2] == "probe" {
			sdk.Serve[probe]()
		}
		fmt.Fprintln(os.Stderr, builtin.Serve(os.Args[2]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type collector struct {
	mu     sync.Mutex
	events []event.Event
}

func (c *collector) Publish(events ...event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, events...)
}

func (c *collector) all() []event.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events)
}

type reporter struct {
	progress chan model.Output
	done     chan model.Result
}

func newReporter() reporter {
	return reporter{make(chan model.Output, 1000), make(chan model.Result, 1)}
}

func (r reporter) Progress(o model.Output)  { r.progress <- o }
func (r reporter) Done(result model.Result) { r.done <- result }

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(time.Minute):
		t.Fatal("no report came")
		panic("unreachable")
	}
}

// fixture is a Worker with a real host.
type fixture struct {
	*Worker
	dir      string
	log      collector
	warnings chan event.Event
	cfg      *config.Config
	engine   *engine.Engine
	// stored and storeErr are what the store says of any run's output.
	stored   []byte
	storeErr error
	// store has the records, if a test runs the engine on it.
	store *memory.Store
}

func newFixture(t testing.TB, secrets ...data.Ref) *fixture {
	t.Helper()
	r := &fixture{dir: t.TempDir(), warnings: make(chan event.Event, 100), engine: engine.New(engine.Options{Events: &collector{}})}
	r.store = memory.New()
	plugins, err := pluginhost.New(pluginhost.Options{CopyDir: t.TempDir(), Builtins: append(builtin.Names(), "probe")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(plugins.Close)
	r.Worker = New(Options{
		Plugins: plugins, Secrets: secret.New(), Events: &r.log, Scheduler: r.engine, Outputs: r,
		Warn: func(e event.Event) { r.warnings <- e },
	})
	t.Cleanup(r.Close)
	r.SetConfig(&config.Config{Dir: r.dir, PluginDir: filepath.Join(r.dir, "plugins"), Secrets: secrets})
	return r
}

func (r *fixture) Output(context.Context, event.RunID) ([]byte, error) { return r.stored, r.storeErr }

func (r *fixture) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	return r.store.Run(ctx, id)
}

// load activates a config, and returns a run of its first job.
func (r *fixture) load(t testing.TB, yaml string) model.Start {
	t.Helper()
	var err error
	r.cfg, err = config.Parse(&config.Source{Abs: filepath.Join(r.dir, "jobs.yaml"), Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}})
	if err != nil {
		t.Fatal(err)
	}
	r.SetConfig(r.cfg)
	start := command("")
	start.Job, start.Data, start.LastAttempt = r.cfg.Jobs[0], r.cfg.Jobs[0].Data, true
	return start
}

func (r *fixture) start(start model.Start) reporter {
	to := newReporter()
	r.Start(start, to)
	return to
}

func (r *fixture) run(t *testing.T, start model.Start) model.Result {
	t.Helper()
	return await(t, r.start(start).done)
}

// command is a run of the exec plugin, with more data as keys and values.
func command(script string, more ...string) model.Start {
	v := &data.Value{Kind: data.Map}
	for pair := range slices.Chunk(append(more, "command", script), 2) {
		v.Fields = append(v.Fields, data.Field{Key: pair[0], Value: &data.Value{Kind: data.Quoted, Text: pair[1]}})
	}
	at := time.Date(2027, 1, 1, 3, 0, 0, 0, time.UTC)
	return model.Start{
		Ticket: model.Ticket{Run: event.FirstRunID, StateVersion: 7}, Job: &config.Job{Key: "g/job", JobSettings: &config.JobSettings{Plugin: "exec"}}, Trigger: "daily", Data: v,
		ScheduledAt: at, StartedAt: at.Add(20 * time.Millisecond), Attempt: 1, Node: "web-1",
	}
}

func texts(kept []byte) (lines []string) {
	for _, line := range output.Decode(kept) {
		lines = append(lines, line.Text)
	}
	return lines
}
