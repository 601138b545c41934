package pgtest

import (
	"bytes"
	"net"
	"sync"
	"testing"
	"time"
)

// Proxy forwards connections to a database, and can drop, delay or throttle their data.
type Proxy struct {
	// Database is the database as reached through the proxy.
	Database Database

	mu sync.Mutex
	// target is the address to which new connections go.
	target string
	// The number of bytes that may still pass in each direction. A negative number means no limit.
	toServer, toClient int
	roundTrips         int
	// closeAll is closed to close all existing connections.
	closeAll    chan struct{}
	interceptor *interceptor
	// rate is in bytes a second, or zero for no limit. busyUntil is when each direction is next free.
	rate      int
	busyUntil map[*int]time.Time
}

// interceptor matches the next request that contains a given text.
type interceptor struct {
	text    []byte
	matched chan struct{}
	// release lets the rest of the request through. If it is nil, the reply is lost instead.
	release <-chan struct{}
}

// NewProxy starts a proxy, which at first forwards all data.
func NewProxy(tb testing.TB, d Database) *Proxy {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	tb.Cleanup(func() { must(tb, listener.Close()) })
	p := &Proxy{Database: d, target: d.Address, toServer: -1, toClient: -1, closeAll: make(chan struct{})}
	p.Database.Address = listener.Addr().String()
	ended := tb.Context().Done()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, ended)
		}
	}()
	return p
}

// Redirect sends new connections to another server, as a virtual IP address does after a failover.
func (p *Proxy) Redirect(to *Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = to.address
}

// Pass lets the given numbers of bytes through, or all bytes for -1. A connection that drops a byte drops
// everything from then on, and neither end sees it close.
func (p *Proxy) Pass(toServer, toClient int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.toServer = toServer
	p.toClient = toClient
}

// Throttle limits all connections together to that many bytes a second, each way.
func (p *Proxy) Throttle(rate int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rate = rate
	p.busyUntil = map[*int]time.Time{}
}

// delay returns how long n more bytes take to pass in a direction.
func (p *Proxy) delay(direction *int, n int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rate == 0 {
		return 0
	}
	delay := max(time.Until(p.busyUntil[direction]), 0) + time.Duration(n)*time.Second/time.Duration(p.rate)
	p.busyUntil[direction] = time.Now().Add(delay)
	return delay
}

// Cut closes every connection, including those that are dropping data.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.closeAll)
	p.closeAll = make(chan struct{})
}

// LoseReplyTo forwards the next request that contains the text, and then drops all replies on its
// connection. The channel is closed when such a request arrives.
func (p *Proxy) LoseReplyTo(text string) <-chan struct{} { return p.StallAt(text, nil) }

// StallAt forwards the next request that contains the text only up to that text. The rest follows once
// release is closed. The channel is closed when such a request arrives.
func (p *Proxy) StallAt(text string, release <-chan struct{}) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptor = &interceptor{[]byte(text), make(chan struct{}), release}
	return p.interceptor.matched
}

// Disarm undoes a LoseReplyTo or StallAt that is still waiting.
func (p *Proxy) Disarm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptor = nil
}

// takeInterceptor returns the interceptor that a request matches, or nil.
func (p *Proxy) takeInterceptor(state *connState, request []byte) *interceptor {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := p.interceptor
	if next == nil || !bytes.Contains(request, next.text) {
		return nil
	}
	p.interceptor = nil
	state.dropReplies = next.release == nil
	close(next.matched)
	return next
}

// RoundTrips counts the requests that clients have sent after a reply.
func (p *Proxy) RoundTrips() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.roundTrips
}

// connState is the state of one connection. The proxy's lock guards it.
type connState struct{ lost, dropReplies, inRequest bool }

func (p *Proxy) serve(client net.Conn, ended <-chan struct{}) {
	defer client.Close()
	p.mu.Lock()
	target := p.target
	cut := p.closeAll
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	var state connState
	go p.relay(&state, client, server, &p.toServer)
	go p.relay(&state, server, client, &p.toClient)
	select {
	case <-ended:
	case <-cut:
	}
}

func (p *Proxy) relay(state *connState, from, to net.Conn, allowance *int) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		n, lost := p.countPassing(state, n, allowance)
		passing := buffer[:n]
		time.Sleep(p.delay(allowance, n))
		if next := p.takeInterceptor(state, passing); next != nil && next.release != nil {
			at := bytes.Index(passing, next.text)
			_, _ = to.Write(passing[:at]) // The other relay sees the failure.
			passing = passing[at:]
			<-next.release
		}
		_, _ = to.Write(passing) // The other relay sees the failure.
		if err != nil {
			if !lost {
				_ = to.Close()
			}
			return
		}
	}
}

// countPassing returns how many of n bytes pass, and whether the connection has lost any.
func (p *Proxy) countPassing(state *connState, n int, allowance *int) (int, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	inRequest := allowance == &p.toServer
	if state.lost || n == 0 || state.dropReplies && !inRequest {
		return 0, state.lost || state.dropReplies
	}
	if inRequest && !state.inRequest {
		p.roundTrips++
	}
	state.inRequest = inRequest
	if *allowance >= 0 {
		state.lost = n > *allowance
		n = min(n, *allowance)
		*allowance -= n
	}
	return n, state.lost
}
