package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remotetest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	hookSecret  = "hunter2-hook"
	botToken    = "123456:hunter2-bot"
	accessToken = "tk_hunter2"
	routingKey  = "hunter2aaaaaaaaaaaaaaaaaaaaaaaaa"

	rerun = "sidereal rerun 1c9k2v0q7m3ab --wait --state-dir '/srv/my jobs/.sidereal'"
	// markup has the mentions, links and formatting of every service.
	markup = "<!channel> <@U1> @everyone @admin /start <at>Ann</at> {{DATE(2027-01-01T00:00:00Z)}} *b* _i_ ~s~ ||x|| ``` ```` `c` " +
		"[a](https://example.com) <https://example.com|a> <b>&amp;</b> =?UTF-8?B?eA==?= \\"
)

// fields are those of an event.
type fields map[string]any

func failing(changes fields) fields {
	event := fields{
		"time": "2027-01-01T03:00:04Z", "level": "error", "event": "job.failing", "summary": "backup is failing: exit status 1",
		"job": "backup", "trigger": "0 3 * * *", "run": "1c9k2v0q7m3ab", "scheduled_at": "2027-01-01T03:00:00Z", "attempt": 3, "node": "web-1",
		"error": "exit status 1", "output": "connecting\nno database named ap", "inputs": fields{"who": "Ann"}, "key": "order-7", "alert_key": "job:backup",
	}
	maps.Copy(event, changes)
	return event
}

// send runs the plugin against a loopback server, and checks that no secret is in its output or its error.
func send(t *testing.T, name string, event fields, handler http.HandlerFunc) (remotetest.Outcome, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	data := remotetest.Data{"service": name, "url": server.URL + "/hooks/" + hookSecret + "?sig=hunter2%2Bsig"}
	maps.Copy(data, map[string]remotetest.Data{
		"telegram":  {"url": server.URL + "/", "token": botToken + "\n", "chat_id": "-100123"},
		"ntfy":      {"token": accessToken},
		"pagerduty": {"routing_key": routingKey},
	}[name])
	text, err := json.Marshal(event)
	if err != nil {
		t.Fatal(err)
	}
	// json.Marshal would replace invalid UTF-8.
	text = []byte(strings.ReplaceAll(string(text), "INVALID", "\xff\xc3\\ud800"))
	var output strings.Builder
	outcome, err := remotetest.Run(t.Context(), t, new(Job), data, sdk.Run{Event: text, StateDir: "/srv/my jobs/.sidereal", Stdout: &output, Stderr: &output})
	if printed := fmt.Sprint(&output, err); strings.Contains(printed, "hunter2") {
		t.Errorf("%s printed a secret: %s", name, printed)
	}
	return outcome, err
}

// deliver returns what a person sees of an event.
func deliver(t *testing.T, name string, event fields) (shown string) {
	t.Helper()
	_, err := send(t, name, event, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			shown, err = services[name](r, body)
		}
		if err != nil || r.Method != http.MethodPost || !utf8.Valid(body) {
			http.Error(w, fmt.Sprint(r.Method, " ", err), http.StatusBadRequest)
		}
		fmt.Fprint(w, r.RequestURI) // ntfy repeats the topic.
	})
	if err != nil {
		t.Errorf("%s refused the message: %v", name, err)
	}
	return shown
}

func wantText(t *testing.T, name, shown string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			t.Errorf("%s does not show %q in:\n%.3000s", name, part, shown)
		}
	}
}

func TestAMessageTellsTheCauseAndTheNextStep(t *testing.T) {
	for name := range presets {
		wantText(t, name, deliver(t, name, failing(fields{"error": "exit status 1\nsecond line"})),
			"backup is failing: exit status 1", "Job: backup", "Node: web-1", "Scheduled: 2027-01-01T03:00:00Z", "Attempt: 3",
			"Key: order-7", "Inputs: who=Ann", "second line", "connecting\nno database named ap", rerun)
		bare := fields{"time": "2027-01-01T03:00:04Z", "level": "error", "event": "scheduler.error", "summary": "the disk is full"}
		wantText(t, name, deliver(t, name, bare), "the disk is full", "sidereal status")
	}
}

