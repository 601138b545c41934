package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const noTokenMessage = "this port has no token, so it serves only /healthz, /readyz and /metrics; set api.token, or see the log for why it cannot be read"

// Token is a token for the TCP port.
type Token struct {
	Name string
	// Value is empty if the token is disabled.
	Value  string
	Access client.Access
	Scope  model.Scope
}

// tokenSet is the tokens that are in effect.
type tokenSet struct {
	enabled []hashedToken
	// anyScoped is true if any token is limited to some jobs, even a disabled one.
	anyScoped bool
}

// hashedToken is compared by its hash, so that the comparison does not reveal the token's length.
type hashedToken struct {
	Token
	hash [sha256.Size]byte
}

// SetTokens replaces the tokens for the TCP port. Their values must differ.
func (s *Server) SetTokens(tokens []Token) {
	set := &tokenSet{}
	for _, token := range tokens {
		set.anyScoped = set.anyScoped || len(token.Scope) > 0
		if token.Value != "" {
			set.enabled = append(set.enabled, hashedToken{token, sha256.Sum256([]byte(token.Value))})
		}
	}
	s.tokens.Store(set)
}

func (t *tokenSet) unset() bool { return len(t.enabled) == 0 }

// find returns the token with that value, or nil.
func (t *tokenSet) find(value string) (found *Token) {
	hash := sha256.Sum256([]byte(value))
	for i := range t.enabled {
		if subtle.ConstantTimeCompare(hash[:], t.enabled[i].hash[:]) == 1 {
			found = &t.enabled[i].Token
		}
	}
	return found
}

// has reports whether the set has a token with the same value and scope.
func (t *tokenSet) has(token *Token) bool {
	current := t.find(token.Value)
	return current != nil && slices.Equal(current.Scope, token.Scope)
}

// caller is the sender of a request.
type caller struct {
	// address is for the log, and actor is for the audit log.
	address, actor string
	// token is nil if the caller has no valid token. A caller on the socket has one without a Value.
	token *Token
	local bool
	// stillAuthorized reports whether the token still exists, with the same scope. A stream ends if it does not.
	stillAuthorized func() bool
}

type callerKey struct{}

func callerFrom(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// withCaller returns the context for the request of a caller that has a valid token.
func (s *Server) withCaller(ctx context.Context, c caller) context.Context {
	if s.ClusterNode != "" {
		c.actor += " on " + s.ClusterNode
	}
	c.stillAuthorized = func() bool { return c.local || s.tokens.Load().has(c.token) }
	ctx = context.WithValue(ctx, callerKey{}, c)
	return service.WithCaller(ctx, &service.Caller{
		Actor: c.actor, Scope: c.token.Scope, IsListener: s.IsListener,
		// A token that cannot resume a job must not be able to override its pause.
		WaitsIfPaused: c.token.Access != client.AccessAdmin,
		MasksSpecs:    c.token.Access != client.AccessAdmin,
	})
}

// socketCaller gives full access, because only the socket's owner can open it.
func socketCaller(r *http.Request) caller {
	actor := r.RemoteAddr // See peerConn.
	if job, _ := url.QueryUnescape(r.Header.Get(client.JobHeader)); job != "" {
		actor = model.JobActorPrefix + job + " as " + actor
	}
	return caller{address: "the local socket", actor: actor, token: &Token{Access: client.AccessAdmin}, local: true}
}

func (s *Server) tokenCaller(r *http.Request) caller {
	c := caller{address: r.RemoteAddr}
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		c.token = s.tokens.Load().find(strings.TrimSpace(value))
	}
	if c.token != nil {
		host, _, _ := net.SplitHostPort(r.RemoteAddr) // A TCP address always has a port.
		c.actor = "token " + c.token.Name + " from " + host
	}
	return c
}

// authenticate returns nil if the caller has a valid token, and the request is not a change from another origin.
func (s *Server) authenticate(c caller, r *http.Request) *client.Error {
	switch {
	case c.token == nil && s.tokens.Load().unset():
		return service.Errorf(http.StatusUnauthorized, noTokenMessage)
	case c.token == nil:
		return service.Errorf(http.StatusUnauthorized, "the token is missing or wrong; send api.token as `Authorization: Bearer TOKEN`")
	case new(http.CrossOriginProtection).Check(r) != nil:
		return service.Errorf(http.StatusForbidden, "a page from another origin cannot make changes")
	}
	return nil
}

// authorizeMetrics returns nil if the caller may read the metrics, which name every job. They need no token, unless
// that would let the holder of a scoped token read about other jobs.
func (s *Server) authorizeMetrics(c caller) *client.Error {
	const message = "a token in api.tokens has jobs, so /metrics needs a token for all jobs, such as api.read_token"
	switch {
	case !s.tokens.Load().anyScoped:
		return nil
	case c.token == nil:
		return service.Errorf(http.StatusUnauthorized, message)
	case len(c.token.Scope) > 0:
		return service.Errorf(http.StatusForbidden, message)
	}
	return nil
}

// audit logs a requested change with the caller's address.
func (s *Server) audit(ctx context.Context, e event.Event) {
	e.Kind = client.EventAction
	e.Note += ", requested from " + callerFrom(ctx).address
	s.Record(e)
}
