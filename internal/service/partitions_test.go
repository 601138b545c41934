package service_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const tenantJobs = `jobs:
  - {name: bill, command: x, cron: "0 3 * * *", for_each: {tenant: [acme, globex, initech]}}
  - {name: remind, command: x, inputs: [customer], partition_by: customer}
`

// startTenants runs three days, in which only globex's run on 2 March fails.
func startTenants(t *testing.T) *leader {
	l := startLeader(t, tenantJobs)
	l.fails = func(s *model.Start) bool { return s.Partition == "globex" && s.ScheduledAt.Day() == 2 }
	l.runUntil(march(4))
	l.fails = nil
	return l
}

func expectText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func TestABackfillIsPlannedForEachPartition(t *testing.T) {
	l := startTenants(t)
	l.reload(strings.Replace(tenantJobs, "initech", "initech, new", 1))
	backfill := func(partition string, dryRun bool) (times []string) {
		plan, err := l.service().Backfill(t.Context(), client.BackfillRequest{Job: "bill", Partition: partition, From: march(2), Until: march(4), DryRun: dryRun})
		must(t, err)
		for _, item := range plan.Times {
			times = append(times, fmt.Sprint(item.Partition, " ", item.ScheduledAt.Day()))
		}
		return times
	}
	if got := backfill("globex", true); !slices.Equal(got, []string{"globex 2"}) {
		t.Errorf("the plan for one partition is %q", got)
	}
	if got := backfill("", false); !slices.Equal(got, []string{"globex 2", "new 2", "new 3"}) {
		t.Errorf("the plan for all partitions is %q", got)
	}
	l.runUntil(march(4).Add(time.Minute))
	if got := backfill("", false); got != nil {
		t.Errorf("a second backfill queued %q", got)
	}
	_, err := l.service().Backfill(t.Context(), client.BackfillRequest{Job: "bill", Partition: "nobody", From: march(2), Until: march(4)})
	if statusOf(err) != http.StatusNotFound {
		t.Errorf("an unknown partition gave %v", err)
	}
}

func TestARerunIsPlannedForEachPartition(t *testing.T) {
	l := startTenants(t)
	// Each partition gets one record for two skipped times.
	_, err := l.service().Pause(t.Context(), client.Selection{Job: "bill"})
	must(t, err)
	l.runUntil(march(6))
	_, err = l.service().Resume(t.Context(), client.Selection{Job: "bill"})
	must(t, err)
	rerun := func(partition string) (times []string) {
		reply, err := l.service().Rerun(t.Context(), client.RerunRequest{Job: "bill", Partition: partition, Failed: true, Skipped: true, Since: march(1)})
		must(t, err)
		for _, item := range reply.Runs {
			times = append(times, fmt.Sprint(item.Partition, " ", item.ScheduledAt.Day()))
		}
		l.runUntil(l.node.Now.Add(time.Minute))
		return slices.Sorted(slices.Values(times))
	}
	if got := rerun("acme"); !slices.Equal(got, []string{"acme 4", "acme 5"}) {
		t.Errorf("the rerun of one partition queued %q", got)
	}
	if got := rerun(""); !slices.Equal(got, []string{"globex 2", "globex 4", "globex 5", "initech 4", "initech 5"}) {
		t.Errorf("the rerun of all partitions queued %q", got)
	}
	if got := rerun(""); got != nil {
		t.Errorf("a repeated rerun queued %q", got)
	}
}

func TestWhyDoesNotShowOnePartitionsSuccessAsTheJobs(t *testing.T) {
	l := startTenants(t)
	why := func(partition string, at time.Time) string {
		answer, err := l.service().Why(t.Context(), client.WhyQuery{Job: "bill", Partition: partition, At: at}, nil)
		must(t, err)
		return answer.Summary
	}
	const three = 3 * time.Hour
	expectText(t, why("", march(2).Add(three)), "bill[globex] ran for", "and failed", `1 failed ("globex"), 2 succeeded`)
	expectText(t, why("acme", march(2).Add(three)), "bill[acme] ran for", "and succeeded")
	expectText(t, why("", time.Time{}), "bill is next due", "Its partition", "3 succeeded")

	_, err := l.service().Pause(t.Context(), client.Selection{Job: "bill", Partition: "acme"})
	must(t, err)
	l.runUntil(march(5))
	expectText(t, why("", time.Time{}), "skipped its run", `1 skipped ("acme"), 2 succeeded`, "1 paused partition")

	l.fails = func(s *model.Start) bool { return s.Partition == "initech" }
	l.runUntil(march(6))
	expectText(t, why("", time.Time{}), `bill has 3 partitions: 1 failing ("initech"). bill[initech] ran for`)
}

