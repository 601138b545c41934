package try

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// TestMain serves the rescheduler in place of any built-in plugin.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve-plugin" {
		sdk.Serve[rescheduler]()
	}
	m.Run()
}

type rescheduler struct{}

func (rescheduler) Run(ctx context.Context, run *sdk.Run) error {
	jobs, err := run.Scheduler.Jobs(ctx)
	if err != nil || len(jobs) != 1 || !jobs[0].Triggers[0].Next.After(run.ScheduledAt) {
		return fmt.Errorf("the jobs are %v, %w", jobs, err)
	}
	if run.Scheduler.AddTrigger(ctx, "nobody", sdk.Trigger{Name: "x", Every: "1h"}) == nil {
		return os.ErrInvalid
	}
	return run.Scheduler.AddTrigger(ctx, run.Job, sdk.Trigger{Name: "again", At: time.Now().Add(time.Hour)})
}

type discard struct{}

func (discard) Publish(...event.Event) {}

func parse(t *testing.T, yaml string) *config.Config {
	t.Helper()
	cfg, err := config.Parse(&config.Source{Abs: t.TempDir() + "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestAJobHasASchedulerToAsk(t *testing.T) {
	cfg := parse(t, `jobs: [{name: a, plugin: http, every: 1h, ping: "${env:TRY_TEST_UNSET}"}]`)
	start, err := Plan(cfg, Request{Job: "a"})
	if err != nil || start.Job.Ping != "" || cfg.Jobs[0].Ping == "" {
		t.Fatalf("planned %+v, %v", start, err)
	}
	got, err := Run(t.Context(), cfg, start, discard{}, func(*model.Command) {})
	if err != nil || got.Status != model.Succeeded || len(got.Commands) != 1 || got.Commands[0].NewTrigger.Name != "again" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestEveryEventHasALabelledSample(t *testing.T) {
	cfg := parse(t, `{jobs: [], listeners: [{name: l, events: ["*"], command: x}]}`)
	for _, name := range cfg.Jobs[0].Listener.Events {
		start, err := Plan(cfg, Request{Job: "l", Event: name})
		if err != nil {
			t.Fatal(err)
		}
		if got := start.Event.Summary(); string(start.Event.Kind) != name || !strings.Contains(got, "a sample") || strings.Contains(" "+got, "  ") {
			t.Errorf("%s reads %q", name, got)
		}
	}
}
