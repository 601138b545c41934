package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
)

// right is what a caller may do.
type right int

const (
	mayNot right = iota
	mayRead
	mayChange
)

// tokens are kept as hashes, so that comparing them does not tell their length. A nil one is not set.
type tokens struct{ full, read []byte }

func hashOf(token string) []byte {
	if token == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// SetTokens sets what a caller on TCP needs. An empty token lets nobody in.
func (s *Server) SetTokens(full, readOnly string) {
	s.tokens.Store(&tokens{hashOf(full), hashOf(readOnly)})
}

func (t *tokens) none() bool { return t.full == nil && t.read == nil }

func (t *tokens) rightOf(hash []byte) right {
	read, full := subtle.ConstantTimeCompare(hash, t.read) == 1, subtle.ConstantTimeCompare(hash, t.full) == 1
	switch {
	case hash == nil:
		return mayNot
	case read: // Even if both tokens are the same.
		return mayRead
	case full:
		return mayChange
	}
	return mayNot
}

// caller is who made a request.
type caller struct {
	from string
	// right is asked again during a stream, which a rotated token ends.
	right func() right
	local bool
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// owner is whoever can open the socket.
func (s *Server) owner(*http.Request) caller {
	return caller{from: "the local socket", right: func() right { return mayChange }, local: true}
}

func (s *Server) bearer(r *http.Request) caller {
	var hash []byte
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		hash = hashOf(strings.TrimSpace(token))
	}
	return caller{from: r.RemoteAddr, right: func() right { return s.tokens.Load().rightOf(hash) }}
}

// gate is all that a listener serves. Whatever is under the API's prefix needs a right.
func (s *Server) gate(identify func(*http.Request) caller) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w := &replyWriter{ResponseWriter: rw, ctx: r.Context(), budget: s.budget}
		defer w.release()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch c, path := identify(r), r.URL.Path; {
		case path == "/healthz" || path == "/readyz":
			s.probe(w, path == "/readyz")
		case path == "/metrics":
			s.Metrics.ServeHTTP(w, r)
		case strings.HasPrefix(path, "/api/"):
			w.Header().Set("Cache-Control", "no-store")
			refusal := s.admit(c, r)
			if refusal == nil {
				refusal = w.reserveFor(r)
			}
			if refusal != nil {
				refuse(w, refusal)
				return
			}
			r.Header.Set("Content-Type", "application/json") // It is the only kind, though curl -d calls it a form.
			ctx := context.WithValue(r.Context(), callerKey{}, c)
			ctx = context.WithValue(ctx, replyWriterKey{}, w)
			s.routes().ServeHTTP(w, r.WithContext(ctx))
		case c.local || !s.tokens.Load().none():
			s.Dashboard.ServeHTTP(w, r)
		default:
			refuse(w, fail(http.StatusNotFound, noToken))
		}
	})
}

const noToken = "this port has no token, so it serves only /healthz, /readyz and /metrics; set api.token, or see the log for why it cannot be read"

func (s *Server) admit(c caller, r *http.Request) *failure {
	switch right := c.right(); {
	case right == mayNot && s.tokens.Load().none():
		return fail(http.StatusUnauthorized, noToken)
	case right == mayNot:
		return fail(http.StatusUnauthorized, "the token is missing or wrong; send api.token as `Authorization: Bearer TOKEN`")
	case right == mayRead && r.Method != http.MethodGet && r.Method != http.MethodHead:
		return fail(http.StatusForbidden, "this token can only read; changes need api.token")
	case new(http.CrossOriginProtection).Check(r) != nil:
		return fail(http.StatusForbidden, "a page from another origin cannot make changes")
	case r.ContentLength > maxRequest:
		return tooLarge()
	}
	if _, pattern := s.routes().Handler(r); pattern == "" {
		return s.noRoute(r)
	}
	return nil
}

func (s *Server) noRoute(r *http.Request) *failure {
	other := *r
	for _, other.Method = range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := s.routes().Handler(&other); pattern != "" {
			return fail(http.StatusMethodNotAllowed, "%s takes %s, and not %s", r.URL.Path, other.Method, r.Method)
		}
	}
	return fail(http.StatusNotFound, "there is no route %s; %s/openapi.json lists them", r.URL.Path, client.Prefix)
}

func (s *Server) probe(w http.ResponseWriter, ready bool) {
	pulse := s.Node.Pulse()
	trouble := unhealthy(&pulse)
	if ready {
		trouble = unready(&pulse)
	}
	if trouble != "" {
		refuse(w, fail(http.StatusServiceUnavailable, "%s", trouble))
		return
	}
	fmt.Fprintln(w, "ok")
}