func TestAJobsTextStaysText(t *testing.T) {
	for name := range presets {
		for _, field := range []string{"summary", "job", "trigger", "node", "key", "error", "output"} {
			shown := deliver(t, name, failing(fields{field: markup}))
			wantText(t, name+" "+field, strings.ReplaceAll(shown, zeroWidthSpace, ""), markup)
			wantText(t, name+" "+field, shown, rerun)
		}
		shown := deliver(t, name, failing(fields{"output": "a\x00\x1b[31m\r\u202e\u2028 INVALID b", "job": "a\nNode: other"}))
		if strings.ContainsAny(shown, "\x00\x1b\r\u202e\u2028") || strings.Contains(shown, "\nNode: other") {
			t.Errorf("%s shows control characters: %q", name, shown)
		}
	}
}

func TestHugeEventsAreCutToTheServicesLimits(t *testing.T) {
	for name := range presets {
		for _, filler := range []string{"x", "😀", "`", "<&", "\"\\", "a\n", "INVALID", markup} {
			huge := strings.Repeat(filler, 20_000/len(filler))
			shown := deliver(t, name, failing(fields{
				"summary": "backup is failing: " + huge, "job": huge, "trigger": huge, "node": huge, "key": huge, "alert_key": huge,
				"error": huge, "inputs": fields{"who": huge}, "output": huge + "\nthe real cause\n" + strings.ReplaceAll(huge, "\n", ""),
			}))
			wantText(t, name+" with "+filler, shown, "backup is failing", "2027-01-01T03:00:00Z", "the real cause", rerun)
		}
	}
}

func TestPagerDutyResolvesTheIncidentThatItOpened(t *testing.T) {
	action := func(changes fields) string {
		line, _, _ := strings.Cut(deliver(t, "pagerduty", failing(changes)), "\n")
		return line
	}
	opened := map[string]bool{}
	long := "job:" + strings.Repeat("x", 300)
	for _, key := range []string{"", "job:backup:eu", long + "a", long + "b"} {
		dedupKey, ok := strings.CutPrefix(action(fields{"alert_key": key}), "trigger ")
		if !ok || opened[dedupKey] {
			t.Errorf("%q did not open an incident of its own", key)
		}
		opened[dedupKey] = true
		healthy := fields{"alert_key": key, "event": "job.healthy", "level": "info", "summary": "backup is healthy again", "trigger": "manual"}
		if got := action(healthy); got != "resolve "+dedupKey {
			t.Errorf("%q: the recovery sent %q, want it to resolve %q", key, got, dedupKey)
		}
	}
}

func TestARecoveryHasNoNextStep(t *testing.T) {
	shown := deliver(t, "slack", failing(fields{"event": "job.healthy", "level": "info", "summary": "backup is healthy again", "error": ""}))
	if !strings.Contains(shown, "backup is healthy again") || strings.Contains(shown, "sidereal ") {
		t.Errorf("got:\n%s", shown)
	}
}

func TestARefusalIsExplainedWithoutSecrets(t *testing.T) {
	for name := range presets {
		for status, want := range map[int]remotetest.Outcome{404: "permanent", 503: "failed", 429: "retry after 7s"} {
			got, err := send(t, name, failing(nil), func(w http.ResponseWriter, r *http.Request) {
				if status == http.StatusTooManyRequests {
					w.Header().Set("Retry-After", "7")
				}
				w.WriteHeader(status)
				start, _ := io.ReadAll(io.LimitReader(r.Body, 60))
				fmt.Fprintln(w, "no_service", r.Header.Get("Authorization"), string(start), strings.ReplaceAll(r.URL.Path, "/", `\/`), r.URL.Query().Get("sig"), url.QueryEscape(r.URL.Path))
			})
			if got != want || !strings.Contains(err.Error(), fmt.Sprintf("answered %d %s: no_service", status, http.StatusText(status))) {
				t.Errorf("%s: got %s (%v), want %s", name, got, err, want)
			}
		}
		// net/http quotes a malformed status line in its error.
		got, _ := send(t, name, failing(nil), func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, r.URL.Path, "\r\n\r\n")
				conn.Close()
			}
		})
		if got != "failed" {
			t.Errorf("%s: got %s for a broken server", name, got)
		}
	}
}
