package http

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remotetest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// usePool gives the test its own pool, so that a slow machine does not make its connections expire.
func usePool(t *testing.T, maxIdleTime time.Duration, maxIdle int) {
	shared := connections
	connections = newPool(maxIdleTime, maxIdle)
	t.Cleanup(func() { connections = shared })
}

func countConnections(visits []visit) int {
	addresses := map[string]bool{}
	for _, v := range visits {
		addresses[v.RemoteAddr] = true
	}
	return len(addresses)
}

// scriptedServer gives a test direct control of its connections.
type scriptedServer struct {
	url string
	mu  sync.Mutex
	// received counts the requests for each path.
	received map[string]int
	last     net.Conn
}

// startScripted answers each request with 200, except that it calls breakOff for the path /break.
func startScripted(t *testing.T, config *tls.Config, breakOff func(tcp *net.TCPConn, conn net.Conn)) *scriptedServer {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &scriptedServer{url: "http://" + listener.Addr().String(), received: map[string]int{}}
	if config != nil {
		s.url = "https://" + listener.Addr().String()
	}
	go func() {
		for {
			tcp, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			var conn net.Conn = tcp
			if config != nil {
				conn = tls.Server(tcp, config)
			}
			go s.serve(conn, func() { breakOff(tcp, conn) })
		}
	}()
	return s
}

func (s *scriptedServer) serve(conn net.Conn, breakOff func()) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	for {
		req, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		s.mu.Lock()
		s.received[req.URL.Path]++
		s.last = conn
		s.mu.Unlock()
		if req.URL.Path == "/break" {
			breakOff()
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
	}
}

func (s *scriptedServer) state(path string) (received int, last net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.received[path], s.last
}

func TestRequestOnReusedConnectionIsSentOnce(t *testing.T) {
	usePool(t, time.Hour, 100)
	config, dir := remotetest.Certificate(t)
	breaks := map[string]func(*net.TCPConn, net.Conn){
		"close": func(*net.TCPConn, net.Conn) {},
		"reset": func(tcp *net.TCPConn, _ net.Conn) {
			_ = tcp.SetLinger(0)
			tcp.Close()
		},
		"half a status line": func(_ *net.TCPConn, conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 2") },
		"idle timeout": func(_ *net.TCPConn, conn net.Conn) {
			fmt.Fprint(conn, "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n")
		},
	}
	for name, breakOff := range breaks {
		for _, config := range []*tls.Config{nil, config} {
			for _, request := range []data{{"method": "GET"}, {"method": "POST"}, {"method": "PUT", "body": "text"}} {
				s := startScripted(t, config, breakOff)
				expect(t, data{"url": s.url + "/first", "ca": "ca.pem"}, sdk.Run{Dir: dir}, "ok", "")
				_, first := s.state("/first")
				request["url"] = s.url + "/break"
				request["ca"] = "ca.pem"
				expect(t, request, sdk.Run{Dir: dir}, "failed", "")
				if received, last := s.state("/break"); received != 1 || last != first {
					t.Errorf("%s, %v: received %d times, on the reused connection: %t", name, request, received, last == first)
				}
			}
		}
	}
}

func TestIdleConnectionThatTheServerClosedFailsNoRun(t *testing.T) {
	usePool(t, time.Hour, 100)
	config, dir := remotetest.Certificate(t)
	for _, config := range []*tls.Config{nil, config} {
		s := startScripted(t, config, nil)
		const runs = 40
		for range runs {
			expect(t, data{"url": s.url + "/hook", "body": "text", "ca": "ca.pem"}, sdk.Run{Dir: dir}, "ok", "")
			_, conn := s.state("/hook")
			conn.Close()
		}
		if received, _ := s.state("/hook"); received != runs {
			t.Errorf("%s received %d requests for %d runs", s.url, received, runs)
		}
	}
}

// An HTTP/2 client resends a request after some stream errors, so the plugin must not negotiate HTTP/2.
func TestServerThatOffersHTTP2GetsEachRequestOnce(t *testing.T) {
	usePool(t, time.Hour, 100)
	_, dir := remotetest.Certificate(t)
	startHTTP2 := func(s *httptest.Server) {
		s.EnableHTTP2 = true
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.StartTLS()
	}
	s := serve(t, startHTTP2, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/break" {
			panic(http.ErrAbortHandler)
		}
	})
	expect(t, data{"url": s.URL, "ca": "ca.pem"}, sdk.Run{Dir: dir}, "ok", "")
	expect(t, data{"url": s.URL + "/break", "ca": "ca.pem"}, sdk.Run{Dir: dir}, "failed", "may have received the request")
	if visits := s.visits(t, 2); countConnections(visits) != 1 || visits[1].Proto != "HTTP/1.1" {
		t.Errorf("%d connections with %s, want 1 with HTTP/1.1", countConnections(visits), visits[1].Proto)
	}
}

