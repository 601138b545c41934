package service_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

var failedDailyRuns = client.RerunRequest{Job: "daily", Failed: true, Since: march(1)}

// failForThreeDays returns a leader whose job "daily" has failed three times, and will succeed from now on.
func failForThreeDays(t *testing.T) *leader {
	l := startLeader(t, dailyJob("dates: [2027-12-24]"))
	l.fails = func(*model.Start) bool { return true }
	l.runUntil(march(4))
	l.fails = nil
	return l
}

func TestConcurrentRerunsQueueTheWorkOnce(t *testing.T) {
	rerun := func(l *leader) {
		_, err := l.service().Rerun(l.t.Context(), client.RerunRequest{Job: "daily", Failed: true, Since: march(2)})
		must(l.t, err)
	}
	for name, first := range map[string]func(*leader){
		"the first is still queued": rerun,
		"the first has finished":    func(l *leader) { rerun(l); l.runUntil(l.node.Now.Add(time.Minute)) },
		"the leader has changed":    func(l *leader) { rerun(l); l.runUntil(l.node.Now.Add(time.Minute)); l.restart() },
		"the first is a backfill": func(l *leader) {
			_, err := l.service().Backfill(l.t.Context(), client.BackfillRequest{Job: "daily", From: march(2), Until: march(4)})
			must(l.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := failForThreeDays(t)
			other := &delayed{leader: l, beforeCommit: func() { first(l) }}
			second, err := service.New(service.Options{Scheduler: other, Store: l.node.Store}).Rerun(t.Context(), failedDailyRuns)
			must(t, err)
			if len(second.Runs) != 1 || len(second.LeftOut) != 2 {
				t.Errorf("the second rerun is %+v, want 1 queued and 2 left out", second)
			}
			l.runUntil(l.node.Now.Add(time.Minute))
			succeeded, err := l.node.Store.Runs(t.Context(), store.RunFilter{Status: model.Succeeded})
			must(t, err)
			if len(succeeded) != 3 {
				t.Errorf("%d runs succeeded, want 3", len(succeeded))
			}
			plan, err := dryRun(l, march(1), march(4))
			must(t, err)
			if plan.Succeeded != 3 {
				t.Errorf("a backfill would be %+v, want all 3 times left out", plan)
			}
		})
	}
}

func TestWorkIsNotRepeatedIfItsSuccessMayBePruned(t *testing.T) {
	l := failForThreeDays(t)
	_, err := l.service().Rerun(t.Context(), failedDailyRuns)
	must(t, err)
	l.runUntil(march(9))
	must(t, l.node.Store.Prune(t.Context(), store.Retention{MaxRuns: 8}))
	reply, err := l.service().Rerun(t.Context(), failedDailyRuns)
	must(t, err)
	if len(reply.Runs) != 0 || len(reply.LeftOut) != 3 || !strings.Contains(reply.LeftOut[0].Error, "pruned") {
		t.Errorf("the rerun is %+v, want all 3 refused", reply)
	}
}

func TestTheDeliveriesOfOneAlertAreTheSameWork(t *testing.T) {
	l := startLeader(t, `jobs: [{name: a, command: x, at: 2027-03-01T01:00}, {name: b, command: x, at: 2027-03-01T01:00}]
listeners: [{name: page, command: x, retry: 1}]`)
	l.fails = func(*model.Start) bool { return true }
	l.runUntil(march(1).Add(2 * time.Hour))
	request := client.RerunRequest{Job: "page", Failed: true, Since: march(1), DryRun: true}
	reply, err := l.service().Rerun(t.Context(), request)
	must(t, err)
	if len(reply.Runs) != 2 {
		t.Errorf("after several failed deliveries, the rerun is %+v, want one run for each alert", reply)
	}

	l.fails = nil
	l.runUntil(march(2))
	reply, err = l.service().Rerun(t.Context(), request)
	must(t, err)
	if len(reply.Runs) != 0 || len(reply.LeftOut) != 2 {
		t.Errorf("after both alerts were delivered, the rerun is %+v, want both left out", reply)
	}
}

// firstReleaseLeader answers a check of a command as a leader of the first release does.
type firstReleaseLeader struct{ *leader }

func (l firstReleaseLeader) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	if query.Check != nil {
		return model.Answer{Refusal: &model.Refusal{Kind: model.Invalid, Message: `a run can add and remove triggers, and not "rerun"`}}, nil
	}
	return l.leader.Ask(ctx, query)
}

func TestARerunIsRefusedUntilTheLeaderIsUpgraded(t *testing.T) {
	l := failForThreeDays(t)
	_, err := service.New(service.Options{Scheduler: firstReleaseLeader{l}, Store: l.node.Store}).Rerun(t.Context(), failedDailyRuns)
	if statusOf(err) != http.StatusConflict || !strings.Contains(err.Error(), "the leader is an earlier release") {
		t.Errorf("got %v", err)
	}
}

func TestARerunFailsIfItsFileChangesWhileItIsQueued(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	const stamp = "0 1000000000 0 0"
	l := startLeader(t, "jobs: [{name: import, command: x, triggers: [{name: inbox, watch: '*.csv'}]}]")
	l.fails = func(*model.Start) bool { return true }
	_, err := l.Do(t.Context(), model.Command{Verb: model.DoReportFiles, Job: "import", Trigger: "inbox", Files: []model.SeenFile{{Path: model.Path(path), Stamp: stamp}}})
	must(t, err)
	l.runUntil(march(2))

	l.node.Work = func(start *model.Start) (time.Duration, model.Result) {
		if start.VetoedStamp == nil || *start.VetoedStamp != stamp {
			t.Errorf("the node is not told to check the file: %+v", start)
		}
		return 0, model.Result{Status: model.Skipped, Permanent: true}
	}
	request := client.RerunRequest{Job: "import", Failed: true, Since: march(1)}
	reply, err := l.service().Rerun(t.Context(), request)
	must(t, err)
	run, err := l.service().Run(t.Context(), reply.Runs[0].Run)
	must(t, err)
	if run.Status != client.Failed || !strings.Contains(run.Error, "changed or deleted") {
		t.Errorf("the rerun is %+v", run)
	}

	must(t, os.WriteFile(path, []byte("new"), 0o600))
	_, err = l.service().Rerun(t.Context(), client.RerunRequest{Run: run.Run})
	if statusOf(err) != http.StatusConflict || !strings.Contains(err.Error(), "has changed since") {
		t.Errorf("the rerun of a changed file gives %v", err)
	}
}

func TestInvalidRerunsAreRefused(t *testing.T) {
	l := startLeader(t, "jobs: [{name: tick, command: x, every: 1s, paused: true}]")
	l.node.Crash()
	l.runUntil(march(9))
	l.restart()
	for want, request := range map[string]client.RerunRequest{
		"either run or job":     {},
		"leave them out":        {Run: "1000000000000", Failed: true},
		"requires since":        {Job: "tick", Failed: true},
		"until must come after": {Job: "tick", Failed: true, Since: march(2), Until: march(1)},
		"limited to 10000 runs": {Job: "tick", Missed: true, Skipped: true, Since: march(1)},
	} {
		if _, err := l.service().Rerun(t.Context(), request); statusOf(err) != http.StatusUnprocessableEntity || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", request, err, want)
		}
	}
}
