package dashboard_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sidereal-scheduler/sidereal/client"
)

const actionJobs = `jobs:
  - {name: toggle, at: 2099-01-01, command: "true"}
  - {name: slow, command: 'echo started; until [ -e "$SIDEREAL_INPUT_FILE" ]; do sleep 0.05; done', inputs: [file]}
  - {name: once, command: "true"}
  - {name: import, inputs: [rows], command: 'dd if=/dev/zero of=/dev/null bs=100M count=1 2>/dev/null; echo "$SIDEREAL_INPUT_ROWS"; test -e fixed'}
  - {name: daily, cron: "0 9 * * *", timezone: America/New_York, command: "true"}
  - {name: maintained, at: 2099-01-01, command: "true"}
  - {name: sync, group: shop, at: 2099-01-01, command: "true"}`

func TestActions(t *testing.T) {
	b := launch(t)
	e := start(t, actionJobs+inputJobs+partitionJobs+chainJobs)
	var loseReplies atomic.Bool
	b.visit(withLostReplies(t, e, &loseReplies), "#token="+url.PathEscape(fullToken))
	b.subtest(e, "a double click acts once", testDoubleClick)
	b.subtest(e, "cancel affects only the runs that it showed", testCancelDialogs)
	b.subtest(e, "run now after a lost reply runs once", func(t *testing.T, b *browser, e *engine) { testLostReply(t, b, e, &loseReplies) })
	b.subtest(e, "run again repeats the same work", testRunAgain)
	b.subtest(e, "inputs keep their types", testTypedInputs)
	b.subtest(e, "partitions are paged and searched, with the failing ones first", testPartitionList)
	b.subtest(e, "one partition is run, paused and resumed", testOnePartition)
	b.subtest(e, "many triggers are paged and searched", testManyTriggers)
	b.subtest(e, "a chain shows each job's outcome", testChain)
	b.subtest(e, "backfill has a preview", testBackfill)
	b.subtest(e, "maintenance has a duration and a reason, and is audited", testMaintenance)
	b.subtest(e, "a token sees only its own actions", testTokens)
}

