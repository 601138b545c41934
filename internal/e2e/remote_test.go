//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestEachHTTPVetoHasItsOwnIdempotencyKey(t *testing.T) {
	t.Parallel()
	keys := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { keys <- r.Header.Get("Idempotency-Key") }))
	defer server.Close()
	s := newSite(t, `
jobs: [{name: charge, at: startup, plugin: http, data: {url: "${env:SERVER}"}}]
listeners:
  - {name: first, veto: true, plugin: http, data: {url: "${env:SERVER}"}}
  - {name: second, veto: true, plugin: http, data: {url: "${env:SERVER}"}}
`)
	s.env = []string{"SERVER=" + server.URL, "NO_PROXY=*"}
	s.start().await(succeeded("charge"))
	distinct := map[string]bool{}
	for range 3 {
		distinct[receive(s, keys)] = true
	}
	if len(distinct) != 3 {
		t.Errorf("the job and its two vetoes sent the keys %v", distinct)
	}
}