func TestWhichRequestsShareAConnection(t *testing.T) {
	_, dir := remotetest.Certificate(t)
	for name, c := range map[string]struct {
		first, second data
		want          int
	}{
		"the same settings":     {data{}, data{}, 1},
		"tokens":                {data{"Authorization": "Bearer a"}, data{"Authorization": "Bearer b"}, 1},
		"another Host":          {data{}, data{"Host": "example.com"}, 2},
		"after NTLM":            {data{"Authorization": "NTLM a"}, data{}, 2},
		"Negotiate":             {data{}, data{"Authorization": "Negotiate a"}, 2},
		"the job asks to close": {data{}, data{"Connection": "close"}, 2},
	} {
		usePool(t, time.Hour, 100)
		s := secure(t, nil)
		for _, headers := range []data{c.first, c.second} {
			expect(t, data{"url": s.URL, "ca": "ca.pem", "headers": headers}, sdk.Run{Dir: dir}, "ok", "")
		}
		if got := countConnections(s.visits(t, 2)); got != c.want {
			t.Errorf("%s: %d connections, want %d", name, got, c.want)
		}
	}
}

func TestConnectionIsReusedOnlyWithTheCertificatesThatVerifiedIt(t *testing.T) {
	usePool(t, time.Hour, 100)
	_, dir := remotetest.Certificate(t)
	path := filepath.Join(dir, "ca.pem")
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	s := secure(t, nil)
	expect(t, data{"url": s.URL, "ca": "ca.pem"}, sdk.Run{Dir: dir}, "ok", "")
	expect(t, data{"url": s.URL}, sdk.Run{Dir: dir}, "failed", "certificate")

	pem, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, append(pem, '\n'), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	expect(t, data{"url": s.URL, "ca": "ca.pem"}, sdk.Run{Dir: dir}, "ok", "")
	if got := countConnections(s.visits(t, 2)); got != 2 {
		t.Errorf("%d connections, want a new one after the file changed", got)
	}
}

func TestPoolKeepsAtMostItsLimit(t *testing.T) {
	usePool(t, time.Hour, 2)
	for range 3 {
		expect(t, data{"url": plain(t, nil).URL}, sdk.Run{}, "ok", "")
	}
	if connections.idleCount != 2 || len(connections.idle) != 2 {
		t.Errorf("%d idle connections to %d servers, want 2", connections.idleCount, len(connections.idle))
	}
}

func TestIdleConnectionIsClosed(t *testing.T) {
	usePool(t, time.Millisecond, 100)
	closed := make(chan struct{})
	s := serve(t, func(s *httptest.Server) {
		s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(closed)
			}
		}
		s.Start()
	}, nil)
	expect(t, data{"url": s.URL}, sdk.Run{}, "ok", "")
	select {
	case <-closed:
	case <-time.After(time.Minute):
		t.Error("the connection is still open")
	}
}

func TestEscapedSlashStaysEscaped(t *testing.T) {
	s := plain(t, nil)
	expect(t, data{"url": s.URL + "/my café/a%2Fb/[1]|"}, sdk.Run{}, "ok", "")
	if got, want := s.visits(t, 1)[0].RequestURI, "/my%20caf%C3%A9/a%2Fb/[1]%7C"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
