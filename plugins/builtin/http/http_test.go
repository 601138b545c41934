package http

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remotetest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

type data = remotetest.Data

// site is a server that keeps the requests that it gets.
type site struct {
	*httptest.Server
	mu   sync.Mutex
	seen []visit
}

type visit struct {
	*http.Request
	body string
}

// serve starts a site with start, one of httptest's methods.
func serve(t *testing.T, start func(*httptest.Server), reply http.HandlerFunc) *site {
	s := new(site)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, visit{r, string(body)})
		s.mu.Unlock()
		if reply != nil {
			reply(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func plain(t *testing.T, reply http.HandlerFunc) *site {
	return serve(t, (*httptest.Server).Start, reply)
}

func secure(t *testing.T, reply http.HandlerFunc) *site {
	return serve(t, (*httptest.Server).StartTLS, reply)
}

func (s *site) visits(t *testing.T, want int) []visit {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.seen) != want {
		t.Fatalf("the server got %d requests, want %d", len(s.seen), want)
	}
	return slices.Clone(s.seen)
}

// hook is a URL of the site with a secret in each part.
func (s *site) hook() string {
	return strings.Replace(s.URL, "://", "://user:secret@", 1) + "/secret?key=secret"
}

// expect runs a job, whose error must hold the given text and no secret.
func expect(t *testing.T, d data, run sdk.Run, want remotetest.Outcome, text string) {
	t.Helper()
	got, err := remotetest.Run(t.Context(), t, new(Job), d, run)
	if got != want || err != nil && (!strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "secret")) {
		t.Errorf("%v: %s (%v), want %s (%s)", d, got, err, want, text)
	}
}

func TestMethodAndBody(t *testing.T) {
	for _, c := range []struct {
		data               data
		method, kind, body string
	}{
		{data{}, "GET", "", ""},
		{data{"method": "delete"}, "DELETE", "", ""},
		{data{"body": ""}, "POST", "text/plain; charset=utf-8", ""},
		{data{"body": remotetest.Awkward, "method": "PUT"}, "PUT", "text/plain; charset=utf-8", remotetest.Awkward},
		{data{"body": "a,b", "headers": data{"content-type": "text/csv"}}, "POST", "text/csv", "a,b"},
		{data{"json": json.RawMessage(`[12345678901234567890,1.10]`)}, "POST", "application/json", `[12345678901234567890,1.10]`},
	} {
		s := plain(t, nil)
		c.data["url"] = s.URL
		expect(t, c.data, sdk.Run{}, "ok", "")
		got := s.visits(t, 1)[0]
		if got.Method != c.method || got.Header.Get("Content-Type") != c.kind || got.body != c.body {
			t.Errorf("%v: sent %s %v %q", c.data, got.Method, got.Header, got.body)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	s := plain(t, nil)
	text := remotetest.Awkward
	expect(t, data{"url": s.URL + "/a%2Fb?z=1&a=b c\n", "query": data{text: text}, "json": data{"text": text}}, sdk.Run{}, "ok", "")
	got := s.visits(t, 1)[0]
	var body map[string]string
	if err := json.Unmarshal([]byte(got.body), &body); err != nil || !maps.Equal(body, map[string]string{"text": text}) {
		t.Errorf("the body is %s (%v)", got.body, err)
	}
	if query := got.URL.Query(); len(query) != 3 || query.Get(text) != text || !strings.HasPrefix(got.RequestURI, "/a%2Fb?z=1&a=b%20c&") {
		t.Errorf("asked for %s", got.RequestURI)
	}
}

func TestHeaders(t *testing.T) {
	s := plain(t, nil)
	const trace = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	expect(t, data{"url": s.hook(), "headers": data{"x-note": `"$(id)"`, "host": "app.internal"}}, sdk.Run{TraceParent: trace}, "ok", "")
	got := s.visits(t, 1)[0]
	for name, want := range map[string]string{"Idempotency-Key": "r1", "Traceparent": trace, "X-Note": `"$(id)"`} {
		if got.Header.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, got.Header.Get(name), want)
		}
	}
	if user, password, _ := got.BasicAuth(); user != "user" || password != "secret" || got.Host != "app.internal" {
		t.Errorf("logged in to %s as %s:%s", got.Host, user, password)
	}
}

func TestBadDataSendsNothing(t *testing.T) {
	s := plain(t, nil)
	for text, d := range map[string]data{
		"line break":                      {"url": s.hook(), "headers": data{"X-A": "secret\r\nX-B: b"}},
		"not the name":                    {"url": s.hook(), "headers": data{"X A": "a"}},
		"set automatically from the body": {"url": s.hook(), "headers": data{"content-length": "1"}},
		"one body":                        {"url": s.hook(), "body": "", "json": 1},
		"not a valid URL":                 {"url": s.URL + "/secret%zz"},
		"must start with":                 {"url": strings.Replace(s.hook(), "http", "ftp", 1)},
		"leaves no time":                  {"url": s.hook(), "timeout": "0"},
	} {
		expect(t, d, sdk.Run{}, "permanent", text)
	}
	s.visits(t, 0)
}

func TestCertificates(t *testing.T) {
	s := secure(t, nil)
	_, dir := remotetest.Certificate(t)
	if err := os.WriteFile(filepath.Join(dir, "empty.pem"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	run := sdk.Run{Dir: dir}
	expect(t, data{"url": s.hook()}, run, "failed", "certificate")
	expect(t, data{"url": s.hook(), "ca": "empty.pem"}, run, "failed", "holds no certificate")
	expect(t, data{"url": s.hook(), "ca": "lost.pem"}, run, "failed", "cannot read ca")
	s.visits(t, 0)
	expect(t, data{"url": s.hook(), "ca": "ca.pem"}, run, "ok", "")
	expect(t, data{"url": s.hook(), "ca": filepath.Join(dir, "ca.pem")}, sdk.Run{}, "ok", "")
}

func TestTimeoutAndCancel(t *testing.T) {
	silent := plain(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	stalled := plain(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for _, s := range []*site{silent, stalled} {
		expect(t, data{"url": s.hook(), "timeout": "100ms"}, sdk.Run{}, "failed", "within 100ms")
	}
	ctx, cancel := context.WithCancel(t.Context())
	s := plain(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := remotetest.Run(ctx, t, new(Job), data{"url": s.URL}, sdk.Run{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run ended with %v", err)
	}
}

// A kept connection is where net/http would send a request again.
func TestDroppedRequestIsNotSentAgain(t *testing.T) {
	s := plain(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			w.Header().Set("Location", "/secret")
			w.WriteHeader(http.StatusTemporaryRedirect)
		case "/secret":
			panic(http.ErrAbortHandler)
		}
	})
	expect(t, data{"url": s.URL}, sdk.Run{}, "ok", "")
	expect(t, data{"url": s.hook(), "method": "POST"}, sdk.Run{}, "failed", "no answer from")
	expect(t, data{"url": s.URL + "/moved", "method": "POST"}, sdk.Run{}, "failed", "no answer from")
	s.visits(t, 4)
}
