//go:build linux

package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// receive waits for a value that a test server sends on the channel, and returns it.
func receive[T any](s *testDir, from <-chan T) (got T) {
	s.t.Helper()
	select {
	case got = <-from:
	case <-time.After(waitTimeout):
		s.t.Fatal("gave up waiting for a server to be called")
	}
	return got
}

// hook is a test HTTP server, which responds with 503 while down is set.
type hook struct {
	url      string
	down     atomic.Bool
	refusals atomic.Int64
	calls    chan call
}

// call is a request that a hook accepted. Text is the field "text" of its JSON body.
type call struct {
	Text string
	url  *url.URL
}

// hook starts a test HTTP server. Processes that start later get its URL in the named environment variable.
func (s *testDir) hook(variable string) *hook {
	h := &hook{calls: make(chan call, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.down.Load() {
			h.refusals.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		got := call{url: r.URL}
		_ = json.NewDecoder(r.Body).Decode(&got) // A GET has no body.
		h.calls <- got
	}))
	s.t.Cleanup(server.Close)
	h.url = server.URL + "/hook"
	s.env = append(s.env, variable+"="+h.url, "NO_PROXY=*")
	return h
}

// startSMTPServer starts an SMTP server, and returns a channel of the messages that it receives.
// Processes that start later get its address in $SMTP.
func (s *testDir) startSMTPServer() <-chan string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	messages := make(chan string, 100)
	var server sync.WaitGroup
	server.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serveSMTP(conn, messages)
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		server.Wait()
	})
	s.env = slices.Concat(s.env, []string{"SMTP=" + listener.Addr().String()})
	return messages
}

func serveSMTP(conn io.ReadWriteCloser, messages chan<- string) {
	defer conn.Close()
	text := textproto.NewConn(conn)
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		if err != nil {
			return
		}
		reply = "250 ok"
		switch strings.ToUpper(line) {
		case "DATA":
			_ = text.PrintfLine("354 go on") // If this fails, the next read fails too.
			message, _ := text.ReadDotBytes()
			messages <- string(message)
		case "QUIT":
			reply = "221 bye"
		}
	}
}
