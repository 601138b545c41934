package pgtest

import (
	"net"
	"sync"
	"testing"
)

// Proxy stands between clients and a database, and loses what it is told to.
type Proxy struct {
	// Database is the way through it.
	Database Database

	mu sync.Mutex
	// How many more bytes pass each way. Below zero, all do.
	toServer, toClient int
	roundTrips         int
}

// NewProxy starts a proxy, which passes everything until told otherwise.
func NewProxy(tb testing.TB, d Database) *Proxy {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	tb.Cleanup(func() { must(tb, listener.Close()) })
	p := &Proxy{Database: d, toServer: -1, toClient: -1}
	p.Database.Address = listener.Addr().String()
	ended := tb.Context().Done()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, d.Address, ended)
		}
	}()
	return p
}

// Pass lets so many more bytes through each way, or all for -1. A connection
// that loses a byte is a black hole from then on: neither end sees it close.
func (p *Proxy) Pass(toServer, toClient int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.toServer, p.toClient = toServer, toClient
}

// RoundTrips counts the times that a client has spoken after the server.
func (p *Proxy) RoundTrips() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.roundTrips
}

// link is one connection through the proxy, under the proxy's lock.
type link struct{ lost, asking bool }

func (p *Proxy) serve(client net.Conn, address string, ended <-chan struct{}) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var l link
	go p.relay(&l, client, server, &p.toServer)
	go p.relay(&l, server, client, &p.toClient)
	<-ended
}

func (p *Proxy) relay(l *link, from, to net.Conn, allowance *int) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		n, lost := p.admit(l, n, allowance)
		_, _ = to.Write(buffer[:n]) // The other relay sees the failure.
		if err != nil {
			if !lost {
				_ = to.Close()
			}
			return
		}
	}
}

// admit returns how many of n bytes pass, and whether the link has lost any.
func (p *Proxy) admit(l *link, n int, allowance *int) (int, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.lost || n == 0 {
		return 0, l.lost
	}
	asking := allowance == &p.toServer
	if asking && !l.asking {
		p.roundTrips++
	}
	if l.asking = asking; *allowance >= 0 {
		l.lost, n = n > *allowance, min(n, *allowance)
		*allowance -= n
	}
	return n, l.lost
}
