//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/unixsocket"
)

const chattyJobs = `jobs:
  - {name: chat, command: seq 100000}
  - {name: quiet, command: "true"}
  - {name: held, command: "true", inputs: [doc], paused: true}
`

// send opens a connection to the API's socket, and sends a GET on it.
func (s *testDir) send(path string) net.Conn {
	s.t.Helper()
	conn, err := unixsocket.Dial(s.t.Context(), client.SocketPath(s.path(".sidereal")))
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s%s HTTP/1.1\r\nHost: sidereal\r\n\r\n", client.Prefix, path)
	must(s.t, err)
	return conn
}

// statusOf reads a reply's status, and leaves the rest of it unread.
func (s *testDir) statusOf(conn net.Conn) int {
	s.t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // That would read the body.
	must(s.t, err)
	return resp.StatusCode
}

// runToEnd triggers a job, and returns the run's id once the run has succeeded.
func (s *testDir) runToEnd(job string) string {
	s.t.Helper()
	triggered, err := s.client().Trigger(s.t.Context(), client.TriggerRequest{Job: job})
	must(s.t, err)
	s.until(job+" has succeeded", func() bool {
		run, err := s.client().Run(s.t.Context(), triggered.Run)
		return err == nil && run.Status == client.Succeeded
	})
	return triggered.Run
}

func TestMemoryWithStalledEventStreams(t *testing.T) {
	t.Parallel()
	const clients, allowed = 300, 256
	s := newCappedDir(t, chattyJobs)
	e := s.startUnlogged()
	statuses := map[int]int{}
	for range clients {
		statuses[s.statusOf(s.send("/events?event=run.*"))]++
	}
	s.runToEnd("chat")
	e.checkPeak("the output")
	// The engine drops a stream that is not read for a while, so it may accept more streams on a slow machine.
	if statuses[http.StatusOK] < allowed || statuses[http.StatusOK]+statuses[http.StatusServiceUnavailable] != clients {
		t.Errorf("the streams' statuses are %v", statuses)
	}
	e.stop()
}

func TestMemoryWithManyReadersOfOutput(t *testing.T) {
	t.Parallel()
	s := newCappedDir(t, chattyJobs)
	e := s.startUnlogged()
	run := s.runToEnd("chat")
	var conns []net.Conn
	for range 8 {
		conns = append(conns, s.send("/runs/"+run+"/output"), s.send("/runs/"+run+"/follow"))
	}
	// Each client reads only the first byte of its reply, and then stalls.
	var clients sync.WaitGroup
	for _, conn := range conns {
		clients.Go(func() {
			if _, err := conn.Read(make([]byte, 1)); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	s.runToEnd("quiet")
	e.checkPeak("the replies")
	e.stop()
}

// This test does not run in parallel with others. Its clients would get so little CPU time that the server would
// treat them as stalled.
func TestMemoryWithManyLargeBodies(t *testing.T) {
	s := newCappedDir(t, chattyJobs)
	e := s.start()
	input := largeInput()
	var clients sync.WaitGroup
	for range 100 {
		clients.Go(func() {
			// All requests use the same key, which keeps the store small.
			_, err := s.client().Trigger(t.Context(), client.TriggerRequest{Job: "held", Key: "same", At: e.began, Inputs: input})
			if err != nil && !strings.Contains(err.Error(), "busy") {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if queued := s.counts().Queued; queued != 1 {
		t.Errorf("%d requests are queued", queued)
	}
	e.checkPeak("the requests")
	e.stop()
}

func TestIdleConnectionsAreClosedForNewOnes(t *testing.T) {
	t.Parallel()
	const clients, allowed = 800, 512
	s := newCappedDir(t, chattyJobs)
	e := s.start()
	for range clients {
		if status := s.statusOf(s.send("/pools")); status != http.StatusOK {
			t.Fatalf("the status is %d", status)
		}
	}
	if files := len(e.openFiles()); files > allowed+100 {
		t.Errorf("the engine has %d open files", files)
	}
	e.stop()
}

func (e *engine) openFiles() []os.DirEntry {
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", e.cmd.Process.Pid))
	must(e.t, err)
	return files
}
