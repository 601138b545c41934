package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// handler serves all the paths of one listener. identify says who sent a request.
func (s *Server) handler(identify func(*http.Request) caller) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w := &replyWriter{ResponseWriter: rw, ctx: r.Context(), budget: s.budget}
		defer w.release()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		c := identify(r)
		switch {
		case r.URL.Path == "/healthz":
			writeProbe(w, livenessProblem(s.Node.Health()))
		case r.URL.Path == "/readyz":
			writeProbe(w, readinessProblem(s.Node.Health()))
		case r.URL.Path == "/metrics":
			s.serveMetrics(w, r, c)
		case strings.HasPrefix(r.URL.Path, "/api/"):
			s.serveAPI(w, r, c)
		case c.local || !s.tokens.Load().unset():
			s.Dashboard.ServeHTTP(w, r)
		default:
			WriteError(w, service.Errorf(http.StatusNotFound, noTokenMessage))
		}
	})
}

func (s *Server) serveMetrics(w *replyWriter, r *http.Request, c caller) {
	if err := s.authorizeMetrics(c); err != nil {
		WriteError(w, err)
		return
	}
	s.Metrics.ServeHTTP(w, r)
}

func (s *Server) serveAPI(w *replyWriter, r *http.Request, c caller) {
	w.Header().Set("Cache-Control", "no-store")
	if err := s.admit(w, r, c); err != nil {
		WriteError(w, err)
		return
	}
	r.Header.Set("Content-Type", "application/json") // Every body is JSON, but curl -d labels it as a form.
	ctx := s.withCaller(r.Context(), c)
	ctx = context.WithValue(ctx, replyWriterKey{}, w)
	s.routes().ServeHTTP(w, r.WithContext(ctx))
}

// admit makes the checks that come before the request's body is read.
func (s *Server) admit(w *replyWriter, r *http.Request, c caller) *client.Error {
	if err := s.authenticate(c, r); err != nil {
		return err
	}
	if r.ContentLength > bodyLimit(routeOf(r)) {
		return tooLarge()
	}
	_, pattern := s.routes().Handler(r)
	if pattern == "" {
		return s.noRouteError(r)
	}
	if err := checkAccess(c.token, pattern); err != nil {
		return err
	}
	return w.reserveFor(r)
}

func (s *Server) hasRoute(r *http.Request) bool {
	_, pattern := s.routes().Handler(r)
	return pattern != ""
}

func (s *Server) noRouteError(r *http.Request) *client.Error {
	other := *r
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		other.Method = method
		if s.hasRoute(&other) {
			return service.Errorf(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, method, r.Method)
		}
	}
	return service.Errorf(http.StatusNotFound, "there is no route %s; %s/openapi.json lists them", r.URL.Path, client.Prefix)
}
