package service_test

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const customerJobs = `jobs:
  - {name: plain, command: x, triggers: [{cron: 0 1 * * *}, {name: nightly, cron: 0 2 * * *}]}
  - {name: report, command: x, inputs: [customer], partition_by: customer, triggers: [{name: c0150-in-file, cron: 0 0 1 1 *}]}
`

func customerName(n int) string { return fmt.Sprintf("c%04d", n) }

func customerTrigger(n int) client.NewTrigger {
	spec := client.TriggerSpec{Name: customerName(n), Cron: fmt.Sprintf("%d %d * * *", n%60, 1+n/60%23), Inputs: client.Inputs{"customer": fmt.Sprint(n)}}
	return client.NewTrigger{Job: "report", TriggerSpec: spec}
}

// withCustomers gives the job report a daily trigger for each customer. Customer n is due n minutes after 01:00.
// The last 100 customers are added first, so the others are paged.
func withCustomers(t *testing.T, count int) (*service.Service, *leader) {
	l := startLeader(t, customerJobs)
	s := service.New(service.Options{Scheduler: l, Store: l.node.Store, Config: func() *config.Config { return l.cfg }})
	var batch client.TriggerBatch
	for n := range count {
		batch.Put = append(batch.Put, customerTrigger(count-1-n))
	}
	result, err := s.EditTriggers(t.Context(), batch)
	if err != nil || result.Put != count {
		t.Fatalf("the batch gave %+v, %v", result, err)
	}
	return s, l
}

func listAll(t *testing.T, s *service.Service, q client.TriggersQuery) (triggers []client.Trigger, pages int) {
	t.Helper()
	for {
		page, err := s.Triggers(t.Context(), q)
		must(t, err)
		if len(page.Triggers) > q.Limit {
			t.Fatalf("a page has %d triggers", len(page.Triggers))
		}
		pages++
		triggers = append(triggers, page.Triggers...)
		if page.Next == "" {
			return triggers, pages
		}
		q.After = page.Next
	}
}

func namesOf(t *testing.T, s *service.Service, q client.TriggersQuery) (names []string) {
	t.Helper()
	triggers, _ := listAll(t, s, q)
	for i := range triggers {
		names = append(names, triggers[i].Trigger)
	}
	return names
}

func TestTriggersAreListedInOrderWhateverThePageSize(t *testing.T) {
	s, _ := withCustomers(t, 250)
	want := []string{"c0150-in-file"}
	for n := range 250 {
		want = append(want, customerName(n))
	}
	slices.Sort(want)
	want = append([]string{"0 1 * * *", "nightly"}, want...)
	for _, limit := range []int{7, 33, 253, 1000} {
		if got := namesOf(t, s, client.TriggersQuery{Limit: limit}); !slices.Equal(got, want) {
			t.Errorf("pages of %d give %q", limit, got)
		}
	}
	for want, q := range map[string]client.TriggersQuery{
		"c0007":               {Trigger: "c0007"},
		"c0249":               {Job: "rep*", Trigger: "c0249"},
		"":                    {Trigger: "c000*"},
		"c0150 c0150-in-file": {Match: "c0150*"},
		"c0042 c0142 c0242":   {Job: "report", Match: "*42"},
		"c0042":               {Partition: "42"},
		"c0242":               {Partition: "242"},
		"c0000 c0001":         {After: "plain", Match: "c000[01]"},
	} {
		q.Limit = 1
		if got := strings.Join(namesOf(t, s, q), " "); got != want {
			t.Errorf("%+v gives %q, want %q", q, got, want)
		}
	}
}

func TestAPagedTriggerIsListedLikeOneInMemory(t *testing.T) {
	s, _ := withCustomers(t, 101)
	twin := customerTrigger(100)
	twin.Name = "twin"
	_, err := s.AddTrigger(t.Context(), twin)
	must(t, err)
	for _, name := range []string{"c0100", "twin"} {
		_, err = s.Pause(t.Context(), client.Selection{Job: "report", Trigger: name, For: "1h", Reason: "test"})
		must(t, err)
	}
	listed, _ := listAll(t, s, client.TriggersQuery{Partition: "100", Limit: 10})
	inMemory, paged := listed[0], listed[1]
	if !reflect.DeepEqual(*paged.Spec, twin) || !paged.Paused || paged.NextAt.IsZero() {
		t.Errorf("the paged trigger is %+v", paged)
	}
	inMemory.Trigger = "twin"
	inMemory.Spec.Name = "twin"
	if !reflect.DeepEqual(inMemory, paged) {
		t.Errorf("in memory: %+v\npaged: %+v", inMemory, paged)
	}
	if result, err := s.AddTrigger(t.Context(), *paged.Spec); err != nil || result.Changed {
		t.Errorf("posting its spec again gives %+v, %v", result, err)
	}
}

