//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

func TestEachHTTPVetoHasItsOwnIdempotencyKey(t *testing.T) {
	t.Parallel()
	keys := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { keys <- r.Header.Get("Idempotency-Key") }))
	defer server.Close()
	s := newTestDir(t, `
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

func TestAVetoedFileIsNotAnsweredWithAReplay(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	answers := map[string]int{}
	// The server vetoes twice, and repeats its answer for a key that it has seen.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		key := r.Header.Get("Idempotency-Key")
		if answers[key] == 0 {
			answers[key] = http.StatusPreconditionFailed
			if len(answers) > 2 {
				answers[key] = http.StatusOK
			}
		}
		w.WriteHeader(answers[key])
	}))
	defer server.Close()
	s := newTestDir(t, `
jobs: [{name: import, watch: in/*, settle: 50ms, command: "true"}]
listeners: [{name: guard, veto: true, plugin: http, data: {url: "${env:SERVER}"}}]
`)
	s.env = []string{"SERVER=" + server.URL, "NO_PROXY=*"}
	s.write("in/a", "")
	s.start().await(succeeded("import"))
}
