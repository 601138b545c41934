package http

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remotetest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// moved sends a request for the hook elsewhere, and serves any other.
func moved(status int, location string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/secret" {
			w.Header().Set("Location", location)
			w.WriteHeader(status)
		}
	}
}

func TestRedirectWithinServerKeepsAll(t *testing.T) {
	s := plain(t, moved(308, "/new"))
	expect(t, data{"url": s.hook(), "body": "b", "headers": data{"X-Key": "k"}}, sdk.Run{}, "ok", "")
	got := s.visits(t, 2)[1]
	if _, password, _ := got.BasicAuth(); got.Method != "POST" || got.body != "b" || got.Header.Get("X-Key") != "k" || password != "secret" {
		t.Errorf("sent %s %v %q", got.Method, got.Header, got.body)
	}
}

func TestNoCredentialLeavesItsServer(t *testing.T) {
	_, dir := remotetest.Certificate(t)
	for _, first := range []func(*testing.T, http.HandlerFunc) *site{plain, secure} {
		other := plain(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/a" {
				http.Redirect(w, r, "/b", http.StatusFound)
			}
		})
		s := first(t, moved(302, other.URL+"/a"))
		headers := data{"X-Key": "secret", "Cookie": "secret", "Referer": "secret", "User-Agent": "secret", "Host": "secret"}
		expect(t, data{"url": s.hook(), "ca": "ca.pem", "headers": headers}, sdk.Run{Dir: dir}, "ok", "")
		for _, got := range other.visits(t, 2) {
			if all := fmt.Sprint(got.Host, got.RequestURI, got.Header); strings.Contains(all, "secret") || got.Header.Get("Authorization") != "" {
				t.Errorf("the other server got %s", all)
			}
		}
	}
}

func TestRefusedRedirects(t *testing.T) {
	other := plain(t, nil)
	for _, c := range []struct {
		status         int
		location, want string
	}{
		{301, "/new", "turn the POST into a GET"},
		{302, "/new", "turn the POST into a GET"},
		{303, "/new", "add 303 to expect_status"},
		{307, other.URL + "/secret", "send the body to " + other.URL},
		{307, "/secret%zz", "not an http or https URL"},
		{307, "mailto:secret", "not an http or https URL"},
	} {
		s := plain(t, moved(c.status, c.location))
		expect(t, data{"url": s.hook(), "json": 1}, sdk.Run{}, "permanent", c.want)
		expect(t, data{"url": s.hook(), "json": 1, "expect_status": c.status}, sdk.Run{}, "ok", "")
		s.visits(t, 2)
	}
	other.visits(t, 0)
	loop := plain(t, moved(302, "/secret"))
	expect(t, data{"url": loop.hook()}, sdk.Run{}, "permanent", "after 10 redirects")
	loop.visits(t, 11)
}

func TestOrigins(t *testing.T) {
	home := &url.URL{Scheme: "https", Host: "example.com"}
	for other, same := range map[url.URL]bool{
		{Scheme: "https", Host: "EXAMPLE.com:443"}:  true,
		{Scheme: "https", Host: "api.example.com"}:  false,
		{Scheme: "https", Host: "example.com:8443"}: false,
		{Scheme: "http", Host: "example.com:443"}:   false,
		{Scheme: "http", Host: "example.com"}:       false,
	} {
		if got := origin(&other) == origin(home); got != same {
			t.Errorf("%v is the same server: %v", &other, got)
		}
	}
}
