package http

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// request is the next request to send. A redirect changes it.
type request struct {
	method string
	url    *url.URL
	body   []byte
	// public headers are sent to any server. private headers are the user's. They
	// override public ones, and are sent only to the origin of the job's URL.
	public, private http.Header
}

func (j *Job) request(run *sdk.Run) (*request, error) {
	target, err := j.target()
	if err != nil {
		return nil, err
	}
	req := &request{method: http.MethodGet, url: target, public: http.Header{"User-Agent": {"sidereal"}}}
	req.public.Set("Idempotency-Key", run.IdempotencyKey())
	if run.TraceParent != "" {
		req.public.Set("Traceparent", run.TraceParent)
	}
	switch {
	case j.Body != nil && j.JSON != nil:
		return nil, errors.New("a request has one body; remove body or json")
	case j.Body != nil:
		req.method = http.MethodPost
		req.body = []byte(*j.Body)
		req.public.Set("Content-Type", "text/plain; charset=utf-8")
	case j.JSON != nil:
		req.method = http.MethodPost
		req.body = j.JSON
		req.public.Set("Content-Type", "application/json")
	}
	req.method = cmp.Or(strings.ToUpper(j.Method), req.method)
	req.private, err = j.headers()
	if err != nil {
		return nil, err
	}
	if user := target.User; user != nil && req.private.Get("Authorization") == "" {
		password, _ := user.Password()
		req.private.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if len(j.Sign) == 0 {
		return req, nil
	}
	return req, req.sign(j.Sign, run.IdempotencyKey(), time.Now())
}

func (j *Job) target() (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(j.URL))
	if err != nil { // err is not used, because it quotes the URL.
		return nil, errors.New("url is not a valid URL; check its port, and percent-encode any line break, any % and the punctuation in a password")
	}
	if !isHTTPURL(target) {
		return nil, errors.New("url must start with http:// or https:// and a host")
	}
	target.RawPath = escapeInvalidBytes(target.RawPath)
	added := url.Values{}
	for name, value := range j.Query {
		added.Set(name, value)
	}
	if target.RawQuery != "" && len(added) > 0 {
		target.RawQuery += "&"
	}
	// Every server reads %20 as a space, but not every server reads + as one.
	target.RawQuery += strings.ReplaceAll(added.Encode(), "+", "%20")
	return target, nil
}

// escapeInvalidBytes percent-encodes the bytes that a path cannot contain, and keeps its escapes. If a raw path has such
// a byte, net/url encodes the decoded path instead, which turns an input's %2F into a slash.
func escapeInvalidBytes(rawPath string) string {
	var escaped strings.Builder
	for _, b := range []byte(rawPath) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func isHTTPURL(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (j *Job) headers() (http.Header, error) {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(j.Headers)) {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("%q is not the name of a header; write NAME: value", name)
		case !httpguts.ValidHeaderFieldValue(j.Headers[name]):
			return nil, fmt.Errorf("the header %s contains a line break or a control character, which is not allowed; send such text in query, body or json", name)
		case strings.EqualFold(name, "Content-Length"), strings.EqualFold(name, "Transfer-Encoding"):
			return nil, fmt.Errorf("the header %s is set automatically from the body; remove it", name)
		}
		header.Add(name, j.Headers[name])
	}
	return header, nil
}

func (r *request) build(ctx context.Context) *http.Request {
	target := *r.url
	target.User = nil
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	req := &http.Request{Method: r.method, URL: &target, Host: r.private.Get("Host"), Header: r.public.Clone()}
	maps.Copy(req.Header, r.private)
	if len(r.body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(r.body))
		req.ContentLength = int64(len(r.body))
	}
	return req.WithContext(ctx)
}

func isRedirect(resp *http.Response) bool {
	return resp.Header.Get("Location") != "" && slices.Contains([]int{301, 302, 303, 307, 308}, resp.StatusCode)
}

// redirect changes the request's URL to resp's Location, or returns why that is not allowed.
func (r *request) redirect(resp *http.Response) error {
	next, err := resp.Location()
	if err != nil || !isHTTPURL(next) {
		return errors.New("a redirect to something that is not an http or https URL")
	}
	keepsMethod := resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
	if !keepsMethod && r.method != http.MethodGet && r.method != http.MethodHead {
		return fmt.Errorf("a redirect that would turn the %s into a GET; set url to the final address, or add %d to expect_status if it means success", r.method, resp.StatusCode)
	}
	if origin(next) != origin(r.url) {
		if len(r.body) > 0 {
			return fmt.Errorf("a redirect that would send the body to %s; if it belongs there, set url to the final address", origin(next))
		}
		r.private = nil
	}
	r.url = next
	return nil
}

func origin(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), ":"+defaultPort(u))
}
