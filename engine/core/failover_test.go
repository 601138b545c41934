package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

// failoverTest is a store whose last commit was at midnight, and that has lost what came after.
type failoverTest struct {
	*testing.T
	node     *virtual.Node
	midnight time.Time
}

func afterLostCommits(t *testing.T) *failoverTest {
	f := &failoverTest{T: t, midnight: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)}
	f.node = &virtual.Node{Store: memory.New(), Now: f.midnight}
	f.node.Work = func(*model.Start) (time.Duration, model.Result) { return 0, model.Result{Status: model.Succeeded} }
	f.lead(everyMinute, core.Identity{Session: 1})
	f.step()
	f.node.Now = f.midnight.Add(210 * time.Second)
	return f
}

func (f *failoverTest) lead(jobs string, id core.Identity) {
	f.node.Crash()
	cfg := must(config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(jobs)}}}))
	if err := f.node.StartAs(f.Context(), cfg, id); err != nil {
		f.Fatal(err)
	}
}

func (f *failoverTest) step() {
	if err := f.node.Step(f.Context()); err != nil {
		f.Fatal(err)
	}
}

// reportSuccess reports a run of the job a, and says that more reports follow.
func (f *failoverTest) reportSuccess(sinceMidnight time.Duration) {
	at := f.midnight.Add(sinceMidnight)
	ticket := model.Ticket{Run: event.RunID(at.Unix())}
	f.node.Inputs().MoreReports = true
	f.node.Inputs().ReportedRuns = []core.ReportedRun{{
		Ticket: ticket, Job: "a", Trigger: "* * * * *", ScheduledAt: at, StartedAt: at, Attempt: 1, Session: 2,
		Result: &model.Result{Ticket: ticket, Status: model.Succeeded, FinishedAt: at},
	}}
}

func (f *failoverTest) wantRecords(job string, want ...string) {
	f.Helper()
	var got []string
	for _, r := range must(f.node.Store.Runs(f.Context(), store.RunFilter{Job: job})) {
		got = append(got, fmt.Sprint(r.ScheduledAt.Sub(f.midnight), " x", r.Count, " ", r.Status))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		f.Errorf("%s has the records %q, want %q", job, got, want)
	}
}

const everyMinute = `jobs: [{name: a, command: x, cron: "* * * * *"}]`

func TestAnotherLeaderFinishesARestore(t *testing.T) {
	f := afterLostCommits(t)
	f.lead(everyMinute, core.Identity{Session: 2, LostThrough: 9})
	f.reportSuccess(2 * time.Minute)
	f.step()
	f.lead(everyMinute, core.Identity{Session: 3})
	f.step()
	f.wantRecords("a", "1m0s x1 skipped", "2m0s x1 succeeded", "3m0s x1 skipped")
}

func TestATriggerThatALostCommitAddedDoesNotStartAfresh(t *testing.T) {
	f := afterLostCommits(t)
	f.lead(`jobs: [{name: once, command: x, at: now}, {name: often, command: x, cron: "* * * * *"}]`, core.Identity{Session: 2, LostThrough: 9})
	f.step()
	f.wantRecords("once", "0s x1 skipped")
	f.wantRecords("often", "1m0s x3 skipped")
}

func TestAReportReplacesTheRecordThatATimeWasSkipped(t *testing.T) {
	f := afterLostCommits(t)
	f.lead(everyMinute, core.Identity{Session: 2, LostThrough: 9})
	f.node.Now = f.midnight.Add(270 * time.Second)
	f.node.Inputs().MoreReports = true
	f.node.Do(model.Command{Verb: model.DoPause, Job: "a"})
	f.step()
	f.wantRecords("a", "1m0s x3 skipped")
	f.reportSuccess(2 * time.Minute)
	f.step()
	f.wantRecords("a", "1m0s x1 skipped", "2m0s x1 succeeded", "3m0s x1 skipped")
	f.reportSuccess(time.Minute)
	f.step()
	f.wantRecords("a", "1m0s x1 succeeded", "2m0s x1 succeeded", "3m0s x1 skipped")
}

func TestASessionDoesNotReuseTheRunIDsOfItsLostCommits(t *testing.T) {
	firstID := func(id core.Identity) event.RunID {
		f := afterLostCommits(t)
		f.lead(everyMinute, id)
		f.step()
		records := must(f.node.Store.Runs(t.Context(), store.RunFilter{}))
		return records[len(records)-1].ID
	}
	lost := firstID(core.Identity{Session: 2})
	if firstID(core.Identity{Session: 2, LostThrough: 9}) == lost {
		t.Errorf("the id %s is given out again", lost)
	}
}

func TestAReportedRunKeepsALockThatItsJobNoLongerNames(t *testing.T) {
	const others = "limits: {lock: 1}\njobs:\n- {name: b, command: x, limits: [lock]}\n"
	f := afterLostCommits(t)
	var started []model.Start
	f.node.Work = func(start *model.Start) (time.Duration, model.Result) {
		started = append(started, *start)
		return time.Hour, model.Result{Status: model.Succeeded}
	}
	f.lead(others+"- {name: holder, command: x, limits: [lock]}", core.Identity{Session: 2})
	f.node.Do(model.Command{Verb: model.DoTrigger, Job: "holder"})
	f.step()

	f.lead(others+"- {name: holder, command: x}", core.Identity{Session: 3, LostThrough: 9})
	f.node.Inputs().Members = []model.Member{{Session: 2, Ready: true}, {Session: 3, Ready: true}}
	f.node.Inputs().ReportedRuns = []core.ReportedRun{{Ticket: started[0].Ticket, Job: "holder", StartedAt: f.node.Now, Attempt: 1, Session: 2}}
	f.step()
	if holders := f.node.Answer(model.Query{Overview: true}).Overview.Limits[0].Holders; !slices.Equal(holders, []string{"holder"}) {
		t.Errorf("the lock is held by %q", holders)
	}
}

func TestAReportReplacesTheRecordOfATriggerThatALostCommitPutBack(t *testing.T) {
	f := afterLostCommits(t)
	f.node.Now = f.midnight
	f.lead(`jobs: [{name: a, command: x}]`, core.Identity{Session: 2})
	f.step()
	f.node.Now = f.midnight.Add(210 * time.Second)
	f.lead(everyMinute, core.Identity{Session: 3, LostThrough: 9})
	f.reportSuccess(2 * time.Minute)
	f.step()
	f.wantRecords("a", "1m0s x1 skipped", "2m0s x1 succeeded", "3m0s x1 skipped")
}

func TestANodeIsAskedForTheResultOfARunThatItReportedAsRunning(t *testing.T) {
	f := afterLostCommits(t)
	var audits []core.Audit
	f.node.Acted = func(batch *core.Batch) { audits = append(audits, batch.Audits...) }
	f.lead(everyMinute, core.Identity{Session: 2, LostThrough: 9})
	f.reportSuccess(2 * time.Minute)
	report := &f.node.Inputs().ReportedRuns[0]
	report.Result = nil
	want := core.Audit{Ticket: report.Ticket, Session: report.Session}
	f.step()
	if !slices.Contains(audits, want) {
		t.Errorf("audits = %v, want %v", audits, want)
	}
}
