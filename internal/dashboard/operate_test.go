package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sidereal-scheduler/sidereal/client"
)

// gated prints, and then waits for the file "go" before it prints again.
const gated = `jobs:
  - name: report
    cron: "0 0 3 1 1 ? 2099"
    inputs: [customer]
    command: |
      echo "begin $SIDEREAL_INPUT_CUSTOMER"
      until [ -e go ]; do sleep 0.05; done
      echo end`

func TestSignInRunWatchPauseAndSeeARejection(t *testing.T) {
	b := launch(t)
	e := start(t, gated)
	b.expect("status of 401")
	b.visit(e.URL, "")
	b.await(`document.activeElement.id === "token"`)
	b.do(chromedp.KeyEvent("wrong" + kb.Enter))
	b.see("[role=alert]", "That token was rejected.")
	b.await(`document.activeElement.id === "token"`)
	b.do(chromedp.KeyEvent(" " + fullToken + " " + kb.Enter))

	b.click("report")
	b.see("[aria-label=Why]", "is next due at")
	b.see("[aria-label=Schedule]", "03:00", "January")
	b.click("Run now")
	b.do(chromedp.KeyEvent("Acme & Co" + kb.Enter))
	b.see(".output", "begin Acme & Co")
	b.see("h1", "Running")
	e.write("go", "")
	b.see("h1", "Succeeded")
	b.await(`document.querySelector(".output").innerText === "begin Acme & Co\nend"`)

	b.click("report")
	b.see("[aria-label=Duration]", "1 run")
	b.click("Pause")
	b.see("h1", "Paused")
	if job, err := e.Job(t.Context(), "report"); err != nil || !job.Paused {
		t.Errorf("the engine has paused = %v, %v", job.Paused, err)
	}
	b.await(`document.activeElement.innerText === "Resume"`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("h1", "Healthy")

	b.click("Overview")
	e.configure(gated + "\n    timeuot: 1h")
	b.see(".banner", "The config on disk is rejected.", "jobs.yaml:9:5", `"timeout"`)
	e.configure(gated)
	b.await(`!document.querySelector(".banner")`)

	b.click("Sign out")
	b.await(`document.querySelector("#token") && sessionStorage.length === 0`)
}

func TestCancelAndLeaveStandby(t *testing.T) {
	b := launch(t)
	e := start(t, gated)
	b.signIn(e)
	b.open("run", "run", e.trigger("report", nil))
	b.see(".output", "begin")
	b.click("Cancel")
	b.click("Yes, cancel")
	b.see("main", "Cancelled", "An operator requested it")

	_, err := e.Standby(t.Context(), client.StandbyRequest{})
	must(t, err)
	b.see(".banner", "on standby")
	b.click("Run again")
	b.click("Run")
	b.see("h1", "Queued")
	b.click("Leave standby")
	b.see(".output", "begin")

	b.expect("status of 404")
	b.open("job", "job", "absent")
	b.see("main", "Nothing to show", "absent")
}

func TestAskWhyPageHistoryAndPauseOneTrigger(t *testing.T) {
	b := launch(t)
	e := start(t, `jobs:
  - {name: sync, command: "true", triggers: [{name: first, at: 2098-01-01}, {name: second, at: 2099-01-01}]}
  - {name: retired, command: "true", paused: true}`)
	for range 21 {
		e.awaitEnd(e.trigger("sync", nil))
	}
	b.signIn(e)
	b.click("sync")
	b.see("[aria-label=Duration]", "21 runs")
	const rows = `document.querySelectorAll("tbody tr").length === %d`
	b.await(rows, 20)
	b.click("Older")
	b.await(rows, 1)
	b.click("Failed")
	b.await(rows, 0)

	eval[string](b, `document.querySelector("[name=at]").value = "2001-02-03T04:05"`)
	b.click("Ask")
	b.see("[aria-label=Why]", "2001-02-0", "Back to now")

	b.do(chromedp.Click("[aria-label=Schedule] button"))
	b.see("[aria-label=Schedule]", "Resume")
	job, err := e.Job(t.Context(), "sync")
	must(t, err)
	if job.Paused || !job.Triggers[0].Paused || job.Triggers[1].Paused {
		t.Errorf("want only the first trigger paused: %+v", job.Job)
	}

	b.open("job", "job", "retired")
	b.see("h1", "retired")
	b.click("Resume")
	b.see("dialog", "only an edit can resume it")
}

func TestBehindAPrefixAndThroughAnOutage(t *testing.T) {
	b := launch(t)
	e := start(t, gated)
	target, err := url.Parse(e.URL)
	must(t, err)
	relay, outage := httputil.NewSingleHostReverseProxy(target), make(chan struct{}, 1)
	proxy := httptest.NewServer(http.StripPrefix("/ops/cron", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(outage) > 0 {
			panic(http.ErrAbortHandler)
		}
		relay.ServeHTTP(w, r)
	})))
	t.Cleanup(proxy.Close)
	b.visit(proxy.URL+"/ops/cron", "#token="+fullToken)
	b.open("run", "run", e.trigger("report", nil))
	b.see(".output", "begin")

	b.expect("net::ERR_")
	outage <- struct{}{}
	proxy.CloseClientConnections()
	b.see(".banner", "The scheduler cannot be reached.")
	b.see(".output", "begin")
	e.write("go", "")
	<-outage
	b.await(`!document.querySelector(".banner") && document.querySelector(".output").innerText === "begin \nend"`)
}

func TestTenThousandJobsAndARefreshThatDisturbsNothing(t *testing.T) {
	b := launch(t)
	var config strings.Builder
	config.WriteString("jobs:\n")
	for i := range 10_000 {
		fmt.Fprintf(&config, "  - {name: job-%04d, command: 'true', every: 24h}\n", i)
	}
	e := start(t, config.String())
	b.signIn(e)
	b.click("Timeline")
	b.see("footer", "1–25 of 10,000")
	b.click("Jobs")
	b.see("footer", "1–50 of 10,000")
	b.click("Next")
	b.see("main", "job-0050", "51–100 of 10,000")
	b.click("Previous")
	b.see("main", "job-0000", "1–50 of 10,000")

	// One event with its text, as a keyboard sends it. KeyEvent would type the slash regardless.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "/", Text: "/"})
	must(t, err)
	b.do(chromedp.KeyEvent("job-99"))
	b.see("footer", "1–50 of 100")
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	eval[bool](b, "scrollTo(0, 300), true")
	_, err = e.Pause(t.Context(), client.Selection{Job: "job-9901"})
	must(t, err)
	b.see("tbody", "Paused")
	const where = `[document.activeElement.value, document.activeElement.selectionStart, scrollY].join()`
	if got, want := eval[string](b, where), "job-99,5,300"; got != want {
		t.Errorf("after a refresh the text, the caret and the scroll are %s, want %s", got, want)
	}
}
