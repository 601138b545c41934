// Package backend opens the store that a config selects. It is separate from
// package store, which cannot import its own implementations.
package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pgurl"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

// minTimeout is the shortest timeout of a call. It leaves time for large commits and reads when the leader lease is short.
const minTimeout = 3 * time.Second

// Settings say where a store is.
type Settings struct {
	// Config selects the store. Nil selects SQLite.
	Config *config.Config
	// SQLitePath is the file of the SQLite store.
	SQLitePath string
	Secrets    Secrets
	// OnWait is called each time that PostgreSQL is found to be unavailable.
	// If it is nil, opening fails instead of waiting.
	OnWait func(error)
}

// Secrets resolves the references in store.url, and masks its password in later output.
type Secrets interface {
	Resolve(dir string, ref data.Ref) (string, error)
	Hide(value string)
}

// History is a store that is open for reading.
type History interface {
	store.Reader
	io.Closer
}

// Type returns the type of the selected store.
func (s Settings) Type() config.StoreType {
	// The type is empty if the config is invalid and parsing stopped before store.type.
	if s.Config == nil || s.Config.Store.Type == "" {
		return config.StoreSQLite
	}
	return s.Config.Store.Type
}

// Open opens the store for an engine, and creates or migrates it if necessary.
func (s Settings) Open(ctx context.Context) (store.Store, error) {
	switch s.Type() {
	case config.StoreMemory:
		return memory.New(), nil
	case config.StorePostgres:
		options, err := s.postgresOptions()
		if err != nil {
			return nil, err
		}
		return openPostgres(ctx, options)
	default:
		return sqlite.Open(ctx, s.SQLitePath)
	}
}

// OpenHistory opens the store for reading, whether or not an engine is running.
// The error is [sqlite.ErrNoStore] if the SQLite store does not exist.
func (s Settings) OpenHistory(ctx context.Context) (History, error) {
	if s.Type() == config.StorePostgres {
		options, err := s.postgresOptions()
		if err != nil {
			return nil, err
		}
		return postgres.OpenHistory(ctx, options)
	}
	// A scheduler that now uses the memory store may have history from before.
	history, err := sqlite.OpenHistory(ctx, s.SQLitePath)
	if errors.Is(err, sqlite.ErrNoStore) && s.Type() == config.StoreMemory {
		return nil, errors.New("the memory store keeps no history on disk; remove store.type to use SQLite")
	}
	return history, err
}

// postgresOptions derives the timeouts from the leader lease, so that a leader gives
// up on an unresponsive connection in time to renew its lease on another.
func (s Settings) postgresOptions() (postgres.Options, error) {
	url, err := data.Expand(s.Config.Store.URL, func(ref data.Ref) (string, error) {
		return s.Secrets.Resolve(s.Config.Dir, ref)
	})
	if err != nil {
		return postgres.Options{}, fmt.Errorf("store.url: %w", err)
	}
	s.Secrets.Hide(pgurl.Password(url))
	lease := s.Config.Store.LeaderLease
	return postgres.Options{
		URL:         url,
		Scheduler:   s.Config.Scheduler.Name,
		Timeout:     max(lease/2, minTimeout),
		LockTimeout: lease * 3 / 10,
		OnWait:      s.OnWait,
	}, nil
}

// openPostgres waits for an unavailable database only if options.OnWait is set.
func openPostgres(ctx context.Context, options postgres.Options) (*postgres.Store, error) {
	if options.OnWait != nil {
		return postgres.Open(ctx, options)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	options.OnWait = cancel
	opened, err := postgres.Open(ctx, options)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return opened, err
}
