package backend

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/store/transfer"
)

var errMemoryStore = errors.New("the memory store keeps nothing on disk; remove store.type to use SQLite")

// Backup writes the SQLite store to a new file, whether or not an engine is running.
// The error is [sqlite.ErrNoStore] if the store does not exist.
func (s Settings) Backup(ctx context.Context, path string) error {
	switch s.Type() {
	case config.StoreMemory:
		return errMemoryStore
	case config.StorePostgres:
		return errors.New("this store is on PostgreSQL; back it up with pg_dump --schema=sidereal")
	default:
		return sqlite.Backup(ctx, s.SQLitePath, path)
	}
}

// MarkRestored marks the store as restored from a backup, and returns its name. For SQLite, the
// caller must hold the state folder's lock. For onWait, see [postgres.Store.MarkRestored].
func (s Settings) MarkRestored(ctx context.Context, onWait func(time.Duration)) (name string, err error) {
	switch s.Type() {
	case config.StoreMemory:
		return "", errMemoryStore
	case config.StorePostgres:
		database, err := s.openForMaintenance(ctx)
		if err != nil {
			return "", err
		}
		defer database.Close()
		return database.Name(), database.MarkRestored(ctx, onWait)
	default:
		return s.SQLitePath, sqlite.MarkRestored(ctx, s.SQLitePath)
	}
}

// Migrate brings the PostgreSQL schema up to date, and returns its versions before and after.
func (s Settings) Migrate(ctx context.Context) (from, to int, err error) {
	options, err := s.maintenanceOptions()
	if err != nil {
		return 0, 0, err
	}
	return postgres.Migrate(ctx, options)
}

// CopyToPostgres moves the SQLite store to the config's PostgreSQL database, and
// returns the name of the new store. The caller must hold the state folder's lock.
func (s Settings) CopyToPostgres(ctx context.Context, progress func(transfer.Counts)) (name string, counts transfer.Counts, err error) {
	target, err := s.openForMaintenance(ctx)
	if err != nil {
		return "", counts, err
	}
	defer target.Close()
	counts, err = transfer.Copy(ctx, s.SQLitePath, target, progress)
	return target.Name(), counts, err
}

// maintenanceOptions use the default timeouts, because these commands hold no lease.
func (s Settings) maintenanceOptions() (postgres.Options, error) {
	options, err := s.postgresOptions()
	options.Timeout = 0
	options.LockTimeout = 0
	return options, err
}

func (s Settings) openForMaintenance(ctx context.Context) (*postgres.Store, error) {
	options, err := s.maintenanceOptions()
	if err != nil {
		return nil, err
	}
	return openPostgres(ctx, options)
}
