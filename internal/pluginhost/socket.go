package pluginhost

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
)

// socket is the one connection to a process. It tells what gRPC does not: that
// the connection is lost, and whether anything has been written to it.
type socket struct {
	net.Conn
	path string

	dialled, connected atomic.Bool
	// Writes are numbered as they begin. reached is the number of the last one
	// that may have reached the process.
	begun, reached atomic.Int64
	lost           chan struct{}
	lose           func()
}

func newSocket() *socket {
	s := &socket{lost: make(chan struct{})}
	s.lose = sync.OnceFunc(func() { close(s.lost) })
	return s
}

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
		s.lose()
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	before := s.reached.Swap(s.begun.Add(1)) // First, so that a write in progress counts.
	n, err := s.Conn.Write(p)
	if n == 0 && err != nil {
		s.reached.Store(before)
	}
	return n, err
}

// mark notes the present, for silentSince.
func (s *socket) mark() int64 { return s.begun.Load() }

// silentSince reports that nothing sent after the mark can have reached the process.
func (s *socket) silentSince(mark int64) bool { return s.reached.Load() <= mark }

func (s *socket) Close() error {
	s.lose()
	return s.Conn.Close()
}

// finish lets gRPC read what a dead process had sent, and closes the connection.
func (s *socket) finish() {
	if s.connected.Load() {
		await(s.lost, exitWait)
		s.Close()
	}
}
