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

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	maxRequestBytes = 1 << 20
	maxHeaderBytes  = 64 << 10
	// stallTimeout is how long a client may pause while it sends a request or reads a reply.
	stallTimeout = 10 * time.Second
	idleTimeout  = 2 * time.Minute
	// drainTimeout is how long the replies in progress may take after their listener is closed.
	drainTimeout = 2 * time.Second
)

// Options are the dependencies of a Server. All are required.
type Options struct {
	Scheduler engine.Scheduler
	History   store.Reader
	Node      Node
	// Config returns the active config. It must not block.
	Config func() *config.Config
	// Feed supplies the events that clients stream. Record receives an event for each requested change.
	Feed   *Feed
	Record func(event.Event)
	// ClusterNode is this node's name in a cluster, and otherwise empty. The audit log adds it to each actor.
	ClusterNode string
	// IsListener reports whether a key belongs to a listener of the active config. It must not block.
	IsListener func(key string) bool
	// Mask hides the secrets in a reply. MaskReason also hides likely secrets, in a reason that is about to be stored.
	Mask, MaskReason   func(string) string
	Dashboard, Metrics http.Handler
}

// Server is the API. It does not listen until ListenSocket or ListenPort is called.
type Server struct {
	Options
	service *service.Service
	// routes builds the router at the first request, because generating its schemas would slow every start.
	routes  func() *http.ServeMux
	tokens  atomic.Pointer[tokenSet]
	budget  *budget
	batches *batchGate
	// closed is closed by Close.
	closed chan struct{}

	mu           sync.Mutex
	socket, port *listener
	serving      sync.WaitGroup
}

// New returns a Server.
func New(opts Options) *Server {
	s := &Server{Options: opts, budget: newBudget(), batches: newBatchGate(), closed: make(chan struct{})}
	s.service = service.New(service.Options{
		Scheduler: opts.Scheduler, Store: opts.History, Config: opts.Config, LiveOutput: s.liveOutput, Audit: s.audit, Mask: opts.MaskReason,
	})
	s.tokens.Store(&tokenSet{})
	s.routes = sync.OnceValue(s.register)
	return s
}

// Close is called after the scheduler has stopped. It lets the requests that wait for the stop get their replies.
func (s *Server) Close() {
	s.mu.Lock()
	close(s.closed)
	s.closeListener(&s.socket)
	s.closeListener(&s.port)
	s.mu.Unlock()
	s.serving.Wait()
}

func (s *Server) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

func (s *Server) serve(l net.Listener, handler http.Handler) *listener {
	srv := &http.Server{
		Handler: handler, ReadTimeout: stallTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		// It would log only clients' errors, such as failed TLS handshakes.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	closeIdleWhenFull(srv)
	s.serving.Go(func() { _ = srv.Serve(l) }) // Serve returns when l is closed.
	return &listener{Listener: l, server: srv}
}

// closeListener frees a listener's address immediately, and lets its replies finish in the background.
func (s *Server) closeListener(slot **listener) {
	l := *slot
	if l == nil {
		return
	}
	*slot = nil
	l.Close()
	s.serving.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if l.server.Shutdown(ctx) != nil {
			l.server.Close()
		}
	})
}
