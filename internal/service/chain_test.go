package service_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const chainJobs = `jobs:
  - {name: extract, command: x, cron: "0 1 * * *"}
  - {name: bill, command: x, cron: "0 3 * * *", for_each: {tenant: [a, b]}}
  - {name: send, command: x, after: bill, for_each: {tenant: [a, b]}}
  - {name: load, command: x, after: {all: [extract, bill], within: 6h}}
  - {name: alone, command: x, cron: "0 1 * * *"}
`

// describeChain returns each job's outcome, with the day and the hour of its record.
func describeChain(ctx context.Context, l *leader, q client.ChainQuery) string {
	s := service.New(service.Options{Scheduler: l, Store: l.node.Store, Config: func() *config.Config { return l.cfg }})
	chain, err := s.Chain(ctx, q)
	must(l.t, err)
	var parts []string
	for _, job := range chain.Jobs {
		text := job.Job
		for _, after := range job.After {
			text += fmt.Sprint(" after ", after.Jobs)
		}
		if job.Record != nil {
			text += fmt.Sprintf(" %s %s", job.Record.Status, job.Record.ScheduledAt.UTC().Format("2@15"))
		}
		if job.Statuses != nil {
			text += fmt.Sprint(" ", job.Statuses)
		}
		parts = append(parts, text)
	}
	if chain.More {
		parts = append(parts, "more")
	}
	return strings.Join(parts, "; ")
}

func TestChain(t *testing.T) {
	l := startLeader(t, chainJobs)
	expect := func(ctx context.Context, q client.ChainQuery, want string) {
		t.Helper()
		if got := describeChain(ctx, l, q); got != want {
			t.Errorf("%+v gives\n%s\nwant\n%s", q, got, want)
		}
	}
	expect(t.Context(), client.ChainQuery{Job: "alone"}, "")
	expect(t.Context(), client.ChainQuery{Job: "load"}, "bill; extract; load after [bill extract]; send after [bill]")

	l.runUntil(march(2))
	l.fails = func(start *model.Start) bool { return start.Job.Key == "bill" && start.Partition == "b" }
	l.runUntil(march(2).Add(4 * time.Hour))
	const firstDay = "bill succeeded 1@03 map[succeeded:2]; extract succeeded 1@01; " +
		"load after [bill extract] succeeded 1@03; send after [bill] succeeded 1@03 map[succeeded:2]"
	expect(t.Context(), client.ChainQuery{Job: "extract", At: march(1).Add(time.Hour)}, firstDay)
	expect(t.Context(), client.ChainQuery{Job: "send", At: march(1).Add(3 * time.Hour)}, firstDay)

	l.runUntil(march(2).Add(12 * time.Hour))
	expect(t.Context(), client.ChainQuery{Job: "send", Partition: "a"},
		"bill succeeded 2@03; extract succeeded 2@01; load after [bill extract] skipped 2@03; send after [bill] succeeded 2@03")
	scoped := service.WithCaller(t.Context(), &service.Caller{Scope: model.Scope{"bill", "load"}, IsListener: func(string) bool { return false }})
	expect(scoped, client.ChainQuery{Job: "load"}, "bill failed 2@03 map[failed:1 succeeded:1]; load after [bill] skipped 2@03")
}

func TestALongChainIsCut(t *testing.T) {
	var text strings.Builder
	text.WriteString("jobs:\n  - {name: j0, command: x}\n")
	for i := range 40 {
		fmt.Fprintf(&text, "  - {name: j%d, command: x, after: j%d}\n", i+1, i)
	}
	got := describeChain(t.Context(), startLeader(t, text.String()), client.ChainQuery{Job: "j40"})
	if !strings.HasPrefix(got, "j11; j12 after [j11]") || !strings.HasSuffix(got, "j40 after [j39]; more") {
		t.Errorf("the chain is %s", got)
	}
}
