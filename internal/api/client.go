package api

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
	"reflect"
	"strings"
	"time"
)

// ErrUnreachable is wrapped by the error of a request that was never sent, since nothing listens.
var ErrUnreachable = errors.New("cannot reach the scheduler")

// Client calls one scheduler. A refusal comes back as an *Error.
type Client struct {
	// URL has no Prefix, and no slash at its end.
	URL   string
	Token string
	HTTP  *http.Client
}

// Local returns a client of the engine with that state folder.
func Local(stateDir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dialSocket(ctx, SocketPath(stateDir))
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		return conn, nil
	}
	return &Client{URL: "http://sidereal", HTTP: &http.Client{Transport: &http.Transport{DialContext: dial}}}
}

// Remote returns a client of the engine at an http or https URL.
func Remote(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a scheduler's URL; write one like http://127.0.0.1:7433", address)
	}
	// A redirect would turn a change into a read.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), Prefix)
	return &Client{URL: address, Token: token, HTTP: &http.Client{CheckRedirect: stay}}, nil
}

// request is one call. Any of its fields but the route may be zero.
type request struct {
	route       Route
	run         string
	query, body any
}

func call[Reply any](ctx context.Context, c *Client, r request) (reply Reply, err error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&reply); err != nil {
		return reply, fmt.Errorf("read the scheduler's reply: %w", err)
	}
	return reply, nil
}

// stream hands each server-sent event to use, until that fails or the stream ends.
func stream[Item any](ctx context.Context, c *Client, r request, use func(Item) error) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read from the scheduler: %w", err)
		}
		if text, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			var item Item
			if err := json.Unmarshal(text, &item); err != nil {
				return fmt.Errorf("read from the scheduler: %w", err)
			}
			if err := use(item); err != nil {
				return err
			}
		}
	}
}

func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(string(r.route), " ")
	path = Prefix + strings.Replace(path, "{run}", url.PathEscape(r.run), 1)
	if r.query != nil {
		values := url.Values{}
		addQuery(values, reflect.ValueOf(r.query))
		path += "?" + values.Encode()
	}
	var body bytes.Buffer
	if r.body != nil {
		if err := json.NewEncoder(&body).Encode(r.body); err != nil {
			return nil, err
		}
	}
	return c.send(ctx, method, path, &body)
}

func (c *Client) send(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		err = plainly(err)
		if method != http.MethodGet && !errors.Is(err, ErrUnreachable) {
			err = fmt.Errorf("%w; %s", err, MayHaveTakenEffect)
		}
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := &Error{Status: resp.StatusCode}
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(refusal) != nil || refusal.Detail == "" {
		refusal.Detail = fmt.Sprintf("%s answered %s; is that a scheduler's address?", req.URL.Host, resp.Status)
	}
	return nil, refusal
}

// plainly drops the URL from a failed request's error, and marks one that was never sent.
func plainly(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && !errors.Is(err, ErrUnreachable) {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return err
}

// addQuery adds the fields of a query that are not zero, by their tags.
func addQuery(values url.Values, query reflect.Value) {
	for field, value := range query.Fields() {
		if field.Anonymous {
			addQuery(values, value)
			continue
		}
		if value.IsZero() {
			continue
		}
		switch name := field.Tag.Get("query"); v := value.Interface().(type) {
		case time.Time:
			values.Set(name, v.UTC().Format(time.RFC3339Nano))
		case []string:
			values.Set(name, strings.Join(v, ","))
		default:
			values.Set(name, fmt.Sprint(v))
		}
	}
}
