package http

import (
	"crypto/x509"
	"slices"
	"sync"
	"time"
)

const (
	// maxIdleTime is well below the idle timeouts of common servers, the shortest of which are 1 or 2 seconds. A request
	// that crosses the server's close fails, because it cannot be known whether the server has received it.
	maxIdleTime = 500 * time.Millisecond
	// maxIdleConnections limits the idle connections to all servers together.
	maxIdleConnections = 512
)

// connections is the pool that all runs of this process share.
var connections = newPool(maxIdleTime, maxIdleConnections)

// destination identifies the requests that may share a connection. The proxy is not part of it, because the process's
// environment gives each scheme and address one proxy.
type destination struct {
	scheme, address string
	// hostHeader is the job's own Host header, if any.
	hostHeader string
	// roots is nil for the system's certificates.
	roots *x509.CertPool
}

// pool holds idle connections. It is safe for concurrent use.
type pool struct {
	maxIdleTime time.Duration
	maxIdle     int

	mu sync.Mutex
	// idle has each destination's connections, with the most recently used one last.
	idle      map[destination][]*connection
	idleCount int
}

func newPool(maxIdleTime time.Duration, maxIdle int) *pool {
	return &pool{maxIdleTime: maxIdleTime, maxIdle: maxIdle, idle: map[destination][]*connection{}}
}

// take returns an idle connection that is reserved for one request, or nil.
func (p *pool) take(to destination) *connection {
	for {
		conn := p.removeNewest(to)
		if conn == nil {
			return nil
		}
		if time.Since(conn.idleSince) < p.maxIdleTime && !conn.isClosedByServer() && conn.client.Reserve() == nil {
			return conn
		}
		conn.close()
	}
}

func (p *pool) removeNewest(to destination) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[to]
	if len(idle) == 0 {
		return nil
	}
	conn := idle[len(idle)-1]
	p.removeLocked(to, len(idle)-1)
	return conn
}

func (p *pool) removeLocked(to destination, index int) {
	idle := p.idle[to]
	idle[index].idleTimer.Stop()
	p.idleCount--
	if len(idle) == 1 {
		delete(p.idle, to)
	} else {
		p.idle[to] = slices.Delete(idle, index, index+1)
	}
}

// release keeps a connection whose response has ended, or closes it.
func (p *pool) release(conn *connection) {
	if conn.client.Available() == 0 || time.Now().After(conn.expiresAt) || !p.add(conn) {
		conn.close()
	}
}

// add reports whether the pool had room for the connection.
func (p *pool) add(conn *connection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idleCount >= p.maxIdle {
		return false
	}
	p.idleCount++
	p.idle[conn.to] = append(p.idle[conn.to], conn)
	conn.idleSince = time.Now()
	if conn.idleTimer == nil {
		conn.idleTimer = time.AfterFunc(p.maxIdleTime, func() { p.closeIfIdle(conn) })
	} else {
		conn.idleTimer.Reset(p.maxIdleTime)
	}
	return true
}

func (p *pool) closeIfIdle(conn *connection) {
	p.mu.Lock()
	index := slices.Index(p.idle[conn.to], conn)
	if index >= 0 {
		p.removeLocked(conn.to, index)
	}
	p.mu.Unlock()
	if index >= 0 {
		conn.close()
	}
}
