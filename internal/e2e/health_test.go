//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

// outcomePings starts a fake monitor. It returns its URL, and a channel with the path of each ping except start pings.
func outcomePings(t *testing.T) (string, <-chan string) {
	paths := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/check/start" {
			paths <- r.URL.Path
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/check", paths
}

func (e *engine) expectPings(paths <-chan string, want ...string) {
	e.t.Helper()
	e.until("the pings have arrived", func() bool { return len(paths) >= len(want) })
	for i, path := range want {
		if got := <-paths; got != path {
			e.t.Errorf("ping %d is %s, want %s", i+1, got, path)
		}
	}
}

func TestOneTenantsSuccessDoesNotHideAnothersFailure(t *testing.T) {
	t.Parallel()
	url, pings := outcomePings(t)
	e := newTestDir(t, fmt.Sprintf(`jobs:
  - name: bill
    ping: %s
    command: 'echo "billing $SIDEREAL_DATA_TENANT"; test $SIDEREAL_DATA_TENANT = globex -o -e fixed'
    triggers:
      - {name: acme, at: 2099-01-01, data: {tenant: acme}}
      - {name: globex, at: 2099-01-01, data: {tenant: globex}}
`, url)).start()
	e.expectPrints("trigger bill", `"acme", "globex"`)
	e.expectPrints("try bill", "--trigger")
	e.output("trigger", "bill:acme")
	e.await(event{Event: "job.failing", Trigger: "acme", Summary: "bill:acme is failing: exit status 1"})
	e.output("trigger", "bill:globex", "--wait")
	e.expectPrints("status", "1 job failing", "bill:acme", "sidereal rerun ", "exit status 1")
	e.expectPrints("why bill", "and failed", `trigger "acme"`)
	e.expectPrints("why bill:acme", "bill:acme ran", "and failed")
	e.expectPrints("why bill:globex", "and succeeded")
	e.expectPrints("why bill:acne", `no trigger "acne"`)
	e.expectPrints("logs bill:acme", "billing acme")
	e.stop()
	e.never(event{Event: "job.healthy"})

	e.expectPrints("runs bill:acme -n 1", "failed")
	e.expectPrints("runs bill:acne", `"acne"`)
	e.write("fixed", "")
	e = e.start()
	e.output("trigger", "bill:acme")
	e.await(event{Event: "job.healthy", Summary: "bill:acme is healthy again"})
	e.expectPrints("status", "all is well")
	e.expectPings(pings, "/check/fail", "/check/fail", "/check")
	e.stop()
}
