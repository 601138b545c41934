package server

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// pipes is a listener with no network, so that time can be virtual.
type pipes struct {
	net.Listener
	conns chan net.Conn
	close func()
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.close()
	return nil
}

// stalled serves an engine that never runs, and sends it the start of a request.
func stalled(t *testing.T, request string) (*Server, *bufio.Reader) {
	s := New(Options{Scheduler: engine.New(engine.Options{}), Feed: &Feed{}, Record: func(event.Event) {}, Mask: strings.Clone})
	conns := make(chan net.Conn)
	s.socket = s.serve(&pipes{conns: conns, close: sync.OnceFunc(func() { close(conns) })}, s.handler(socketCaller))
	client, served := net.Pipe()
	conns <- served
	go io.WriteString(client, strings.ReplaceAll(request, "\n", "\r\n")) //nolint:errcheck // The server may hang up first.
	t.Cleanup(func() {
		client.Close()
		s.Close()
		time.Sleep(time.Minute) // A connection lingers after a refusal.
	})
	synctest.Wait()
	return s, bufio.NewReader(client)
}

func TestStallsTimeOut(t *testing.T) {
	const post = "POST /api/v1/trigger HTTP/1.1\nHost: x\n"
	for _, c := range []struct {
		name, request, status string
		after                 time.Duration
	}{
		{"headers", post, "", stallTimeout},
		{"body", post + "Content-Length: 50\n\n{", "408", stallTimeout},
		{"refused body", "POST /api/v1/none HTTP/1.1\nHost: x\nContent-Length: 50\n\n{", "", stallTimeout},
		{"endless body", post + "Transfer-Encoding: chunked\n\n200000\n" + strings.Repeat(" ", 2<<20), "413", 0},
		{"scheduler", post + "Content-Length: 11\n\n{\"job\":\"a\"}", "503", service.Timeout},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, reply := stalled(t, c.request)
				line, _ := reply.ReadString('\n')
				if took := time.Since(start); !strings.Contains(line, c.status) || took > c.after+stallTimeout || took < c.after {
					t.Errorf("got %q after %s, want %q after %s", line, took, c.status, c.after)
				}
			})
		})
	}
}

const eventsRequest = "GET /api/v1/events?event=run.*&job=g/* HTTP/1.1\nHost: x\n\n"

func TestAStalledReaderDelaysNothingAndIsToldWhatItLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const published = 300 // Over twice the backlog.
		line := strings.Repeat("x", 32<<10)
		s, reply := stalled(t, eventsRequest)
		start := time.Now()
		for range published {
			s.Feed.Publish(event.Event{Kind: event.RunOutput, Job: "g/a", Line: line}, event.Event{Kind: event.JobAdded, Job: "g/a"}, event.Event{Kind: event.RunOutput, Job: "b"})
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("publishing waited for %s", waited)
		}
		resp, err := http.ReadResponse(reply, nil) //nolint:bodyclose // That would read to an end that never comes.
		if err != nil {
			t.Fatal(err)
		}
		var got int64
		var e client.Event
		for lines := bufio.NewScanner(resp.Body); e.Event != client.EventLost && lines.Scan(); {
			if text, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(text), &e) == nil && e.Event == event.RunOutput {
				got++
			}
		}
		if got == 0 || e.Count == 0 || got+e.Count != published {
			t.Errorf("it got %d events, and was told of %d more", got, e.Count)
		}
	})
}

func TestAReaderThatNeverReadsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := stalled(t, eventsRequest)
		before := len(*s.Feed.readers.Load())
		time.Sleep(stallTimeout + time.Second)
		if after := len(*s.Feed.readers.Load()); before != 1 || after != 0 {
			t.Errorf("the readers went from %d to %d", before, after)
		}
	})
}
