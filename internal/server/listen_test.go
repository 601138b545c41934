package server

import (
	"os"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
)

// Close waits for every listener, so one that opened meanwhile would block a shutdown for ever.
func TestNoSocketOpensAfterClose(t *testing.T) {
	dir := t.TempDir()
	s := New(Options{Scheduler: engine.New(engine.Options{})})
	s.Close()
	if err := s.ListenSocket(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(client.SocketPath(dir)); err == nil {
		t.Error("the closed server opened its socket")
	}
}