func TestRepliesAndScansAreBounded(t *testing.T) {
	const count = 2500
	s, _ := withCustomers(t, count)
	ctx := t.Context()
	if found, pages := listAll(t, s, client.TriggersQuery{Match: "*2399", Limit: 100}); len(found) != 1 || pages != 2 {
		t.Errorf("a glob without a prefix finds %d triggers in %d pages", len(found), pages)
	}
	job, err := s.Job(ctx, client.PartitionQuery{Job: "report"})
	if err != nil || len(job.Triggers) != 101 || job.MoreTriggers != count-100 || !job.NextAt.Equal(march(1).Add(time.Hour)) {
		t.Errorf("the job lists %d triggers and %d more, and is next due at %v (%v)", len(job.Triggers), job.MoreTriggers, job.NextAt, err)
	}
	// There are too many triggers to check them all, so only their next times are known.
	due := march(1).Add(10 * time.Hour)
	for at, want := range map[time.Time]string{due: "is due at", due.AddDate(0, 0, 1): "were not checked"} {
		if why, err := s.Why(ctx, client.WhyQuery{Job: "report", At: at}, nil); err != nil || !strings.Contains(why.Summary, want) {
			t.Errorf("%s (%v), want %q", why.Summary, err, want)
		}
	}
	result, err := s.Pause(ctx, client.Selection{Job: "*", Trigger: "c*"})
	if err != nil || result.Matched != count+1 || len(result.Names) != 1000 {
		t.Errorf("the pause matches %d and names %d (%v)", result.Matched, len(result.Names), err)
	}
	audit, err := s.Audit(ctx, client.AuditQuery{Limit: 1000})
	if err != nil || len(audit.Entries) > 20 {
		t.Errorf("the audit log has %d entries (%v)", len(audit.Entries), err)
	}
	result, err = s.RemoveTriggers(ctx, client.RemoveTriggersQuery{Job: "report", Match: "*"})
	if err != nil || result.Matched != count || len(result.Names) != 1000 {
		t.Errorf("the removal matches %d and names %d (%v)", result.Matched, len(result.Names), err)
	}
	if left := namesOf(t, s, client.TriggersQuery{Job: "report", Limit: 10}); !slices.Equal(left, []string{"c0150-in-file"}) {
		t.Errorf("%q are left", left)
	}
}

func TestARefusedBatchChangesNothing(t *testing.T) {
	s, _ := withCustomers(t, 110)
	invalid := customerTrigger(201)
	invalid.Cron = "61 * * * *"
	outside := client.NewTrigger{Job: "plain", TriggerSpec: client.TriggerSpec{Name: "t", Every: "1h"}}
	ctx := service.WithCaller(t.Context(), &service.Caller{Scope: model.Scope{"report"}, IsListener: func(string) bool { return false }})
	for _, c := range []struct {
		put    client.NewTrigger
		remove string
		status int
		want   string
	}{
		{invalid, "c0002", http.StatusUnprocessableEntity, `body.put[1] ("report:c0201")`},
		{outside, "c0002", http.StatusForbidden, "body.put[1]: this token"},
		{customerTrigger(201), "c0150-in-file", http.StatusConflict, "body.remove[1]"},
		{customerTrigger(201), "c0201", http.StatusUnprocessableEntity, "body.remove[1]: body.put[1] names the same"},
	} {
		_, err := s.EditTriggers(ctx, client.TriggerBatch{
			Put:    []client.NewTrigger{customerTrigger(200), c.put},
			Remove: []client.TriggerQuery{{Job: "report", Trigger: "c0001"}, {Job: "report", Trigger: c.remove}},
		})
		if statusOf(err) != c.status || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %d %v, want %d %s", statusOf(err), err, c.status, c.want)
		}
	}
	if names := namesOf(t, s, client.TriggersQuery{Match: "c0[02]0[01]", Limit: 10}); !slices.Equal(names, []string{"c0000", "c0001"}) {
		t.Errorf("the triggers are %q", names)
	}
}

