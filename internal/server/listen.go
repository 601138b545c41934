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
	// configured is the address as written in the config. cert is nil without TLS.
	configured string
	cert       *atomic.Pointer[tls.Certificate]
}

// Port says how to listen on TCP.
type Port struct {
	// Listen is host:port, or empty for no port.
	Listen string
	// Cert and Key are the paths of PEM files, or empty for no TLS.
	Cert, Key string
}

// ListenSocket listens on the socket in the state folder, and replaces any
// socket that is there. It closes the Server's previous socket. After Close it
// does nothing. The caller must hold the folder's lock.
func (s *Server) ListenSocket(ctx context.Context, stateDir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed() {
		return nil
	}
	s.closeListener(&s.socket)
	path := client.SocketPath(stateDir)
	_ = os.Remove(path) // If this fails, Listen reports it.
	private := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		// On Linux this sets the mode before the file exists. Other systems need the Chmod below.
		return c.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
	}}
	l, err := unixsocket.Listen(ctx, private, path)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w; name a folder that can hold a socket with --state-dir", path, err)
	}
	bound, _ := os.Lstat(path) // If it is gone already, the Chmod below fails.
	l = &socketListener{Listener: netutil.LimitListener(&peerListener{Listener: l}, maxConnections), remove: sync.OnceFunc(func() {
		// Another process may have replaced the socket with its own.
		if found, err := os.Lstat(path); err == nil && os.SameFile(found, bound) {
			_ = os.Remove(path)
		}
	})}
	if err := os.Chmod(path, 0o600); err != nil {
		l.Close()
		return fmt.Errorf("make the socket private: %w", err)
	}
	s.socket = s.serve(l, s.handler(socketCaller))
	return nil
}

// socketListener deletes its file when it is closed.
type socketListener struct {
	net.Listener
	remove func()
}

func (l *socketListener) Close() error {
	l.remove()
	return l.Listener.Close()
}

// ListenPort opens, moves or closes the TCP port to match p, and reloads its
// certificate. It returns the address if it opened a new port. After an error the
// port is closed, unless only the reload of its certificate failed.
func (s *Server) ListenPort(ctx context.Context, p Port) (opened net.Addr, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.port != nil && (s.port.configured != p.Listen || (s.port.cert != nil) != (p.Cert != "")) {
		s.closeListener(&s.port)
	}
	if p.Listen == "" || s.isClosed() {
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
	s.port = s.serve(l, s.handler(s.tokenCaller))
	s.port.configured = p.Listen
	s.port.cert = cert
	return l.Addr(), nil
}
