package http

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// send writes a request to at most one connection. Closing the response's body returns that connection to the pool.
func (p *pool) send(ctx context.Context, req *request, roots *x509.CertPool) (*http.Response, error) {
	address, err := httpguts.PunycodeHostPort(net.JoinHostPort(req.url.Hostname(), cmp.Or(req.url.Port(), defaultPort(req.url))))
	if err != nil {
		return nil, err
	}
	to := destination{scheme: req.url.Scheme, address: address, hostHeader: req.private.Get("Host"), roots: roots}
	if !req.needsOwnConnection() {
		if conn := p.take(to); conn != nil {
			var written atomic.Bool
			trace := &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }}
			resp, err := p.roundTrip(conn, req.build(httptrace.WithClientTrace(ctx, trace)))
			if err == nil || written.Load() || ctx.Err() != nil {
				return resp, err
			}
			// The connection ended before the headers were complete, so the server has no request.
		}
	}
	built := req.build(ctx)
	built.Close = req.needsOwnConnection()
	conn, err := dial(built, to)
	if err != nil {
		return nil, err
	}
	return p.roundTrip(conn, built)
}

// roundTrip sends a request on one connection. If that fails, it returns only when nothing more can be written.
func (p *pool) roundTrip(conn *connection, req *http.Request) (*http.Response, error) {
	resp, err := conn.client.RoundTrip(req)
	if err != nil {
		conn.close()
		if errors.Is(err, io.EOF) {
			err = errConnectionClosed
		}
		return nil, err
	}
	release := p.release
	if req.Close {
		release = (*connection).close
	}
	resp.Body = &responseBody{ReadCloser: resp.Body, conn: conn, release: release}
	return resp, nil
}

var errConnectionClosed = errors.New("the server closed the connection, and may have received the request")

// responseBody releases its connection when it is closed. It must be closed only once.
type responseBody struct {
	io.ReadCloser
	conn    *connection
	release func(*connection)
}

func (b *responseBody) Close() error {
	err := b.ReadCloser.Close()
	b.release(b.conn)
	return err
}

// needsOwnConnection reports whether the job has turned reuse off, or has credentials that would also apply to later
// requests on the same connection.
func (r *request) needsOwnConnection() bool {
	if httpguts.HeaderValuesContainsToken(r.private["Connection"], "close") {
		return true
	}
	scheme, _, _ := strings.Cut(r.private.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "NTLM") || strings.EqualFold(scheme, "Negotiate")
}

func defaultPort(u *url.URL) string {
	if u.Scheme == "https" {
		return "443"
	}
	return "80"
}