func TestAGlobResumesOnlyItsOwnPauseOfPagedTriggers(t *testing.T) {
	s, l := withCustomers(t, 110)
	ctx := t.Context()
	glob := client.Selection{Job: "report", Trigger: "c000[1-3]"}
	for _, selection := range []client.Selection{{Job: "report", Trigger: "c0002"}, glob, {Job: "*", Trigger: "c0004", For: "10m"}} {
		_, err := s.Pause(ctx, selection)
		must(t, err)
	}
	result, err := s.Resume(ctx, glob)
	if err != nil || result.Matched != 3 || !slices.Equal(result.StillPaused, []string{"report:c0002"}) {
		t.Errorf("the resume gives %+v, %v", result, err)
	}
	if _, err := s.Pause(ctx, client.Selection{Job: "report", Trigger: "none*"}); statusOf(err) != http.StatusNotFound {
		t.Errorf("a glob without a match gives %v", err)
	}
	l.runUntil(march(1).Add(66 * time.Minute))
	for name, want := range map[string]client.Cause{"c0001": client.CauseRan, "c0002": client.CausePaused, "c0004": client.CauseRan} {
		why, err := s.Why(ctx, client.WhyQuery{Job: "report", Trigger: name, At: march(1), Until: march(2)}, nil)
		if err != nil || why.Cause != want {
			t.Errorf("%s: %s (%v), want %s", name, why.Summary, err, want)
		}
	}
}

func TestWhyAndTheTimelineKnowPagedTriggers(t *testing.T) {
	s, _ := withCustomers(t, 110)
	ctx := t.Context()
	first := march(1).Add(time.Hour)
	for q, want := range map[client.WhyQuery]time.Time{
		{Job: "report"}:                                               first,
		{Job: "report", Partition: "5"}:                               first.Add(5 * time.Minute),
		{Job: "report", Trigger: "c0005"}:                             first.Add(5 * time.Minute),
		{Job: "report", At: first.Add(6 * time.Minute)}:               first.Add(6 * time.Minute),
		{Job: "report", Trigger: "c0005", At: first, Until: march(2)}: first.Add(5 * time.Minute),
	} {
		if why, err := s.Why(ctx, q, nil); err != nil || why.Cause != client.CauseScheduled || !why.At.Equal(want) {
			t.Errorf("%+v: %s (%v)", q, why.Summary, err)
		}
	}
	from := first.AddDate(20, 0, 0) // A timeline never starts its upcoming times before the real time.
	timeline, err := s.Timeline(ctx, client.TimelineQuery{JobsQuery: client.JobsQuery{Job: "report", Limit: 1}, From: from, PerJob: 3})
	must(t, err)
	if lane := timeline.Lanes[0]; len(lane.Coming) != 3 || !lane.Coming[2].Equal(from.Add(2*time.Minute)) || !lane.MoreComing {
		t.Errorf("the lane is %+v", lane)
	}
	status, err := s.Status(ctx, func() (health engine.Health) { return health })
	if err != nil || !slices.ContainsFunc(status.Next[:3], func(t client.Trigger) bool { return t.Trigger == "c0000" }) {
		t.Errorf("the next triggers are %+v (%v)", status.Next[:3], err)
	}
}

func TestBackfillAndRerunRepeatThePagedTriggersOwnTimes(t *testing.T) {
	s, l := withCustomers(t, 110)
	ctx := t.Context()
	twin := customerTrigger(1) // It has the same times and partition as c0001, and is not paused.
	twin.Name = "twin"
	_, err := s.AddTrigger(ctx, twin)
	must(t, err)
	selection := client.Selection{Job: "report", Trigger: "c0001"}
	_, err = s.Pause(ctx, selection)
	must(t, err)
	l.runUntil(march(4))
	_, err = s.Resume(ctx, selection)
	must(t, err)

	for _, r := range []client.BackfillRequest{{}, {Trigger: "c0001"}, {Partition: "1"}} {
		r.Job, r.From, r.Until, r.DryRun = "report", march(1), march(4), true
		plan, err := s.Backfill(ctx, r)
		if err != nil || len(plan.Times) != 3 || plan.Times[0].Trigger != "c0001" {
			t.Errorf("%+v plans %+v (%v)", r, plan, err)
		}
	}
	_, err = s.Backfill(ctx, client.BackfillRequest{Job: "report", Trigger: "c0001", From: march(1), Until: march(2)})
	must(t, err)
	l.runUntil(march(4).Add(time.Minute))
	rerun, err := s.Rerun(ctx, client.RerunRequest{Job: "report", Skipped: true, Since: march(1)})
	if err != nil || len(rerun.Runs) != 2 || len(rerun.LeftOut) != 1 {
		t.Errorf("the rerun is %+v (%v)", rerun, err)
	}
	l.runUntil(march(4).Add(2 * time.Minute))
	if job, err := s.Job(ctx, client.PartitionQuery{Job: "report", Partition: "2"}); err != nil || len(job.Triggers) != 1 || job.MoreTriggers != 0 {
		t.Errorf("the partition is %+v (%v)", job, err)
	}
	page, err := s.Runs(ctx, client.RunsQuery{Job: "report", Trigger: "c0001", Status: client.Succeeded, Limit: 10})
	if err != nil || len(page.Runs) != 3 || page.Runs[0].Inputs["customer"] != "1" {
		t.Errorf("its successes are %+v (%v)", page.Runs, err)
	}
}

