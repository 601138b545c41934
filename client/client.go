package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/unixsocket"
)

// Prefix starts the path of every route, except /healthz, /readyz and /metrics.
const Prefix = "/api/v1"

// JobHeader tells the audit log which job sent a request. Its value is the job's key, escaped as in a query. The
// scheduler reads it only on its socket.
const JobHeader = "Sidereal-Job"

// MayHaveTakenEffect ends the error text of a change whose result is unknown.
const MayHaveTakenEffect = "the change may have taken effect, or may yet do so; check before you repeat it, unless it has a key"

var (
	// ErrUnreachable is wrapped by the error of a request that was not sent, because the connection failed.
	ErrUnreachable = errors.New("cannot reach the scheduler")
	// ErrSchedulerStopped is returned by Follow if the scheduler stops before the run ends.
	ErrSchedulerStopped = errors.New("the scheduler stopped before the run ended")
)

// Error is the body of every reply with a status of 400 or more (RFC 9457).
type Error struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	// Detail gives the cause and how to fix it.
	Detail string `json:"detail"`
}

func (e *Error) Error() string { return e.Detail }

// Time is encoded as RFC 3339 in UTC, with milliseconds if it has any.
type Time struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return append(event.AppendTime([]byte{'"'}, t.Time), '"'), nil
}

// Client calls one scheduler. It is safe for concurrent use.
type Client struct {
	// URL is the scheduler's address, without Prefix or a trailing slash.
	URL   string
	Token string
	HTTP  *http.Client
	// job is the value for JobHeader.
	job string
}

// SocketPath returns the path of the API's socket in a state folder.
func SocketPath(stateDir string) string { return filepath.Join(stateDir, "sidereal.sock") }

// Local returns a client of the scheduler that uses the given state folder. If a job's command
// calls it, the audit log names that job.
func Local(stateDir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := unixsocket.Dial(ctx, SocketPath(stateDir))
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		return conn, nil
	}
	return &Client{URL: "http://sidereal", HTTP: &http.Client{Transport: &http.Transport{DialContext: dial}}, job: url.QueryEscape(os.Getenv("SIDEREAL_JOB"))}
}

// Remote returns a client of the scheduler at an http or https URL.
func Remote(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("%q is not a scheduler's URL; write one like http://127.0.0.1:7433", address)
	}
	// Following a redirect would turn a POST into a GET.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), Prefix)
	return &Client{URL: address, Token: token, HTTP: &http.Client{CheckRedirect: noRedirect}}, nil
}

// call sends a request and decodes its JSON reply. See Client.open for params.
func call[Reply any](ctx context.Context, c *Client, method, path string, params any) (Reply, error) {
	var reply Reply
	body, err := c.open(ctx, method, Prefix+path, params)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&reply); err != nil {
		return reply, fmt.Errorf("read the scheduler's reply: %w", err)
	}
	return reply, nil
}

// stream calls handle for each server-sent event, until handle fails or the stream ends.
func stream[Item any](ctx context.Context, c *Client, path string, query any, handle func(Item) error) error {
	body, err := c.open(ctx, http.MethodGet, Prefix+path, query)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewReader(body)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from the scheduler: %w", err)
		}
		text, ok := bytes.CutPrefix(line, []byte("data: "))
		if !ok {
			continue
		}
		var item Item
		if err := json.Unmarshal(text, &item); err != nil {
			return fmt.Errorf("read from the scheduler: %w", err)
		}
		if err := handle(item); err != nil {
			return err
		}
	}
}

// open sends a request and returns the body of a successful reply. params is nil
// or a struct. It is sent as the JSON body of a POST, and otherwise as the query.
func (c *Client) open(ctx context.Context, method, path string, params any) (io.ReadCloser, error) {
	var body bytes.Buffer
	if params != nil && method == http.MethodPost {
		if err := json.NewEncoder(&body).Encode(params); err != nil {
			return nil, err
		}
	} else if params != nil {
		values := url.Values{}
		addQuery(values, reflect.ValueOf(params))
		path += "?" + values.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.job != "" {
		req.Header.Set(JobHeader, c.job)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, transportError(method, err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	apiErr := &Error{Status: resp.StatusCode}
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(apiErr)
	if err != nil || apiErr.Detail == "" {
		apiErr.Detail = fmt.Sprintf("%s answered %s; is that a scheduler's address?", req.URL.Host, resp.Status)
	}
	return nil, apiErr
}

// transportError removes the URL from err, and says whether the request may have had an effect.
func transportError(method string, err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if errors.Is(err, ErrUnreachable) {
		return err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	if method == http.MethodGet {
		return err
	}
	return fmt.Errorf("%w; %s", err, MayHaveTakenEffect)
}

// addQuery adds each non-zero field of a struct, under the name in its `query` tag.
func addQuery(values url.Values, query reflect.Value) {
	for field, value := range query.Fields() {
		if field.Anonymous {
			addQuery(values, value)
			continue
		}
		if value.IsZero() {
			continue
		}
		name := field.Tag.Get("query")
		switch v := value.Interface().(type) {
		case time.Time:
			values.Set(name, v.UTC().Format(time.RFC3339Nano))
		case []string:
			values.Set(name, strings.Join(v, ","))
		default:
			values.Set(name, fmt.Sprint(v))
		}
	}
}