// startCustomers runs the customers c00 to c24 of remind. Every fifth one fails.
func startCustomers(t *testing.T) *leader {
	l := startLeader(t, tenantJobs)
	l.fails = func(s *model.Start) bool {
		return strings.HasSuffix(s.Partition, "0") || strings.HasSuffix(s.Partition, "5")
	}
	var batch client.Batch
	for i := range 25 {
		batch.Requests = append(batch.Requests, client.TriggerRequest{Job: "remind", Partition: fmt.Sprintf("c%02d", i)})
	}
	_, err := l.service().TriggerMany(t.Context(), batch)
	must(t, err)
	l.runUntil(march(1).Add(time.Hour))
	return l
}

func TestPartitionsAreListedWithTheUnhealthyOnesFirst(t *testing.T) {
	api := startCustomers(t).serve()
	list := func(q client.PartitionsQuery) string {
		var names []string
		for q.Job = "remind"; ; {
			page, err := api.Partitions(t.Context(), q)
			must(t, err)
			if len(page.Partitions) > q.Limit {
				t.Errorf("a page has %d partitions, and the limit is %d", len(page.Partitions), q.Limit)
			}
			for _, p := range page.Partitions {
				names = append(names, p.Partition)
			}
			q.After = page.Next
			if page.Next == "" {
				return strings.Join(names, " ")
			}
		}
	}
	const all = "c00 c05 c10 c15 c20 c01 c02 c03 c04 c06 c07 c08 c09 c11 c12 c13 c14 c16 c17 c18 c19 c21 c22 c23 c24"
	for _, limit := range []int{1, 2, 5, 6, 25, 100} {
		if got := list(client.PartitionsQuery{Limit: limit}); got != all {
			t.Errorf("with the limit %d, got %s", limit, got)
		}
	}
	if got := list(client.PartitionsQuery{Prefix: "c1", Only: "unhealthy", Limit: 1}); got != "c10 c15" {
		t.Errorf("the filtered listing is %s", got)
	}
	job, err := api.Job(t.Context(), "remind")
	must(t, err)
	if p := job.Partitions; p == nil || p.PartitionBy != "customer" || p.Count != 25 || p.Failing != 5 || len(p.Unhealthy) != 5 || !job.Failing {
		t.Errorf("the job's summary is %+v", p)
	}
	if _, err := api.Partitions(t.Context(), client.PartitionsQuery{Job: "remind", After: "c10"}); statusOf(err) != http.StatusUnprocessableEntity {
		t.Errorf("an invalid cursor gave %v", err)
	}
}

func TestPartitionsCanBeReadWithNoScheduler(t *testing.T) {
	l := startCustomers(t)
	offline, err := service.NewOffline(t.Context(), l.node.Store, l.cfg, l.node.Now)
	must(t, err)
	page, err := offline.Partitions(t.Context(), client.PartitionsQuery{Job: "remind", Limit: 100})
	if err != nil || len(page.Partitions) != 25 {
		t.Errorf("listed %d partitions: %v", len(page.Partitions), err)
	}
	for partition, want := range map[string]string{"": "5 failing", "c01": "and succeeded", "c05": "and failed"} {
		answer, err := offline.Why(t.Context(), client.WhyQuery{Job: "remind", Partition: partition})
		must(t, err)
		expectText(t, answer.Summary, want)
	}
}

func TestAScopeCoversAJobsPartitions(t *testing.T) {
	s := startCustomers(t).service()
	ctx := service.WithCaller(t.Context(), &service.Caller{Scope: model.Scope{"bill"}, IsListener: func(string) bool { return false }})
	for job, want := range map[string]int{"bill": http.StatusOK, "remind": http.StatusForbidden} {
		partition := map[string]string{"bill": "acme", "remind": "c01"}[job]
		_, listErr := s.Partitions(ctx, client.PartitionsQuery{Job: job, Limit: 10})
		_, stateErr := s.State(ctx, client.PartitionQuery{Job: job, Partition: partition})
		_, runsErr := s.Runs(ctx, client.RunsQuery{Job: job, Partition: partition, Limit: 10})
		_, pauseErr := s.Pause(ctx, client.Selection{Job: job, Partition: partition})
		for i, err := range []error{listErr, stateErr, runsErr, pauseErr} {
			if statusOf(err) != want {
				t.Errorf("request %d for %s gave %v, want the status %d", i, job, err, want)
			}
		}
	}
}

