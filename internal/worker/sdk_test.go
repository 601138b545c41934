package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// probe is a job on the SDK, which does what its data says.
type probe struct {
	Do   string `json:"do"`
	Text string `json:"text"`
}

func (p probe) Run(ctx context.Context, run *sdk.Run) error {
	switch p.Do {
	case "give up":
		return sdk.Permanent(errors.New("no use"))
	case "wait":
		d, _ := time.ParseDuration(p.Text)
		return sdk.RetryAfter(d, errors.New("busy"))
	case "veto":
		return sdk.Veto("not today")
	case "trace":
		return errors.New(run.TraceParent)
	case "schedule":
		jobs, err := run.Scheduler.Jobs(ctx)
		fmt.Fprintln(run.Stdout, len(jobs), jobs[0].Key, jobs[0].Triggers[0].Name, err)
		for _, trigger := range []sdk.Trigger{
			{Name: "good", Every: "1h"}, {Name: "bad", Cron: "61 * * * *"}, {Name: "daily", Every: "1h"},
			{Name: "leak", Every: "1h", Inputs: map[string]string{"who": p.Text}},
		} {
			fmt.Fprintln(run.Stdout, run.Scheduler.AddTrigger(ctx, "a", trigger))
		}
		fmt.Fprintln(run.Stdout, run.Scheduler.RemoveTrigger(ctx, "nobody", "daily"))
		return run.Scheduler.RemoveTrigger(ctx, "a", "daily")
	}
	return nil
}

func TestAJobControlsItsRetry(t *testing.T) {
	r := newFixture(t)
	for data, want := range map[string]string{
		"{do: give up}": "failed true 0s", "{do: wait, text: 90s}": "failed false 1m30s",
		"{do: wait, text: 9999h}": "failed false 24h0m0s", "{do: veto}": "failed false 0s",
	} {
		got := r.run(t, r.load(t, "jobs: [{name: a, plugin: probe, data: "+data+"}]"))
		if fmt.Sprint(got.Status, " ", got.Permanent, " ", got.RetryAfter) != want {
			t.Errorf("%s: %+v", data, got)
		}
	}
}

func TestTheSchedulerHandle(t *testing.T) {
	t.Setenv("WORKER_TEST_TOKEN", "hunter2<&>")
	var yaml strings.Builder
	yaml.WriteString(`listeners: [{name: l, veto: true, plugin: probe, data: {do: schedule}}]
jobs:
- {name: a, plugin: probe, data: {do: schedule, text: "${env:WORKER_TEST_TOKEN}"}, inputs: [who], triggers: [{name: daily, every: 1000h}]}
`)
	for i := range 2 * jobsPageSize {
		fmt.Fprintf(&yaml, "- {name: b%d, plugin: probe}\n", i)
	}
	r := newFixture(t)
	start, ended := r.load(t, yaml.String()), make(chan struct{})
	go func() {
		defer close(ended)
		if err := r.engine.Run(t.Context(), memory.New(), r.Worker, r.cfg); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-ended })

	got := r.run(t, start)
	if !slices.EqualFunc(texts(got.Output), []string{"1001 a daily <nil>", "<nil>", "61", "is in the file", "never stored", `no job named "nobody"`}, strings.Contains) {
		t.Errorf("the job was told %q", texts(got.Output))
	}
	if c := got.Commands; len(c) != 2 || c[0].NewTrigger.Name != "good" || c[1].Verb != model.DoRemoveTrigger || c[1].Trigger != "daily" {
		t.Errorf("%+v", got)
	}
	start.Vetoes = r.cfg.Jobs[len(r.cfg.Jobs)-1:]
	if got := r.run(t, start); !strings.HasSuffix(got.Error, "cannot queue runs or change triggers") || got.Commands != nil {
		t.Errorf("a veto listener: %+v", got)
	}
	for _, full := range []*call{{commands: make([]model.Command, maxCommands)}, {commandBytes: maxCommandBytes}} {
		if err := full.addCommand(t.Context(), model.Command{}, 1); err == nil || !strings.Contains(err.Error(), "limit of 10000") {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestAnAttemptIsTraced(t *testing.T) {
	r, ended := newFixture(t), make(chan *model.Result, 1)
	r.opts.Trace = func(start *model.Start) (string, func(*model.Result)) {
		return "parent of " + start.Job.Key, func(result *model.Result) { ended <- result }
	}
	r.run(t, r.load(t, "jobs: [{name: a, plugin: probe, data: {do: trace}}]"))
	if got := await(t, ended); got.Status != model.Failed || got.Error != "parent of a" {
		t.Errorf("%+v", got)
	}
}
