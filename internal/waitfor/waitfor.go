// Package waitfor waits until the application beside the scheduler answers.
package waitfor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// The pause between probes doubles from minBackoff to maxBackoff.
	minBackoff   = 50 * time.Millisecond
	maxBackoff   = time.Second
	probeTimeout = 5 * time.Second
)

// Wait returns nil once an http or https address answers with a 2xx status, or
// a tcp address accepts a connection. It fails only for an address that can never do
// that, or when ctx ends. Its errors leave out the address, which may hold a secret.
func Wait(ctx context.Context, address string) error {
	probe, err := newProbe(address)
	if err != nil {
		return err
	}
	for pause := minBackoff; ; pause = min(2*pause, maxBackoff) {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := probe(probeCtx)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w; the last try: %w", context.Cause(ctx), err)
		}
	}
}

func newProbe(address string) (func(context.Context) error, error) {
	switch u, err := url.Parse(address); {
	case err != nil || u.Hostname() == "":
	case u.Scheme == "http" || u.Scheme == "https":
		return func(ctx context.Context) error { return get(ctx, address) }, nil
	case u.Scheme == "tcp" && u.Port() != "":
		return func(ctx context.Context) error { return dial(ctx, u.Host) }, nil
	}
	return nil, errors.New("wait_for is not an address; write http://HOST/PATH, https://HOST/PATH or tcp://HOST:PORT")
}

func dial(ctx context.Context, hostPort string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort)
	if err == nil {
		conn.Close()
	}
	return err
}

// get uses the proxy variables, except for a loopback address.
func get(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The outer error quotes the address.
	}
	response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