// withLostReplies returns the address of a proxy to the engine. While lose is set, it forwards each POST and then fails.
func withLostReplies(t *testing.T, e *engine, lose *atomic.Bool) string {
	target, err := url.Parse(e.URL)
	must(t, err)
	relay := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && lose.Load() {
			relay.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL
}

// secondClick sends the second click of a double click to the button with that text.
func (b *browser) secondClick(text string) {
	b.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll("button")].findLast(e => e.innerText === %q)`, text)
	b.await("%s", find)
	box := eval[struct{ X, Y float64 }](b, find+".getBoundingClientRect().toJSON()")
	b.do(chromedp.MouseClickXY(box.X+5, box.Y+5, chromedp.ClickCount(2)))
}

// changes counts the requests that the page has sent to a route that changes something.
func (b *browser) changes(route string) (count int) {
	b.t.Helper()
	// The browser reports requests in order, so this one comes after any that a click has sent.
	marker := fmt.Sprint("icon.svg?", time.Now().UnixNano())
	eval[bool](b, fmt.Sprintf("fetch(%q).then(() => window.fetched = %[1]q), true", marker))
	b.await("window.fetched === %q", marker)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, request := range b.requests {
		if strings.HasSuffix(request, client.Prefix+route) {
			count++
		}
	}
	return count
}

func testDoubleClick(t *testing.T, b *browser, e *engine) {
	b.open("job", "job", "toggle")
	b.click("Pause")
	b.secondClick("Resume")
	held := input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "Enter", Text: "\r", AutoRepeat: new(true)}
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, held)
	must(t, err)
	b.click("Run now")
	b.see("dialog", "The job is paused. This run starts anyway.")
	b.secondClick("Run")
	if resumes, runs := b.changes("/resume"), b.changes("/trigger"); resumes+runs > 0 || !e.job("toggle").Paused {
		t.Errorf("the page sent %d resumes and %d runs", resumes, runs)
	}
}

func testCancelDialogs(t *testing.T, b *browser, e *engine) {
	request := func(file string) string { return e.trigger("slow", map[string]string{"file": file}) }
	shown, later := request("first"), request("never")
	b.open("job", "job", "slow")
	b.see("h1", "Running")
	b.click("Cancel")
	b.see("dialog", "Cancel 1 run of slow?", shown)
	e.write("first", "")
	e.awaitEnd(shown)
	b.click("Yes, cancel")
	b.see("dialog", "that run has already ended")
	b.click("Go back")
	b.await(`!document.querySelector("dialog")`)

	shownQueued := request("never")
	b.refresh()
	b.click("Cancel queued")
	b.see("dialog", "Cancel 1 queued run of slow?")
	laterQueued := request("never")
	b.click("Yes, cancel")
	b.await(`!document.querySelector("dialog")`)
	for run, want := range map[string]client.RunStatus{later: client.Running, shownQueued: client.Cancelled, laterQueued: client.Queued} {
		if got := e.record(run).Status; got != want {
			t.Errorf("the run %s is %s, want %s", run, got, want)
		}
	}
	e.write("never", "")
}

func testLostReply(t *testing.T, b *browser, e *engine, loseReplies *atomic.Bool) {
	b.expect("status of 502")
	b.open("job", "job", "once")
	runNow := func() {
		b.click("Run now")
		b.click("Run")
	}
	loseReplies.Store(true)
	runNow()
	b.see("dialog", "did not answer", "safe to try again")
	loseReplies.Store(false)
	b.do(chromedp.Reload())
	runNow()
	b.see("h1", "Succeeded")
	if runs := e.history("once"); len(runs) != 1 {
		t.Errorf("after a lost reply there are %d runs, want 1", len(runs))
	}
	b.click("once")
	runNow()
	b.see("h1", "Succeeded")
	if runs := e.history("once"); len(runs) != 2 {
		t.Errorf("after a new request there are %d runs, want 2", len(runs))
	}
}

func testRunAgain(t *testing.T, b *browser, e *engine) {
	b.open("job", "job", "import")
	b.click("Run now")
	b.fill("dialog textarea", "one\ntwo")
	b.click("Run")
	b.see("h1", "Failed")
	b.see("[aria-label=Details]", "CPU time", "Peak memory", "iB")
	failed := e.history("import")[0]
	e.write("fixed", "")
	b.click("Run again")
	b.click("Run")
	b.see("h1", "Succeeded")
	b.see(".output", "one\ntwo")
	if rerun := e.history("import")[0]; rerun.RerunOf != failed.Run || !rerun.ScheduledAt.Equal(failed.ScheduledAt.Time) || !maps.Equal(rerun.Inputs, failed.Inputs) {
		t.Errorf("%+v does not repeat %+v", rerun, failed)
	}

	b.click(failed.Run)
	b.see("h1", "Failed")
	b.click("Run again")
	b.see("dialog", "That work has already succeeded.", "See the run")
	b.click("Run anyway")
	b.see("h1", "Succeeded")
	if runs := e.history("import"); len(runs) != 3 {
		t.Errorf("there are %d runs, want 3", len(runs))
	}
}

func testBackfill(t *testing.T, b *browser, e *engine) {
	preview := func(until string) {
		b.fill("[name=from]", "2024-03-09T09:00")
		b.fill("[name=until]", until)
		b.click("Preview")
	}
	b.open("job", "job", "daily")
	b.click("Backfill")
	b.see("dialog", "From (America/New_York)")
	preview("2024-03-20T00:00")
	b.see("dialog", "11 runs will be queued.")
	preview("2024-03-11T09:00")
	b.see("dialog", "2 runs will be queued.", "2024-03-09 09:00:00", "2024-03-10 09:00:00")
	if count := b.changes("/backfill"); count != 2 {
		t.Errorf("%d requests were sent, want one for each preview", count)
	}
	b.click("Queue 2 runs")
	b.see("[aria-label=Records]", "backfill")
	var times []string
	for _, run := range e.history("daily") {
		if run.Backfill {
			e.awaitEnd(run.Run)
			times = append(times, run.ScheduledAt.UTC().Format(time.DateTime))
		}
	}
	// Daylight saving time began between the two days.
	if got, want := strings.Join(times, ", "), "2024-03-10 13:00:00, 2024-03-09 14:00:00"; got != want {
		t.Errorf("the backfill ran %s, want %s", got, want)
	}

	b.click("daily")
	b.click("Backfill")
	preview("2024-03-11T09:00")
	b.see("dialog", "There is nothing to run", "2 left out: already succeeded")
	b.do(chromedp.Click("[name=again]"))
	b.click("Preview")
	b.see("dialog", "2 runs will be queued.")
}

func testMaintenance(t *testing.T, b *browser, e *engine) {
	b.expect("status of 422")
	b.open("job", "job", "maintained")
	b.click("Pause for…")
	b.fill("[name=for]", "soon")
	b.fill("[name=reason]", "moving <b>the</b> database")
	b.click("Pause")
	b.see("dialog [role=alert]", "soon")
	b.fill("[name=for]", "2h")
	b.click("Pause")
	b.see(".banner", "Paused. Until", "moving <b>the</b> database")
	if job := e.job("maintained"); job.PausedUntil.IsZero() {
		t.Errorf("the pause has no end: %+v", job.Job)
	}

	b.click("Overview")
	b.see("[aria-label=Paused]", "maintained", "moving <b>the</b> database", "Resumes in")
	b.click("Standby…")
	b.fill("[name=for]", "1h")
	b.fill("[name=reason]", "kernel upgrade")
	b.click("Enter standby")
	b.see(".banner", "on standby", "Until", "kernel upgrade")
	b.await(`!document.querySelector("dialog")`)
	b.click("Leave standby")
	b.await(`!document.querySelector(".banner")`)

	e.configure(strings.Replace(actionJobs, "maintained, at", "maintained, timeout: 1h, at", 1))
	_, err := e.Reload(t.Context())
	must(t, err)
	b.click("Audit")
	b.see("tbody", "kernel upgrade", "Standby off", "127.0.0.1")
	b.fill("[name=job]", "maintained")
	b.await(`!document.querySelector("tbody").innerText.includes("kernel upgrade")`)
	b.see("tbody", "Pause", "moving <b>the</b> database", "Edit", "timeout")
}

func testTokens(t *testing.T, b *browser, e *engine) {
	run := e.finish("shop/sync")
	expectButtons := func(want string) {
		t.Helper()
		b.await(`[...document.querySelectorAll(".heading button, .banner button")].map(e => e.innerText).join() === %q`, want)
	}
	for _, c := range []struct{ token, label, jobButtons string }{{readToken, "Read-only", ""}, {shopToken, "Run only", "Run now"}} {
		eval[string](b, fmt.Sprintf("location.hash = %q", "#token="+url.PathEscape(c.token)))
		b.see("header", c.label)
		b.see("main", "Next")
		if address := eval[string](b, "location.href"); address != b.home+"#/" {
			t.Errorf("the address is still %s", address)
		}
		expectButtons("")
		b.open("run", "run", run)
		b.see("main", "This token")
		expectButtons("")
		b.click("shop/sync")
		b.see("[aria-label=Why]", "Why") // Only a job's page has this card.
		expectButtons(c.jobButtons)
	}
	b.lacks("header nav", "Pools")
	b.click("Run now")
	b.click("Run")
	b.see("h1", "Succeeded")
	for _, page := range []string{"History", "Audit", "Jobs"} {
		b.click(page)
		b.see("h1", page)
		b.see("tbody", "shop/sync")
		b.lacks("tbody", "toggle", "daily")
	}
}
