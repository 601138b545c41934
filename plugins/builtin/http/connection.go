package http

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"syscall"
	"time"
)

// A busy connection is replaced after a random time in this range, so that a change in DNS takes effect.
const (
	minConnectionAge = 2 * time.Minute
	maxConnectionAge = 5 * time.Minute
)

// connection is one HTTP/1.1 connection. Unlike http.Transport, an http.ClientConn never sends a request again.
type connection struct {
	to     destination
	client *http.ClientConn
	// socket is the TCP connection to the server or the proxy.
	socket    syscall.RawConn
	expiresAt time.Time

	// The pool sets these.
	idleSince time.Time
	idleTimer *time.Timer
}

// dial opens a connection for a request.
//
// It does not offer HTTP/2. A server that ends an HTTP/2 connection expects the client to resend the requests that
// were on their way. An HTTP/1.1 server announces the end in its last response.
func dial(req *http.Request, to destination) (*connection, error) {
	proxy, err := http.ProxyFromEnvironment(req)
	if err != nil {
		return nil, err
	}
	conn := &connection{to: to, expiresAt: time.Now().Add(minConnectionAge + rand.N(maxConnectionAge-minConnectionAge))}
	transport := &http.Transport{
		Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: to.roots}, DialContext: conn.dialTCP, Protocols: new(http.Protocols),
	}
	transport.Protocols.SetHTTP1(true)
	conn.client, err = transport.NewClientConn(req.Context(), to.scheme, to.address)
	return conn, err
}

func (c *connection) dialTCP(ctx context.Context, network, address string) (net.Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c.socket, err = tcp.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return tcp, nil
}

// isClosedByServer reports whether anything has arrived on an idle connection, which can only be its end. It asks the
// kernel, because on a busy machine net/http's goroutine may not have read it yet.
func (c *connection) isClosedByServer() bool {
	var readErr error
	err := c.socket.Control(func(fd uintptr) {
		var first [1]byte
		_, _, readErr = syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	})
	return err != nil || !errors.Is(readErr, syscall.EAGAIN)
}

func (c *connection) close() { _ = c.client.Close() } // Closing an HTTP/1.1 connection returns no error.
