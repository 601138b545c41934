package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/store/transfer"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// Migrate brings the schema of a config's PostgreSQL database up to date, and
// returns its versions before and after.
func Migrate(ctx context.Context, configPath string) (from, to int, err error) {
	options, err := databaseOf(configPath, "the engine keeps any other store up to date by itself")
	if err != nil {
		return 0, 0, err
	}
	return postgres.Migrate(ctx, options)
}

func databaseOf(configPath, otherwise string) (postgres.Options, error) {
	cfg, _, err := config.Load(configPath)
	if err != nil {
		return postgres.Options{}, err
	}
	if cfg.Store.Type != config.StorePostgres {
		return postgres.Options{}, fmt.Errorf("%s names no store on PostgreSQL; %s", configPath, otherwise)
	}
	options, err := postgresOptions(secret.New(), cfg)
	options.Timeout, options.LockTimeout = 0, 0 // No lease is at stake.
	return options, err
}

// CopyStore moves the state folder's SQLite store to the PostgreSQL database
// that the config names, and returns what that is called.
func CopyStore(ctx context.Context, configPath, stateDir string, progress func(transfer.Counts)) (to string, counts transfer.Counts, err error) {
	options, err := databaseOf(configPath, "first give it scheduler.name and store: {type: postgres, url: …}, which say where to copy to")
	if err != nil {
		return "", counts, err
	}
	state, err := findState(configPath, stateDir)
	if err != nil {
		return "", counts, err
	}
	if !state.hasDatabase() {
		return "", counts, fmt.Errorf("there is no SQLite store in %s to copy; give the --state-dir that the scheduler ran with", state)
	}
	lock, err := state.lock("stop it before the copy")
	if err != nil {
		return "", counts, err
	}
	defer lock.Release()

	target, err := openWithoutWaiting(ctx, options)
	if err != nil {
		return "", counts, err
	}
	defer target.Close()
	counts, err = transfer.Copy(ctx, state.database(), target, progress)
	if err != nil {
		return "", counts, err
	}
	return target.Name(), counts, nil
}

// openWithoutWaiting fails if the database is not up, where a node would wait for it.
func openWithoutWaiting(ctx context.Context, options postgres.Options) (*postgres.Store, error) {
	opening, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	options.Waiting = giveUp
	store, err := postgres.Open(opening, options)
	if err != nil && opening.Err() != nil {
		err = context.Cause(opening)
	}
	return store, err
}

// MarkRestored marks a config's store as restored from a backup, and returns what
// the store is called. It calls waiting if it must wait to see whether nodes are alive.
func MarkRestored(ctx context.Context, configPath, stateDir string, waiting func(time.Duration)) (string, error) {
	state, err := findState(configPath, stateDir)
	if err != nil {
		return "", err
	}
	switch cfg := state.settings(configPath); {
	case cfg != nil && cfg.Store.Type == config.StorePostgres:
		return markPostgresRestored(ctx, cfg, waiting)
	case cfg != nil && cfg.Store.Type == config.StoreMemory:
		return "", errMemoryStore
	case !state.hasDatabase():
		return "", fmt.Errorf("there is no store in %s; put the backup there as sidereal.db, or give the -f or --state-dir that the scheduler runs with", state)
	}
	lock, err := state.lock("stop it, restore the backup, and then mark it")
	if err != nil {
		return "", err
	}
	defer lock.Release()
	return state.database(), sqlite.MarkRestored(ctx, state.database())
}

func markPostgresRestored(ctx context.Context, cfg *config.Config, waiting func(time.Duration)) (string, error) {
	options, err := postgresOptions(secret.New(), cfg)
	if err != nil {
		return "", err
	}
	store, err := openWithoutWaiting(ctx, options)
	if err != nil {
		return "", err
	}
	defer store.Close()
	return store.Name(), store.MarkRestored(ctx, waiting)
}

var errMemoryStore = errors.New("the memory store keeps nothing on disk; remove store.type to use SQLite")

// BackUp writes a config's SQLite store to a new file, whether or not an engine is running.
func BackUp(ctx context.Context, configPath, stateDir, to string) error {
	state, err := findState(configPath, stateDir)
	if err != nil {
		return err
	}
	if cfg := state.settings(configPath); cfg != nil && cfg.Store.Type == config.StorePostgres {
		return errors.New("this store is on PostgreSQL; back it up with pg_dump --schema=sidereal")
	} else if cfg != nil && cfg.Store.Type == config.StoreMemory {
		return errMemoryStore
	}
	if err := sqlite.Backup(ctx, state.database(), to); !errors.Is(err, sqlite.ErrNoStore) {
		return err
	}
	return state.noStore()
}
