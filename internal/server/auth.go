package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const noTokenMessage = "this port has no token, so it serves only /healthz, /readyz and /metrics; set api.token, or see the log for why it cannot be read"

// access is what a caller may do.
type access int

const (
	noAccess access = iota
	readAccess
	fullAccess
)

// tokens holds hashes, so that comparing them does not reveal a token's length. A nil hash means that the token is not set.
type tokens struct{ full, read []byte }

func hashToken(token string) []byte {
	if token == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// SetTokens sets the tokens for the TCP port. An empty token matches no caller.
func (s *Server) SetTokens(full, readOnly string) {
	s.tokens.Store(&tokens{hashToken(full), hashToken(readOnly)})
}

func (t *tokens) unset() bool { return t.full == nil && t.read == nil }

func (t *tokens) accessFor(hash []byte) access {
	isRead := subtle.ConstantTimeCompare(hash, t.read) == 1
	isFull := subtle.ConstantTimeCompare(hash, t.full) == 1
	switch {
	case hash == nil:
		return noAccess
	case isRead: // If both tokens are the same, the lower access applies.
		return readAccess
	case isFull:
		return fullAccess
	}
	return noAccess
}

// caller is the sender of a request.
type caller struct {
	address string
	// access is checked again during a stream, so that changing a token ends its streams.
	access func() access
	local  bool
}

type callerKey struct{}

func callerFrom(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// socketCaller gives full access, because only the socket's owner can open it.
func socketCaller(*http.Request) caller {
	return caller{address: "the local socket", access: func() access { return fullAccess }, local: true}
}

func (s *Server) tokenCaller(r *http.Request) caller {
	var hash []byte
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		hash = hashToken(strings.TrimSpace(token))
	}
	return caller{address: r.RemoteAddr, access: func() access { return s.tokens.Load().accessFor(hash) }}
}

// authorize returns nil if the caller may make the request.
func (s *Server) authorize(c caller, r *http.Request) *client.Error {
	granted := c.access()
	switch {
	case granted == noAccess && s.tokens.Load().unset():
		return service.Errorf(http.StatusUnauthorized, noTokenMessage)
	case granted == noAccess:
		return service.Errorf(http.StatusUnauthorized, "the token is missing or wrong; send api.token as `Authorization: Bearer TOKEN`")
	case granted == readAccess && r.Method != http.MethodGet && r.Method != http.MethodHead:
		return service.Errorf(http.StatusForbidden, "this token can only read; changes need api.token")
	case new(http.CrossOriginProtection).Check(r) != nil:
		return service.Errorf(http.StatusForbidden, "a page from another origin cannot make changes")
	}
	return nil
}

// audit logs a requested change with the caller's address.
func (s *Server) audit(ctx context.Context, e event.Event) {
	e.Kind = client.EventAction
	e.Note += ", requested from " + callerFrom(ctx).address
	s.Record(e)
}
