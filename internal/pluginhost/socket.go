package pluginhost

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
)

// socket is the only connection to a process. It tracks two things that gRPC does not expose:
// whether the connection is lost, and which writes may have reached the process.
type socket struct {
	net.Conn
	path string

	dialled, connected atomic.Bool
	// Writes are numbered as they start. lastDelivered is the number of the last
	// write that may have reached the process.
	writesStarted, lastDelivered atomic.Int64
	// lost is closed by markLost.
	lost     chan struct{}
	markLost func()
}

func newSocket() *socket {
	s := &socket{lost: make(chan struct{})}
	s.markLost = sync.OnceFunc(func() { close(s.lost) })
	return s
}

// dial connects to the process's socket. Every call after the first fails, so that gRPC cannot reconnect.
func (s *socket) dial(ctx context.Context, _ string) (net.Conn, error) {
	if s.dialled.Swap(true) {
		return nil, errors.New("the connection is lost")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", s.path)
	if err != nil {
		return nil, err
	}
	s.Conn = conn
	s.connected.Store(true)
	return s, nil
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if err != nil {
		s.markLost()
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	// A write that is in progress counts as delivered.
	number := s.writesStarted.Add(1)
	previous := s.lastDelivered.Swap(number)
	n, err := s.Conn.Write(p)
	if n == 0 && err != nil {
		s.lastDelivered.Store(previous)
	}
	return n, err
}

func (s *socket) Close() error {
	s.markLost()
	return s.Conn.Close()
}

// drainAndClose waits for gRPC to read the last data from a dead process, and then closes the connection.
func (s *socket) drainAndClose() {
	if s.connected.Load() {
		waitClosed(s.lost, exitTimeout)
		s.Close()
	}
}
