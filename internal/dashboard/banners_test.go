package dashboard_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestCancelButtonsAndSchedulerBanners(t *testing.T) {
	b := launch(t)
	// The scheduler must still be stopping, and answering, when the test ends.
	e := start(t, `scheduler: {shutdown_timeout: 1h}
thread_pools: {default: {size: 1}}
jobs:
  - {name: slow, command: "printf 'no end yet'; until [ -e go ]; do sleep 0.05; done"}
  - {name: tick, every: 200ms, command: "true"}`)
	var diskFull atomic.Bool
	b.visit(withEditedStatus(t, e, func(status *client.Status) {
		if diskFull.Load() {
			status.StoreError = "the disk is full"
			// A real run takes over 10 minutes to count as stuck.
			status.Stuck = status.Running
			status.Counts.Stuck = len(status.Stuck)
		}
	}), "#token="+fullToken)
	expect := func(run string, want client.RunStatus) {
		t.Helper()
		if got, err := e.Run(t.Context(), run); err != nil || got.Status != want {
			t.Fatalf("the run is %s, want %s (%v)", got.Status, want, err)
		}
	}
	running, queued := e.trigger("slow", nil), e.trigger("slow", nil)
	b.open("run", "run", running)
	b.see(".output", "no end yet")

	b.click("Jobs")
	b.see("tbody", "Waiting")
	b.click("slow")
	b.click("Cancel queued")
	b.see("dialog", "1 queued run of slow")
	b.click("Yes, cancel")
	b.await(`!document.querySelector("dialog")`)
	expect(queued, client.Cancelled)
	expect(running, client.Running)
	b.click("Cancel")
	b.click("Yes, cancel")
	e.awaitEnd(running)
	expect(running, client.Cancelled)

	b.open("run", "run", e.trigger("slow", nil))
	b.see("h1", "Running")
	diskFull.Store(true)
	_, err := e.Stop(t.Context(), client.StopRequest{})
	must(t, err)
	b.see(".banner", "The store cannot be written.", "the disk is full", "The scheduler is stopping.")
	b.click("Overview")
	b.see("h1", "stuck")
	b.see("[aria-label=Stuck]", "slow", "Running for")
}

// withEditedStatus returns the address of a proxy to the engine, which passes each status through edit.
func withEditedStatus(t *testing.T, e *engine, edit func(*client.Status)) string {
	target, err := url.Parse(e.URL)
	must(t, err)
	relay := httputil.NewSingleHostReverseProxy(target)
	relay.ModifyResponse = func(reply *http.Response) error {
		if reply.Request.URL.Path != client.Prefix+"/status" {
			return nil
		}
		defer reply.Body.Close()
		var status client.Status
		if err := json.NewDecoder(reply.Body).Decode(&status); err != nil {
			return err
		}
		edit(&status)
		text, err := json.Marshal(status)
		reply.Body = io.NopCloser(bytes.NewReader(text))
		reply.Header.Del("Content-Length")
		return err
	}
	proxy := httptest.NewServer(relay)
	t.Cleanup(proxy.Close)
	return proxy.URL
}
