package http

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remotetest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func TestOutcomes(t *testing.T) {
	const date = "Mon, 01 Mar 2027 09:00:00 GMT"
	for _, c := range []struct {
		status     int
		retryAfter string
		expect     any
		run        sdk.Run
		want       remotetest.Outcome
	}{
		{status: 204, want: "ok"},
		{status: 200, retryAfter: "5", want: "ok"},
		{status: 304, want: "failed"},
		{status: 400, want: "permanent"},
		{status: 404, want: "permanent"},
		{status: 408, want: "failed"},
		{status: 429, want: "failed"},
		{status: 500, want: "failed"},
		{status: 404, expect: []int{200, 404}, want: "ok"},
		{status: 202, expect: 200, want: "failed"},
		{status: 412, want: "permanent"},
		{status: 412, run: sdk.Run{Veto: true}, want: "veto"},
		{status: 500, run: sdk.Run{Veto: true}, want: "failed"},
		{status: 429, retryAfter: "120", want: "retry after 2m0s"},
		{status: 403, retryAfter: "120", want: "retry after 2m0s"},
		{status: 429, retryAfter: "120", run: sdk.Run{LastAttempt: true}, want: "failed"},
		{status: 503, retryAfter: "Mon, 01 Mar 2027 09:05:00 GMT", want: "retry after 5m0s"},
		{status: 503, retryAfter: "Mon, 01 Mar 2027 08:00:00 GMT", want: "failed"},
		{status: 503, retryAfter: "99999999999999999999", want: "retry after 24h0m0s"},
		{status: 503, retryAfter: "-1", want: "failed"},
	} {
		s := plain(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", date)
			w.Header().Set("Retry-After", c.retryAfter)
			http.Error(w, r.RequestURI, c.status)
		})
		d := data{"url": s.hook()}
		if c.expect != nil {
			d["expect_status"] = c.expect
		}
		expect(t, d, c.run, c.want, http.StatusText(c.status))
		s.visits(t, 1)
	}
}

func TestRetryAfterWithoutDate(t *testing.T) {
	header := http.Header{"Retry-After": {time.Now().Add(2 * time.Hour).UTC().Format(http.TimeFormat)}}
	if got := retryAfter(header).Round(time.Hour); got != 2*time.Hour {
		t.Errorf("got %v", got)
	}
}

func TestResponseIsOutput(t *testing.T) {
	const truncated = "the response is over 256 KiB; the rest is not shown\n"
	start := strings.Repeat("x", 256<<10)
	for _, c := range []struct {
		reply          http.HandlerFunc
		want           remotetest.Outcome
		stdout, stderr string
	}{
		{func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no disk", 500) }, "failed", "no disk\n", ""},
		{func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
			_, _ = io.WriteString(w, "half")
		}, "failed", "half", ""},
		{func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat("x", 1<<20))
		}, "ok", start, truncated},
		{func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat("x", 1<<20))
			panic(http.ErrAbortHandler)
		}, "failed", start, truncated},
		{func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("x", 4096))
			}
		}, "failed", start, truncated},
	} {
		var stdout, stderr strings.Builder
		expect(t, data{"url": plain(t, c.reply).hook()}, sdk.Run{Stdout: &stdout, Stderr: &stderr}, c.want, "answered")
		if stdout.String() != c.stdout || stderr.String() != c.stderr {
			t.Errorf("printed %.20q (%d bytes) and %q", stdout.String(), stdout.Len(), stderr.String())
		}
	}
}