func TestCancellingInPartitions(t *testing.T) {
	l := startLeader(t, strings.Replace(tenantJobs, "partition_by", "retry: {attempts: 2, delay: 1d, max_delay: 1d}, partition_by", 1))
	l.fails = func(*model.Start) bool { return true }
	s := l.service()
	for _, r := range []client.TriggerRequest{
		{Job: "bill", At: march(9), Key: "k"}, {Job: "bill", At: march(9)}, {Job: "remind", Partition: "1"}, {Job: "remind", Partition: "2"},
	} {
		_, err := s.Trigger(t.Context(), r)
		must(t, err)
	}
	l.runUntil(march(1).Add(time.Hour))
	l.restart()
	for _, c := range []struct {
		request client.CancelRequest
		want    int
	}{
		{client.CancelRequest{Job: "bill", Partition: "acme", Key: "k"}, 1},
		{client.CancelRequest{Job: "bill", Key: "k"}, 2},
		{client.CancelRequest{Job: "bill", Key: "k"}, 0},
		{client.CancelRequest{Job: "bill", Partition: "globex", Queued: true}, 1},
		{client.CancelRequest{Job: "bill", Queued: true}, 2},
		{client.CancelRequest{Job: "remind"}, 2},
	} {
		if result, err := s.Cancel(t.Context(), c.request); err != nil || result.Count != c.want {
			t.Errorf("%+v cancelled %d runs, want %d: %v", c.request, result.Count, c.want, err)
		}
	}
}

func TestCancellingOrphansKeepsTheRequestsOfOtherPartitions(t *testing.T) {
	l := startLeader(t, tenantJobs)
	_, err := l.service().Trigger(t.Context(), client.TriggerRequest{Job: "bill", At: march(9)})
	must(t, err)
	l.reload(strings.Replace(tenantJobs, "acme, ", "", 1))
	_, err = l.service().Cancel(t.Context(), client.CancelRequest{Job: "bill", Orphaned: true})
	must(t, err)
	page, err := l.service().Runs(t.Context(), client.RunsQuery{Job: "bill", Status: client.Cancelled, Limit: 10})
	if err != nil || len(page.Runs) != 1 || page.Runs[0].Partition != "acme" {
		t.Errorf("cancelled %+v: %v", page.Runs, err)
	}
}

func TestTheStatusListsAPartitionsStuckRun(t *testing.T) {
	l := startLeader(t, tenantJobs)
	l.node.Work = func(s *model.Start) (time.Duration, model.Result) {
		if s.Partition == "globex" {
			return 30 * 24 * time.Hour, model.Result{Status: model.Succeeded}
		}
		return l.work(s)
	}
	l.runUntil(march(5))
	status, err := l.service().Status(t.Context(), func() engine.Health { return engine.Health{} })
	if err != nil || len(status.Stuck) != 1 || status.Stuck[0].Partition != "globex" {
		t.Errorf("the stuck runs are %+v: %v", status.Stuck, err)
	}
}

func TestWhyFollowsTheParentsPartitionWithTheSameName(t *testing.T) {
	l := startLeader(t, tenantJobs+"  - {name: report, command: x, after: bill, for_each: {tenant: [acme, globex, initech]}}\n")
	l.fails = func(s *model.Start) bool { return s.Partition != "initech" }
	l.runUntil(march(2))
	for partition, want := range map[string]string{"globex": "bill[globex] ran for", "initech": "and succeeded"} {
		answer, err := l.service().Why(t.Context(), client.WhyQuery{Job: "report", Partition: partition}, nil)
		must(t, err)
		if !strings.Contains(answer.Summary, want) || strings.Contains(answer.Summary, "acme") {
			t.Errorf("about %s: %s", partition, answer.Summary)
		}
	}
}

func TestAScopedStatusListsOnlyItsOwnRequestsThatWaitForANode(t *testing.T) {
	l := startLeader(t, "jobs:\n- {name: mine, command: x, run_on: {role: db}}\n- {name: other, command: x, run_on: {role: db}}\n")
	_, err := l.Do(t.Context(), model.Command{Verb: model.DoTrigger, Job: "mine"}, model.Command{Verb: model.DoTrigger, Job: "other"})
	must(t, err)
	ctx := service.WithCaller(t.Context(), &service.Caller{Scope: model.Scope{"mine"}, IsListener: func(string) bool { return false }})
	status, err := l.service().Status(ctx, func() engine.Health { return engine.Health{} })
	must(t, err)
	if len(status.Next) != 1 || status.Next[0].Job != "mine" || status.Next[0].Held != "no-node" {
		t.Errorf("the status lists %+v", status.Next)
	}
}
