package service_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// history is what the CLI reads from, with or without a running scheduler.
type history interface {
	Runs(context.Context, client.RunsQuery) (client.RunPage, error)
	Run(context.Context, string) (client.Run, error)
	Output(context.Context, string, int64) (client.Output, error)
}

// withOutput gives every run the same output.
type withOutput struct {
	store.Store
	output []byte
}

func (w withOutput) Output(context.Context, event.RunID) ([]byte, error) { return w.output, nil }

func TestOfflineHistoryAgreesWithTheAPI(t *testing.T) {
	const jobs = `jobs:
  - {name: daily, command: x, triggers: [{name: night, cron: 0 3 * * *}, {name: yearly, cron: 0 0 1 1 *}]}
  - {name: invoices, group: billing, command: x}
  - {name: cleanup, command: x, triggers: [{name: next, after: billing/invoices}]}`
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	must(t, os.WriteFile(path, []byte(jobs), 0o600))
	l := startLeader(t, jobs)
	l.fails = func(start *model.Start) bool { return start.StartedAt.Day() == 2 }
	l.runUntil(march(5))
	l.node.Store = withOutput{l.node.Store, new(output.Kept).Encode(output.Line{Text: "one"}, output.Line{Text: "two"}, output.Line{Text: "three"})}
	online := l.serve()
	offline := service.OfflineHistory(l.node.Store, path)

	ctx := t.Context()
	all, err := online.Runs(ctx, client.RunsQuery{})
	must(t, err)
	newest, oldest := all.Runs[0].Run, all.Runs[3].Run

	// A read returns its reply, and how many records or lines that has.
	type read func(history) (reply any, count int, err error)
	runs := func(q client.RunsQuery) read {
		q.Limit = 4
		return func(h history) (any, int, error) {
			page, err := h.Runs(ctx, q)
			return page, len(page.Runs), err
		}
	}
	run := func(id string) read {
		return func(h history) (any, int, error) {
			record, err := h.Run(ctx, id)
			return record, int(record.Count), err
		}
	}
	readOutput := func(id string, from int64) read {
		return func(h history) (any, int, error) {
			out, err := h.Output(ctx, id, from)
			return out, len(out.Lines), err
		}
	}
	for name, c := range map[string]struct {
		read  read
		count int
		error string
	}{
		"a last page that is full":         {read: runs(client.RunsQuery{Job: "daily"}), count: 4},
		"a later page":                     {read: runs(client.RunsQuery{Before: newest}), count: 3},
		"past the last page":               {read: runs(client.RunsQuery{Job: "daily", Before: oldest})},
		"a status":                         {read: runs(client.RunsQuery{Status: client.Failed}), count: 1},
		"a time range":                     {read: runs(client.RunsQuery{From: march(2), Until: march(4)}), count: 2},
		"a job with no records":            {read: runs(client.RunsQuery{Job: "billing/invoices"})},
		"a trigger with no records":        {read: runs(client.RunsQuery{Job: "daily", Trigger: "yearly"})},
		"an after trigger with no records": {read: runs(client.RunsQuery{Job: "cleanup", Trigger: "next"})},
		"a reversed range":                 {read: runs(client.RunsQuery{From: march(4), Until: march(2)}), error: "until must come after from"},
		"a malformed cursor":               {read: runs(client.RunsQuery{Before: "x"}), error: "not a run id"},
		"a misspelled job":                 {read: runs(client.RunsQuery{Job: "dialy"}), error: `did you mean "daily"?`},
		"a job without its group":          {read: runs(client.RunsQuery{Job: "invoices"}), error: `did you mean "billing/invoices"?`},
		"a misspelled trigger":             {read: runs(client.RunsQuery{Job: "daily", Trigger: "nite"}), error: `its triggers are "night", "yearly"`},
		"a run":                            {read: run(newest), count: 1},
		"an unknown run":                   {read: run("1000000000099"), error: `history has no run "1000000000099"`},
		"output":                           {read: readOutput(newest, 0), count: 3},
		"the rest of the output":           {read: readOutput(newest, 2), count: 1},
		"the output of an unknown run":     {read: readOutput("1000000000099", 0), error: "history has no run"},
	} {
		t.Run(name, func(t *testing.T) {
			want, _, onlineErr := c.read(online)
			got, count, offlineErr := c.read(offline)
			if statusOf(offlineErr) != statusOf(onlineErr) {
				t.Fatalf("offline gives %v, and the API gives %v", offlineErr, onlineErr)
			}
			if c.error != "" {
				if onlineErr == nil || !strings.Contains(onlineErr.Error(), c.error) || !strings.Contains(offlineErr.Error(), c.error) {
					t.Errorf("offline gives %v, and the API gives %v; want %s from both", offlineErr, onlineErr, c.error)
				}
				return
			}
			must(t, offlineErr)
			if count != c.count || !reflect.DeepEqual(throughJSON(t, got), throughJSON(t, want)) {
				t.Errorf("want %d items from both\noffline: %+v\n    API: %+v", c.count, got, want)
			}
		})
	}
}
