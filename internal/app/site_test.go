package app_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

const testTimeout = time.Minute

// TestMain lets the test binary be the built-in plugins, as the real one is.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve-plugin" {
		if builtin.Serve(os.Args[2]) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sure returns a call's result. A failure ends the test binary, with the caller's line.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refused(t *testing.T, err error, status int, phrase string) {
	t.Helper()
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Status != status || !strings.Contains(e.Detail, phrase) {
		t.Errorf("got %#v, want %d with %q", err, status, phrase)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// site is a folder with a jobs file, and a whole scheduler running on it.
type site struct {
	*client.Client
	t    testing.TB
	dir  string
	opts app.Options
	// ended has Run's result.
	ended chan error

	mu     sync.Mutex
	events []event.Event
	// seen is how many events the waits have passed.
	seen int
}

func newSite(t testing.TB, jobs string) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.opts = app.Options{ConfigPath: s.path("jobs.yaml"), StateDir: s.path("state"), Events: s, Output: s}
	s.write("jobs.yaml", jobs)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	must(s.t, os.WriteFile(s.path(name+".new"), []byte(content), 0o600))
	must(s.t, os.Rename(s.path(name+".new"), s.path(name)))
}

func (s *site) start() *site {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ended, over := make(chan error, 1), make(chan struct{})
	s.Client, s.ended = client.Local(s.opts.StateDir), ended
	go func() {
		defer close(over)
		ended <- app.Run(ctx, s.opts)
	}()
	s.t.Cleanup(func() {
		_, _ = s.Stop(ctx, client.StopRequest{Now: true, Wait: true}) // It may have stopped already.
		cancel()
		<-over
	})
	s.await(event.SchedulerStarted)
	return s
}

func (s *site) restart() {
	sure(s.Stop(s.t.Context(), client.StopRequest{Wait: true}))
	must(s.t, <-s.ended)
	s.start()
}

func (s *site) Publish(events ...event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, events...)
}

// await returns the next event of that kind.
func (s *site) await(kind event.Kind) (found event.Event) {
	s.t.Helper()
	eventually(s.t, string(kind), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for ; s.seen < len(s.events) && found.Kind != kind; s.seen++ {
			found = s.events[s.seen]
		}
		if found.Kind != kind && len(s.ended) > 0 {
			s.t.Fatalf("the scheduler ended before %s: %v", kind, <-s.ended)
		}
		return found.Kind == kind
	})
	return found
}

func (s *site) all(kind event.Kind) (found []event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found
}

// url is where the port was last opened.
func (s *site) url() string {
	opened := s.all(client.EventListening)
	words := strings.Fields(opened[len(opened)-1].Note)
	return words[len(words)-1]
}

func (s *site) remote(token string) *client.Client { return sure(client.Remote(s.url(), token)) }

func (s *site) reload(jobs string) client.Reloaded {
	s.write("jobs.yaml", jobs)
	return sure(s.Reload(s.t.Context()))
}

// run triggers a job, and returns how that ended and what it printed.
func (s *site) run(r client.TriggerRequest) (client.Run, string) {
	return s.follow(sure(s.Trigger(s.t.Context(), r)).Run, 0)
}

func (s *site) follow(run string, from int64) (client.Run, string) {
	var text strings.Builder
	record := sure(s.Follow(s.t.Context(), run, from, func(o client.Output) error {
		for _, line := range o.Lines {
			text.WriteString(line.Line + "\n")
		}
		return nil
	}))
	return record, text.String()
}

// send makes a request as any client might. Headers are names and values in turn.
func send(t *testing.T, c *client.Client, method, path, body string, headers ...string) (status int, reply string) {
	t.Helper()
	req := sure(http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader(body)))
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	resp, err := c.HTTP.Do(req)
	must(t, err)
	defer resp.Body.Close()
	if strings.HasSuffix(req.URL.Path, "/events") && resp.StatusCode == http.StatusOK {
		return resp.StatusCode, "" // It has no end.
	}
	return resp.StatusCode, string(sure(io.ReadAll(resp.Body)))
}
