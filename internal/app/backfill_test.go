package app_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// daily fails for the third of a month.
const daily = `
scheduler: {timezone: UTC}
jobs: [{name: report, cron: "0 3 * * *", command: 'case $SIDEREAL_SCHEDULED_AT in *-03T*) exit 1; esac'}]
`

func january(from, until int) client.BackfillRequest {
	at := func(day int) time.Time { return time.Date(2020, 1, day, 3, 0, 0, 0, time.UTC) }
	return client.BackfillRequest{Job: "report", From: at(from), Until: at(until)}
}

func (s *site) finish(b client.Backfill) (p client.Progress) {
	eventually(s.t, "the backfill is done", func() bool {
		p = sure(s.Progress(s.t.Context(), client.ProgressQuery{Job: b.Job, First: b.First, Last: b.Last}))
		return p.Done
	})
	return p
}

func TestBackfill(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, daily)
	s.opts.Standby = true
	s.start()
	dry := january(1, 6)
	dry.DryRun = true
	if b := sure(s.Backfill(ctx, dry)); len(b.Times) != 5 || b.First != "" || sure(s.Status(ctx)).Counts.Queued != 0 {
		t.Fatalf("a dry run gave %+v", b)
	}
	first := sure(s.Backfill(ctx, january(1, 6)))
	if b := sure(s.Backfill(ctx, january(1, 6))); len(b.Times) != 0 || b.Unfinished != 5 {
		t.Errorf("while the first is queued, a second gave %+v", b)
	}
	sure(s.Standby(ctx, client.StandbyRequest{Off: true}))
	if p := s.finish(first); p.Succeeded != 4 || p.Failed != 1 {
		t.Errorf("got %+v", p)
	}
	second := sure(s.Backfill(ctx, january(1, 6)))
	if p := s.finish(second); second.Succeeded != 4 || second.Times[0].ScheduledAt.Day() != 3 || p != (client.Progress{Failed: 1, Done: true}) {
		t.Errorf("got %+v and %+v", second, p)
	}
	dry.Again = true
	if len(sure(s.Backfill(ctx, dry)).Times) != 5 {
		t.Error("again leaves times out")
	}
	dry.From = dry.From.AddDate(-40, 0, 0)
	refused(t, errorOf(s.Backfill(ctx, dry)), http.StatusUnprocessableEntity, "split the range")
}

func TestBackfillRefusesPrunedTimes(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, daily+"history: {max_runs: 2}").start()
	r := january(10, 15)
	s.finish(sure(s.Backfill(ctx, r)))
	eventually(t, "history is pruned", func() bool { return len(sure(s.Runs(ctx, client.RunsQuery{})).Runs) == 2 })
	refused(t, errorOf(s.Backfill(ctx, r)), http.StatusConflict, "--again")
	r.Again = true
	if len(sure(s.Backfill(ctx, r)).Times) != 5 {
		t.Error("again leaves times out")
	}
}
