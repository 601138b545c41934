package main

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// maxDelayedChunks limits the data that is in transit in one direction of a connection.
const maxDelayedChunks = 1024

// delayProxy forwards TCP connections, and delays their data without limiting its rate.
type delayProxy struct {
	listener net.Listener
	target   string
	oneWay   time.Duration
	// roundTrips counts the requests that clients have sent first, or after a reply.
	roundTrips atomic.Int64
}

// chunk is the data of one read, and the time at which to forward it.
type chunk struct {
	data []byte
	due  time.Time
}

func startDelayProxy(target string, roundTrip time.Duration) (*delayProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &delayProxy{listener: listener, target: target, oneWay: roundTrip / 2}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, nil
}

func (p *delayProxy) address() string { return p.listener.Addr().String() }

// close stops accepting connections. Each open connection lasts until one of its ends closes it.
func (p *delayProxy) close() error { return p.listener.Close() }

func (p *delayProxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close() // The client reports the failure.
		return
	}
	var awaitsReply atomic.Bool
	go p.relay(client, server, func() {
		if !awaitsReply.Swap(true) {
			p.roundTrips.Add(1)
		}
	})
	p.relay(server, client, func() { awaitsReply.Store(false) })
}

// relay forwards one direction until from ends, and then closes to. It calls onData after each read.
func (p *delayProxy) relay(from, to net.Conn, onData func()) {
	chunks := make(chan chunk, maxDelayedChunks)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			onData()
			chunks <- chunk{slices.Clone(buffer[:n]), time.Now().Add(p.oneWay)}
		}
	}()
	_ = errors.Join(writeWhenDue(to, chunks), to.Close()) // Both ends see a failure as a closed connection.
	for range chunks {
		// The reader must not stay blocked after a failed write.
	}
}

func writeWhenDue(to io.Writer, chunks <-chan chunk) error {
	timer, err := newPreciseTimer()
	if err != nil {
		return err
	}
	defer timer.Close()
	for c := range chunks {
		if err := timer.sleep(time.Until(c.due)); err != nil {
			return err
		}
		if _, err := to.Write(c.data); err != nil {
			return err
		}
	}
	return nil
}
