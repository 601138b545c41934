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
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// reopenEvery is how often token files and certificates are read again, and a busy port tried.
const reopenEvery = 500 * time.Millisecond

// access keeps the API's port and tokens in step with the config, and with the files that it names.
type access struct {
	server *server.Server

	mu           sync.Mutex
	tokens, port complaint
}

// openAPI begins to listen. Its first result ends that, and is never nil.
func (a *app) openAPI(ctx context.Context, history store.History) (end func(), err error) {
	s := server.New(server.Options{
		Scheduler: operated{a.engine, &a.standby}, History: history, Node: node{a},
		Feed: &a.feed, Record: a.say, Mask: a.secrets.MaskDeclared, Dashboard: dashboard.Handler(), Metrics: a.metrics,
	})
	a.access.server = s
	cfg := a.reloads.own.Load()
	a.setTokens(cfg)
	if err := a.listen(ctx, cfg); err != nil {
		return s.Close, err
	}
	return s.Close, a.listenOnSocket(ctx)
}

func (a *app) keepOpen(ctx context.Context) {
	tick := time.NewTicker(reopenEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			a.reopen(ctx)
		}
	}
}

func (a *app) reopen(ctx context.Context) {
	a.access.mu.Lock()
	defer a.access.mu.Unlock()
	cfg := a.reloads.own.Load()
	a.setTokens(cfg)
	if err := a.listen(ctx, cfg); ctx.Err() == nil {
		a.access.port.report(a, err, "the API's port is not as the config has it; trying again")
	}
}

func (a *app) listen(ctx context.Context, cfg *config.Config) error {
	opened, err := a.access.server.ListenPort(ctx, server.Port{Listen: cfg.API.Listen, Cert: cfg.API.TLSCert, Key: cfg.API.TLSKey})
	if opened == nil {
		return err
	}
	scheme := "http"
	if cfg.API.TLSCert != "" {
		scheme = "https"
	}
	a.say(event.Event{Kind: client.EventListening, Note: fmt.Sprintf("the API is listening on %s://%s", scheme, opened)})
	return nil
}

func (a *app) setTokens(cfg *config.Config) {
	full, fullErr := a.token(cfg, "api.token", cfg.API.Token)
	read, readErr := a.token(cfg, "api.read_token", cfg.API.ReadToken)
	if full != "" && full == read {
		full, fullErr = "", errors.New("api.token is the same as api.read_token, so it only reads; give each its own")
	}
	a.access.server.SetTokens(full, read)
	a.access.tokens.report(a, errors.Join(fullErr, readErr), "a token of the API cannot be used, and lets nobody in until it can")
}

// token returns a token's present value, which is empty if it is not set or has an error.
func (a *app) token(cfg *config.Config, key, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	value, err := a.resolve(cfg, text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	// No header carries white space at its ends.
	value = strings.TrimSpace(value)
	if value == "" {
		return "", fmt.Errorf("%s is empty; give it a long random value", key)
	}
	a.secrets.Hide(value)
	return value, nil
}

func (a *app) resolve(cfg *config.Config, text string) (string, error) {
	return data.Expand(text, func(ref data.Ref) (string, error) { return a.secrets.Resolve(cfg.Dir, ref) })
}
