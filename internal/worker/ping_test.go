package worker

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// monitor serves the URL in $WORKER_TEST_PING, and returns what it has been asked so far.
func monitor(t *testing.T, answer http.HandlerFunc) func() []string {
	var mu sync.Mutex
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, strings.TrimPrefix(r.URL.String(), "/hunter2"))
		mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("WORKER_TEST_PING", server.URL+"/hunter2")
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(asked)
	}
}

type sinkFunc func(event.Event)

func (f sinkFunc) Publish(events ...event.Event) {
	for _, e := range events {
		f(e)
	}
}

// TestPingsAgreeWithTheCore has the real engine decide which failure is the last.
func TestPingsAgreeWithTheCore(t *testing.T) {
	const start, fail = "/start?x=1 ", "/fail?x=1"
	for keys, want := range map[string]string{
		`command: "true"`:  start + "?x=1",
		`command: "false"`: start + fail,
		`command: "false", retry: {attempts: 3, delay: 1ms}`:                     strings.Repeat(start, 3) + fail,
		`command: "[ $SIDEREAL_ATTEMPT = 2 ]", retry: {attempts: 3, delay: 1ms}`: start + start + "?x=1",
		`plugin: probe, data: {do: give up}, retry: {attempts: 3}`:               start + fail,
		`plugin: probe, data: {do: wait, text: 1ms}`:                             strings.Repeat(start, model.MaxRequestedAttempts) + fail,
		`plugin: probe, data: {do: wait, text: 1ms}, retry: {attempts: 2}`:       start + start + fail,
		`plugin: probe, group: guarded`:                                          fail,
	} {
		asked, r := monitor(t, func(http.ResponseWriter, *http.Request) {}), newFixture(t)
		r.load(t, `{jobs: [{name: a, at: startup, ping: "${env:WORKER_TEST_PING}?x=1", `+keys+`}],
  listeners: [{name: broken, veto: true, match: {group: guarded}, command: "false"}]}`)
		r.engine.Events = sinkFunc(func(e event.Event) {
			if e.Kind == event.RunSucceeded || e.Kind == event.RunFailed {
				r.engine.Stop()
			}
		})
		if err := r.engine.Run(t.Context(), r.store, r.Worker, r.cfg); err != nil {
			t.Fatal(err)
		}
		r.pings.senders.Wait()
		if got := strings.Join(asked(), " "); got != want || len(r.warnings) > 0 {
			t.Errorf("%s: pinged %s, with %d warnings", keys, got, len(r.warnings))
		}
	}
}

func TestABrokenMonitorHarmsNoRun(t *testing.T) {
	release := make(chan struct{})
	asked := monitor(t, func(http.ResponseWriter, *http.Request) {
		<-release
		panic(http.ErrAbortHandler)
	})
	r := newFixture(t)
	start := r.load(t, `jobs: [{name: a, plugin: probe, ping: "${env:WORKER_TEST_PING}"}]`)
	for range 3 * maxQueuedPings {
		if got := r.run(t, start); got.Status != model.Succeeded {
			t.Errorf("%+v", got)
		}
	}
	close(release)
	r.pings.senders.Wait()
	if got := asked(); len(got) > 2*maxQueuedPings || got[len(got)-1] != "" {
		t.Errorf("pinged %q", got)
	}
	if e := await(t, r.warnings); len(r.warnings) > 0 || !strings.HasPrefix(e.Summary(), "the ping of a failed: ") || strings.Contains(e.Summary(), "hunter2") {
		t.Errorf("warned %+v, and %d more times", e, len(r.warnings))
	}
}

func TestCloseGivesUpOnAMonitorThatHangs(t *testing.T) {
	monitor(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	r := newFixture(t)
	r.run(t, r.load(t, `jobs: [{name: a, plugin: probe, ping: "${env:WORKER_TEST_PING}"}]`))
	r.Close()
	if len(r.warnings) != 1 || !strings.Contains((<-r.warnings).Error, "in time") {
		t.Error("no warning came")
	}
}

func TestAnIgnoredPingHasFailed(t *testing.T) {
	for body, want := range map[string]string{
		"OK": "", "": "", "Created": "", `{"ok": true, "note": "not found"}`: "",
		"OK (not found)": "no check has this URL", "OK (not found)\n": "no check has this URL", "OK (rate limited)": "too many",
	} {
		monitor(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
		r := newFixture(t)
		result := r.run(t, r.load(t, `jobs: [{name: a, plugin: probe, ping: "${env:WORKER_TEST_PING}"}]`))
		r.pings.senders.Wait()
		warning := ""
		if len(r.warnings) > 0 {
			warning = (<-r.warnings).Error
		}
		if result.Status != model.Succeeded || (warning == "") != (want == "") || !strings.Contains(warning, want) {
			t.Errorf("with the answer %q, the run %s and the warning is %q", body, result.Status, warning)
		}
	}
}

// TestASuccessIsPingedOnlyOnceItsStateIsSaved starts two runs from the same
// state. Both change it, so the one that ends second fails.
func TestASuccessIsPingedOnlyOnceItsStateIsSaved(t *testing.T) {
	for attempts, want := range map[string][]string{
		"1": {"", "/fail", "/start", "/start"},
		"2": {"", "", "/start", "/start", "/start"},
	} {
		asked, r := monitor(t, func(http.ResponseWriter, *http.Request) {}), newFixture(t)
		r.load(t, `jobs:
  - name: a
    overlap: allow
    triggers: [{name: x, at: startup}, {name: y, at: startup}]
    retry: {attempts: `+attempts+`, delay: 1ms}
    ping: "${env:WORKER_TEST_PING}"
    command: printf '{"by":"%s"}' "$SIDEREAL_TRIGGER" > "$SIDEREAL_STATE_FILE"`)
		ended := 0
		r.engine.Events = sinkFunc(func(e event.Event) {
			if e.Kind == event.RunSucceeded || e.Kind == event.RunFailed {
				ended++
				if ended == 2 {
					r.engine.Stop()
				}
			}
		})
		if err := r.engine.Run(t.Context(), r.store, r.Worker, r.cfg); err != nil {
			t.Fatal(err)
		}
		r.pings.senders.Wait()
		if got := slices.Sorted(slices.Values(asked())); !slices.Equal(got, want) || len(r.warnings) > 0 {
			t.Errorf("with %s attempts: pinged %q, with %d warnings", attempts, got, len(r.warnings))
		}
	}
}
