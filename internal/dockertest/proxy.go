package dockertest

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync"
	"testing"
)

// Socket returns the path of the Docker Engine's socket.
func Socket() string {
	return cmp.Or(strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://"), "/var/run/docker.sock")
}

// Proxy forwards requests from a private socket to the Docker Engine.
type Proxy struct {
	// Host is a value for DOCKER_HOST.
	Host string
	// streams is the set of the *context.CancelFunc of the long requests in progress.
	streams sync.Map
}

// StartProxy starts a Proxy, and stops it when the test ends.
func StartProxy(tb testing.TB) *Proxy {
	tb.Helper()
	Require(tb)
	p := new(Proxy)
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = "docker"
		},
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", Socket()) },
		},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if r.Header.Get("Upgrade") != "" || strings.HasSuffix(r.URL.Path, "/wait") {
			p.streams.Store(&cancel, nil)
			defer p.streams.Delete(&cancel)
		}
		forward.ServeHTTP(w, r.WithContext(ctx))
	}))
	dir, err := os.MkdirTemp("", "proxy") //nolint:usetesting // A test's own folder can be too long for a socket's path.
	must(tb, err)
	tb.Cleanup(func() { os.RemoveAll(dir) })
	must(tb, server.Listener.Close())
	server.Listener, err = net.Listen("unix", dir+"/docker.sock")
	must(tb, err)
	server.Start()
	tb.Cleanup(server.Close)
	p.Host = "unix://" + dir + "/docker.sock"
	return p
}

// CloseStreams closes the connections that are attached to a command or that wait for a container.
func (p *Proxy) CloseStreams() {
	for cancel := range p.streams.Range {
		(*cancel.(*context.CancelFunc))()
	}
}
