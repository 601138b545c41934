package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/dashboard"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
	"github.com/sidereal-scheduler/sidereal/internal/server"
)

// apiUpdateInterval is how often token files and certificates are read again, and a busy port is retried.
const apiUpdateInterval = 500 * time.Millisecond

// apiServer is the HTTP API. Its port and tokens are updated when the local config, a token file or
// a certificate changes.
type apiServer struct {
	server *server.Server

	// mu serializes updateAPI.
	mu                      sync.Mutex
	tokenErrors, portErrors errorReporter
}

// openAPI starts the API on its socket and its port. The caller must close a.api.server even after an error.
func (a *app) openAPI(ctx context.Context) error {
	var clusterNode string
	if a.cluster != nil {
		clusterNode = a.engine.Node
	}
	a.api.server = server.New(server.Options{
		ClusterNode: clusterNode, IsListener: a.isListener, Config: a.activeConfig,
		Scheduler: operatorScheduler{a.engine, &a.waitFor}, History: a.history, Node: node{a},
		Feed: &a.feed, Record: a.publish, Mask: a.secrets.MaskDeclared, MaskReason: a.secrets.MaskNote,
		Dashboard: dashboard.Handler(), Metrics: a.metrics,
	})
	cfg := a.localConfig()
	a.setTokens(cfg)
	if err := a.listenOnPort(ctx, cfg); err != nil {
		return err
	}
	a.guard.server = a.api.server
	return a.guard.openSocket(ctx)
}

func (a *app) keepAPIUpdated(ctx context.Context) {
	for fswatch.Sleep(ctx, apiUpdateInterval) {
		a.updateAPI(ctx)
	}
}

func (a *app) updateAPI(ctx context.Context) {
	a.api.mu.Lock()
	defer a.api.mu.Unlock()
	cfg := a.localConfig()
	a.setTokens(cfg)
	err := a.listenOnPort(ctx, cfg)
	if ctx.Err() == nil {
		a.api.portErrors.report(a.publish, err, "cannot apply the API's address or certificate; trying again")
	}
}

// listenOnPort opens, moves or closes the API's port as cfg requires.
func (a *app) listenOnPort(ctx context.Context, cfg *config.Config) error {
	newAddress, err := a.api.server.ListenPort(ctx, server.Port{Listen: cfg.API.Listen, Cert: cfg.API.TLSCert, Key: cfg.API.TLSKey})
	if newAddress == nil {
		return err
	}
	scheme := "http"
	if cfg.API.TLSCert != "" {
		scheme = "https"
	}
	a.publish(event.Event{Kind: client.EventListening, Note: fmt.Sprintf("the API is listening on %s://%s", scheme, newAddress)})
	return nil
}

func (a *app) setTokens(cfg *config.Config) {
	var tokens []server.Token
	var errs []error
	configured := cfg.API.AllTokens()
	firstWith := map[string]int{}
	for i, token := range configured {
		value, err := a.resolveToken(cfg, token.Key, token.Value)
		errs = append(errs, err)
		tokens = append(tokens, server.Token{Name: token.Name, Value: value, Access: client.Access(token.Access), Scope: token.Jobs})
		first, isDuplicate := firstWith[value]
		switch {
		case value == "" || !isDuplicate:
			firstWith[value] = i
		case token.Key == "api.read_token":
			tokens[first].Value = ""
			errs = append(errs, errors.New("api.token is the same as api.read_token, so it gives only read access; use two different tokens"))
		default:
			disableTokens(tokens, value)
			errs = append(errs, fmt.Errorf("%s is the same as %s, so neither works; use two different tokens", token.Key, configured[first].Key))
		}
	}
	a.api.server.SetTokens(tokens)
	a.api.tokenErrors.report(a.publish, errors.Join(errs...), "an API token is disabled until it is fixed")
}

// disableTokens disables every token that has the value.
func disableTokens(tokens []server.Token, value string) {
	for i := range tokens {
		if tokens[i].Value == value {
			tokens[i].Value = ""
		}
	}
}

func (a *app) isListener(key string) bool {
	job := a.activeConfig().Job(key)
	return job != nil && job.Listener != nil
}

// resolveToken returns a token's current value. It returns "" if the token cannot be resolved.
func (a *app) resolveToken(cfg *config.Config, key, text string) (string, error) {
	value, err := a.expandReferences(cfg, text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	// An HTTP header cannot begin or end with white space.
	value = strings.TrimSpace(value)
	if value == "" {
		return "", fmt.Errorf("%s is empty; give it a long random value", key)
	}
	a.secrets.Hide(value)
	return value, nil
}

// expandReferences replaces the ${env:} and ${file:} references in a setting.
func (a *app) expandReferences(cfg *config.Config, text string) (string, error) {
	return data.Expand(text, func(ref data.Ref) (string, error) { return a.secrets.Resolve(cfg.Dir, ref) })
}
