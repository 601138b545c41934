package dashboard_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

const viewJobs = `thread_pools: {default: {size: 10}, narrow: {size: 1}}
jobs:
  - {name: hung, cron: "0 0 1 1 *", command: sleep 600}
  - {name: two, command: "true", triggers: [{name: first, at: 2098-01-01}, {name: second, cron: "*/5 * 29 2 *"}]}
  - {name: holder, pool: narrow, command: sleep 600}
  - {name: waiter, pool: narrow, command: "true"}
  - {name: send-invoices, group: billing, description: Mail the Nightly batch, command: "true"}
  - {name: tokyo, at: "2098-06-01 09:00", timezone: Asia/Tokyo, command: "true"}
  - {name: retired, at: 2099-01-01, paused: true, command: "true"}
  - {name: archive, cron: "0 0 1 1 *", command: 'case $SIDEREAL_SCHEDULED_AT in 2021*) exit 3; esac'}
`

func TestViews(t *testing.T) {
	b := launch(t)
	var config strings.Builder
	config.WriteString(viewJobs + outputJobs)
	for i := range 10 {
		fmt.Fprintf(&config, "  - {name: broken-%d, command: 'echo no table t%[1]d >&2; exit 1'}\n", i)
	}
	e := start(t, config.String())
	b.signIn(e)
	b.subtest(e, "the timeline has a run from before its window", testTimelineOfAHungRun)
	b.subtest(e, "a job whose triggers are all paused is paused", testAllTriggersPaused)
	b.subtest(e, "failing jobs are newest first, with causes", testFailingJobs)
	b.subtest(e, "a queued run says what it waits for", testQueuedRun)
	b.subtest(e, "search matches separate words", testSearch)
	b.subtest(e, "why reads a time in the job's zone", testWhyZone)
	b.subtest(e, "messages have no backticks or command advice", testMessages)
	b.subtest(e, "history is filtered by status, time and job", testHistory)
	b.subtest(e, "output shows progress bars and colours", testTerminalOutput)
	b.subtest(e, "output opens at the cause", testOutputCause)
	b.subtest(e, "output is counted, searched and downloaded", testLongOutput)
	b.subtest(e, "output is followed until the reader scrolls away", testFollowedOutput)
	b.subtest(e, "the sign-in page of sidereal ui asks for its link", testLinkSignIn)
}

func backfillYears(t *testing.T, e *engine, job string, first, last int) client.Backfill {
	newYear := func(year int) time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }
	backfill, err := e.Backfill(t.Context(), client.BackfillRequest{Job: job, From: newYear(first), Until: newYear(last + 1)})
	must(t, err)
	return backfill
}

func testTimelineOfAHungRun(t *testing.T, b *browser, e *engine) {
	run := backfillYears(t, e, "hung", 2020, 2020).First
	b.open("timeline", "span", "5m", "search", "hung")
	b.await(`document.querySelector(".track .busy")?.href.endsWith(%q)`, run)
}

func testAllTriggersPaused(t *testing.T, b *browser, e *engine) {
	e.finish("two")
	_, err := e.Pause(t.Context(), client.Selection{Job: "two", Trigger: "*"})
	must(t, err)
	b.click("Overview")
	b.see(".tile", "Paused\n2")
	b.see("[aria-label=Paused]", "All its triggers are paused")
	b.open("timeline", "search", "two")
	b.see(".lane", "Paused")
	b.open("jobs", "search", "two")
	b.see("td .badge", "Paused")
	b.click("two")
	b.see("h1", "Paused")
	b.click("Resume")
	b.see("h1", "Healthy")
	if job := e.job("two"); job.Triggers[0].Paused || job.Triggers[1].Paused {
		t.Errorf("a trigger is still paused: %+v", job.Triggers)
	}
}

func testFailingJobs(_ *testing.T, b *browser, e *engine) {
	for i := range 10 {
		e.finish(fmt.Sprint("broken-", i))
	}
	b.click("Overview")
	b.see("[aria-label=Failing] li:first-child", "broken-9", "no table t9")
	b.lacks("[aria-label=Failing]", "broken-0")
	b.click("All 10")
	b.see("tbody", "no table t0", "no table t9")
}

