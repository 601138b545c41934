package why_test

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const chain = `
jobs:
  - {name: broken, command: x, cron: 0 3 * * *}
  - {name: load, command: x, after: broken}
  - {name: report, command: x, after: load}
  - {name: cleanup, command: x, after: {job: broken, status: [failed]}}
  - {name: fine, command: x, cron: 0 3 * * *}
  - {name: next, command: x, after: fine}`

func TestAfterIsFollowedToTheJobThatFailed(t *testing.T) {
	r := start(t, chain)
	r.expect("report", "", client.CauseNotDue)
	r.until("1 04:00")
	for _, at := range []string{"", "1 03:00"} {
		got := r.expect("report", at, client.CauseUpstream, "report has not run for 2027-03-01 03:00:00 UTC, because it runs after load.",
			"because it runs after broken.", "broken ran for 2027-03-01 03:00:00 UTC, and failed: exit status 3")
		if got.Job != "report" || got.Run == nil || got.Run.Job != "broken" {
			t.Errorf("the answer is %+v, want the run of broken", got)
		}
	}
	r.expect("report", "1 02:00", client.CauseNotDue)
	r.expect("cleanup", "", client.CauseNotDue, "It last ran for")
	r.expect("next", "", client.CauseNotDue, "It last ran for")
	r.do(model.Command{Verb: model.DoPause, Job: "fine"})
	r.expect("next", "", client.CauseUpstream, "is waiting for fine", "fine is paused")
}

func TestACancelledRunDoesNotHideAFailure(t *testing.T) {
	r := start(t, chain)
	r.until("1 04:00")
	r.do(model.Command{Verb: model.DoTrigger, Job: "broken"})
	r.do(model.Command{Verb: model.DoCancel, Job: "broken"})
	r.expect("broken", "", client.CauseFailed, "ran for 2027-03-01 03:00:00 UTC, and failed: exit status 3")
}

func TestAnswersWhileTheSchedulerIsDown(t *testing.T) {
	r := start(t, chain)
	r.until("2 03:00:01") // fine takes two seconds.
	r.Crash()
	offline, err := service.NewOffline(t.Context(), r.Store, r.cfg, march(t, "3 04:00"))
	must(t, err)
	for query, want := range map[client.WhyQuery]client.Cause{
		{Job: "broken"}:                          client.CauseDown,
		{Job: "broken", At: march(t, "1 03:00")}: client.CauseFailed,
		{Job: "report", At: march(t, "2 03:00")}: client.CauseUpstream,
		{Job: "fine", At: march(t, "1 03:00")}:   client.CauseRan,
		{Job: "fine", At: march(t, "2 03:00")}:   client.CauseDown,
		{Job: "fine", At: march(t, "3 03:00")}:   client.CauseDown,
		{Job: "fine", At: march(t, "4 03:00")}:   client.CauseScheduled,
	} {
		got, err := offline.Why(t.Context(), query)
		must(t, err)
		if got.Cause != want {
			t.Errorf("%+v has the cause %s, want %s: %s", query, got.Cause, want, got.Summary)
		}
	}
}
