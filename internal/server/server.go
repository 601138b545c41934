// Package server serves the HTTP API, on a unix socket and, if asked, on TCP.
// It knows the scheduler only by interfaces, so that may be on another node.
package server

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

const (
	// maxRequest bounds a request's body.
	maxRequest = 1 << 20
	maxHeaders = 64 << 10
	// patience is how long a client may stall, in sending a request or in reading a reply.
	patience  = 10 * time.Second
	idleAfter = 2 * time.Minute
	// replyWithin is how long a request waits for the scheduler and its store.
	replyWithin = 30 * time.Second
	// lastReplies is how long the replies in progress have, once a listener closes.
	lastReplies = 2 * time.Second
)

// Node is the process that answers, as distinct from the scheduler that it is part of.
type Node interface {
	Pulse() engine.Health
	Setup() Setup
	// Live returns the kept output so far of a run that is in progress here.
	Live(run event.RunID) ([]byte, bool)
	Plugins(ctx context.Context) []client.Plugin
	// CheckJob refuses a job that the config does not allow, or whose plugin would not take its data.
	CheckJob(ctx context.Context, spec *config.JobSpec) error
	// Reload returns once the file, as it is now, is in force or rejected.
	Reload(ctx context.Context) (Setup, error)
	// Stop begins a shutdown. With now, it cancels the runs in progress.
	Stop(now bool)
}

// Setup is the config that a node has in force.
type Setup struct {
	Path     string
	Config   *config.Config
	LoadedAt time.Time
	// Rejected is nil while the file on disk is the one in force.
	Rejected *why.Edit
	// RejectedPlugins are the files in the plugin folder that are not in use.
	RejectedPlugins []client.RejectedPlugin
}

// Options are a Server's parts. All are needed.
type Options struct {
	Scheduler engine.Scheduler
	History   store.History
	Node      Node
	// Feed has the events to stream, and Record gets one for each action.
	Feed   *Feed
	Record func(event.Event)
	// Mask hides the secrets in a text.
	Mask               func(string) string
	Dashboard, Metrics http.Handler
}

// Server is the API. It listens nowhere until it is told to.
type Server struct {
	Options
	// routes are made at the first request, as their schemas would slow every start.
	routes func() *http.ServeMux
	tokens atomic.Pointer[tokens]
	budget *budget
	// backfilling keeps two backfills from queueing the same times.
	backfilling sync.Mutex
	// ended is closed once the scheduler has stopped.
	ended chan struct{}

	mu           sync.Mutex
	socket, port *listener
	serving      sync.WaitGroup
}

// New returns a Server.
func New(opts Options) *Server {
	s := &Server{Options: opts, budget: newBudget(), ended: make(chan struct{})}
	s.tokens.Store(&tokens{})
	s.routes = sync.OnceValue(s.register)
	return s
}

// Close is for when the scheduler has stopped. Those who wait for that get their replies first.
func (s *Server) Close() {
	s.mu.Lock()
	close(s.ended)
	s.retire(&s.socket)
	s.retire(&s.port)
	s.mu.Unlock()
	s.serving.Wait()
}

func (s *Server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *Server) serve(l net.Listener, handler http.Handler) *listener {
	srv := &http.Server{
		Handler: handler, ReadTimeout: patience, IdleTimeout: idleAfter, MaxHeaderBytes: maxHeaders,
		// What it would log, such as a failed handshake, is the client's trouble.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	closeIdleWhenFull(srv)
	s.serving.Go(func() { _ = srv.Serve(l) }) // It ends when l is closed.
	return &listener{Listener: l, server: srv}
}

// retire frees a listener's address at once, and lets its replies finish.
func (s *Server) retire(slot **listener) {
	l := *slot
	if l == nil {
		return
	}
	*slot = nil
	l.Close()
	s.serving.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastReplies)
		defer cancel()
		if l.server.Shutdown(ctx) != nil {
			l.server.Close()
		}
	})
}
