package waitfor

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// TestMain names a proxy that refuses everything, so the tests pass only if loopback goes round it.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	os.Setenv("HTTP_PROXY", proxy.URL)
	m.Run()
}

func TestWaitsForASuccess(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch asked.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	defer server.Close()
	if err := Wait(t.Context(), server.URL+"/healthz"); err != nil || asked.Load() != 3 {
		t.Errorf("%v, after %d requests", err, asked.Load())
	}
	if err := Wait(t.Context(), "tcp://"+server.Listener.Addr().String()); err != nil || asked.Load() != 3 {
		t.Errorf("over tcp: %v, after %d requests", err, asked.Load())
	}
}

func TestEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	if err := Wait(ctx, server.URL+"/?key=hunter2"); !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestRefusesWhatCanNeverAnswer(t *testing.T) {
	for _, address := range []string{"", "localhost:80", "tcp://localhost", "ftp://localhost", "http://", "http://a b/hunter2"} {
		if err := Wait(t.Context(), address); err == nil || !strings.Contains(err.Error(), "tcp://HOST:PORT") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