func testQueuedRun(_ *testing.T, b *browser, e *engine) {
	holder := e.trigger("holder", nil)
	b.open("run", "run", e.trigger("waiter", nil))
	b.see(".banner", "its pool is full", "holder")
	b.open("run", "run", e.trigger("holder", nil))
	b.see(".banner", "its previous run is still running", holder)
}

func testSearch(_ *testing.T, b *browser, _ *engine) {
	b.click("Jobs")
	b.see("tbody", "archive")
	b.fill("[name=search]", "nightly  INVOICES billing")
	b.see("main", "1–1 of 1", "billing/send-invoices")
	b.fill("[name=search]", "nightly tokyo")
	b.see("main", "No job matches.")
}

func testWhyZone(_ *testing.T, b *browser, _ *engine) {
	b.open("job", "job", "tokyo")
	b.see("[aria-label=Why]", "Time in Asia/Tokyo")
	b.fill("[name=at]", "2098-06-01T09:00")
	b.click("Ask")
	b.see("[aria-label=Why]", "is due at 2098-06-01 09:00:00 JST")
}

func testMessages(t *testing.T, b *browser, e *engine) {
	for _, selection := range []client.Selection{{Job: "tokyo"}, {Job: "two", Trigger: "*"}} {
		_, err := e.Pause(t.Context(), selection)
		must(t, err)
		b.open("job", "job", selection.Job)
		b.see("[aria-label=Why]", selection.Job+" is paused", "skipped.")
		b.lacks("main", "`", "sidereal ")
	}
	b.open("job", "job", "retired")
	b.see("[aria-label=Why] code", "paused: true")

	b.expect("status of 404")
	b.open("run", "run", "0000000000001")
	b.see("main", "it may have been pruned")
	b.lacks("main", "`", "sidereal ")

	_, err := e.Standby(t.Context(), client.StandbyRequest{})
	must(t, err)
	b.open("job", "job", "billing/send-invoices")
	b.see("[aria-label=Why]", "on standby")
	b.lacks("main", "`", "sidereal ")
	b.click("Leave standby")
	b.await(`!document.querySelector(".banner")`)
}

func testHistory(t *testing.T, b *browser, e *engine) {
	e.awaitEnd(backfillYears(t, e, "archive", 1971, 2023).Last)
	e.finish("broken-1")
	expectRows := func(count int) { b.await(`document.querySelectorAll("tbody tr").length === %d`, count) }
	b.click("History")
	b.see("tbody", "broken-1", "archive")
	expectRows(50)
	b.click("Older")
	b.see("tbody", "1971")

	b.fill("[name=status]", "failed")
	b.see("tbody", "exit status 3", "no table t1")
	b.lacks("tbody", "Succeeded")
	b.fill("[name=period]", "1h")
	b.await(`!document.querySelector("tbody").innerText.includes("archive")`)
	b.see("tbody", "broken-1")

	b.fill("[name=status]", "")
	b.fill("[name=period]", "custom")
	b.fill("[name=from]", "2000-06-01T00:00")
	b.fill("[name=until]", "2003-06-01T00:00")
	expectRows(3)
	b.expect("status of 404")
	b.fill("[name=job]", "archiv")
	b.see("[aria-label=Records]", `did you mean "archive"?`)
}

func testLinkSignIn(t *testing.T, b *browser, e *engine) {
	cmd := exec.Command(filepath.Join(binDir, "sidereal"), "ui")
	cmd.Dir = e.dir
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // Neither can fail in a way that matters now.
		_ = cmd.Wait()
	})
	link, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	address, fragment, _ := strings.Cut(strings.TrimSpace(link), "/#")

	b.expect("status of 401")
	b.visit(address, "#token="+fullToken)
	b.see("main", "That link is no longer valid.", "open the link that sidereal ui printed")
	b.await(`!document.querySelector("input")`)
	eval[string](b, fmt.Sprintf("location.hash = %q", fragment))
	b.see("main", "Nodes")
	b.click("Sign out")
	b.see("main", "To sign in")
	b.lacks("main", "no longer valid")
}