func TestOrphanedPagedTriggersAreListedUntilTheyAreCancelled(t *testing.T) {
	for name, jobs := range map[string]string{"removed job": "jobs: []", "removed input": "jobs: [{name: report, command: x}]"} {
		s, l := withCustomers(t, 110)
		l.reload(jobs)
		l.runUntil(march(1).Add(time.Minute))
		q := client.TriggersQuery{Job: "report", Limit: 1000}
		listed, _ := listAll(t, s, q)
		if len(listed) != 110 || slices.ContainsFunc(listed, func(t client.Trigger) bool { return t.Orphaned == "" }) {
			t.Errorf("%s: %d triggers are listed, the first as %+v", name, len(listed), listed[:min(len(listed), 1)])
		}
		result, err := s.Cancel(t.Context(), client.CancelRequest{Job: "report", Orphaned: true})
		must(t, err)
		l.reload(customerJobs)
		if left := namesOf(t, s, q); !result.Changed || len(left) != 1 {
			t.Errorf("%s: %q are left", name, left)
		}
	}
}

func TestRequestsAreFoundByKey(t *testing.T) {
	l := startLeader(t, "jobs: [{name: one, command: x}, {name: each, command: x, for_each: {tenant: [a, b]}}]")
	s := l.service()
	ctx := t.Context()
	for job, want := range map[string]int{"one": 1, "each": 2} {
		for _, key := range []string{"wanted", "other"} {
			_, err := s.Trigger(ctx, client.TriggerRequest{Job: job, Key: key, At: march(2)})
			must(t, err)
		}
		check := func(cause client.Cause) {
			t.Helper()
			page, err := s.Runs(ctx, client.RunsQuery{Job: job, Key: "wanted", Limit: 10})
			if err != nil || len(page.Runs) != want || !strings.HasPrefix(page.Runs[0].Key, "wanted") {
				t.Errorf("%s has %+v (%v)", job, page.Runs, err)
			}
			if why, err := s.Why(ctx, client.WhyQuery{Job: job, Key: "wanted"}, nil); err != nil || why.Cause != cause {
				t.Errorf("%s: %s (%v), want %s", job, why.Summary, err, cause)
			}
		}
		check(client.CauseQueued)
		_, err := s.Cancel(ctx, client.CancelRequest{Job: job, Key: "wanted"})
		must(t, err)
		check(client.CauseCancelled)
	}
}

// dueFilterLog notes where each read of due triggers starts.
type dueFilterLog struct {
	store.Store
	starts []time.Time
}

func (l *dueFilterLog) DueTriggers(ctx context.Context, filter store.DueFilter) ([]model.Position, error) {
	l.starts = append(l.starts, filter.After.At)
	return l.Store.DueTriggers(ctx, filter)
}

func TestAStatusDoesNotSearchBeforeTheFirstPagedTrigger(t *testing.T) {
	_, l := withCustomers(t, 110)
	log := &dueFilterLog{Store: l.node.Store}
	s := service.New(service.Options{Scheduler: l, Store: log, Config: func() *config.Config { return l.cfg }})
	_, err := s.Status(t.Context(), func() (health engine.Health) { return health })
	must(t, err)
	if want := march(1).Add(time.Hour); len(log.starts) == 0 || !log.starts[0].Equal(want) {
		t.Errorf("the reads start at %v, want %v", log.starts, want)
	}
}
