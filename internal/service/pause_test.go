package service_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// pageRecorder notes the most names that one command applied to.
type pageRecorder struct {
	*leader
	largestPage int
}

func (r *pageRecorder) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	replies, err := r.leader.Do(ctx, commands...)
	for _, reply := range replies {
		r.largestPage = max(r.largestPage, len(reply.Names))
	}
	return replies, err
}

func TestALargePauseIsSplitIntoPagesThatCoverEveryMatchOnce(t *testing.T) {
	const many = 2500
	var jobs strings.Builder
	jobs.WriteString("jobs:\n")
	for i := range many {
		fmt.Fprintf(&jobs, "  - {name: job%d, command: x, triggers: [{name: t, cron: 0 3 * * *}]}\n", i)
	}
	recorder := &pageRecorder{leader: startLeader(t, jobs.String())}
	var adds []model.Command
	for i := range many {
		spec := &config.TriggerSpec{Name: fmt.Sprint("t", i), Cron: "0 4 * * *"}
		adds = append(adds, model.Command{Verb: model.DoAddTrigger, Job: "job1500", Trigger: spec.Name, NewTrigger: spec})
	}
	_, err := recorder.Do(t.Context(), adds...)
	must(t, err)
	s := service.New(service.Options{Scheduler: recorder, Store: recorder.node.Store})

	for selection, want := range map[client.Selection]int{
		{Job: "job*"}:                  many,
		{Job: "job1500", Trigger: "*"}: many + 1,
		{Job: "*", Trigger: "t*"}:      2 * many,
	} {
		for _, change := range []func(context.Context, client.Selection) (client.Result, error){s.Pause, s.Resume} {
			result, err := change(t.Context(), selection)
			must(t, err)
			distinct := slices.Compact(slices.Sorted(slices.Values(result.Names)))
			matched := max(result.Matched, len(result.Names))
			if matched != want || len(distinct) != len(result.Names) || !result.Changed {
				t.Errorf("%+v matched %d, want %d; it lists %d names, %d of them distinct", selection, matched, want, len(result.Names), len(distinct))
			}
		}
	}
	if recorder.largestPage > 2000 {
		t.Errorf("one command changed %d names", recorder.largestPage)
	}
}
