package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/net/netutil"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/unixsocket"
)

// listener is an address that is being served.
type listener struct {
	net.Listener
	server *http.Server
	// asked is the address as the config has it, and cert is nil without TLS.
	asked string
	cert  *atomic.Pointer[tls.Certificate]
}

// Port says how to listen on TCP.
type Port struct {
	// Listen is host:port, or empty for no port.
	Listen string
	// Cert and Key are the paths of PEM files, or empty for no TLS.
	Cert, Key string
}

// ListenSocket serves the owner of the state folder, in place of any socket
// that is there. The caller holds the folder's lock.
func (s *Server) ListenSocket(ctx context.Context, stateDir string) error {
	path := client.SocketPath(stateDir)
	_ = os.Remove(path) // If it stays, the bind fails and says so.
	private := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		// On Linux the file is born with this mode. Elsewhere, it gets it below.
		return c.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	l, err := unixsocket.Listen(ctx, private, path)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w; name a folder that can hold a socket with --state-dir", path, err)
	}
	bound, _ := os.Lstat(path) // If it is gone already, the Chmod below fails.
	l = &socketListener{Listener: netutil.LimitListener(l, maxConnections), remove: sync.OnceFunc(func() {
		// Another engine may have its own socket there by now.
		if found, err := os.Lstat(path); err == nil && os.SameFile(found, bound) {
			_ = os.Remove(path)
		}
	})}
	if err := os.Chmod(path, 0o600); err != nil {
		l.Close()
		return fmt.Errorf("make the socket private: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.socket = s.serve(l, s.gate(s.owner))
	return nil
}

type socketListener struct {
	net.Listener
	remove func()
}

func (l *socketListener) Close() error {
	l.remove()
	return l.Listener.Close()
}

// ListenPort brings the TCP port into line with p, and reads its certificate
// again. It returns the address if it has just begun to listen. After an error
// the port is closed, unless all that failed is to renew its certificate.
func (s *Server) ListenPort(ctx context.Context, p Port) (opened net.Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.port != nil && (s.port.asked != p.Listen || (s.port.cert != nil) != (p.Cert != "")) {
		s.retire(&s.port)
	}
	if p.Listen == "" || s.hasEnded() {
		return nil, nil
	}
	var cert *atomic.Pointer[tls.Certificate]
	if p.Cert != "" {
		pair, err := tls.LoadX509KeyPair(p.Cert, p.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot use api.tls: %w; give the PEM files of a certificate and its key", err)
		}
		cert = new(atomic.Pointer[tls.Certificate])
		if s.port != nil {
			cert = s.port.cert
		}
		cert.Store(&pair)
	}
	if s.port != nil {
		return nil, nil
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", p.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot use api.listen: %w; free the port, or choose another", err)
	}
	l = netutil.LimitListener(l, maxConnections)
	if cert != nil {
		current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return cert.Load(), nil }
		l = tls.NewListener(l, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: current})
	}
	s.port = s.serve(l, s.gate(s.bearer))
	s.port.asked, s.port.cert = p.Listen, cert
	return l.Addr(), nil
}
