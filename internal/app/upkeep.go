package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/store/backend"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/store/transfer"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// Migrate brings the schema of a config's PostgreSQL database up to date, and
// returns its versions before and after.
func Migrate(ctx context.Context, configPath string) (from, to int, err error) {
	cfg, err := loadPostgresConfig(configPath, "the engine keeps any other store up to date by itself")
	if err != nil {
		return 0, 0, err
	}
	return backend.Settings{Config: cfg, Secrets: secret.New()}.Migrate(ctx)
}

// loadPostgresConfig loads a config, and fails with the remedy if its store is not PostgreSQL.
func loadPostgresConfig(path, remedy string) (*config.Config, error) {
	cfg, _, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	if cfg.Store.Type != config.StorePostgres {
		return nil, fmt.Errorf("%s names no store on PostgreSQL; %s", path, remedy)
	}
	return cfg, nil
}

// CopyStore moves the state folder's SQLite store to the PostgreSQL database
// that the config names, and returns what that is called.
func CopyStore(ctx context.Context, configPath, stateDir string, progress func(transfer.Counts)) (to string, counts transfer.Counts, err error) {
	cfg, err := loadPostgresConfig(configPath, "first give it scheduler.name and store: {type: postgres, url: …}, which say where to copy to")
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
	return state.backend(cfg, secret.New()).CopyToPostgres(ctx, progress)
}

// MarkRestored marks a config's store as restored from a backup, and returns what
// the store is called. It calls waiting if it must wait to see whether nodes are alive.
func MarkRestored(ctx context.Context, configPath, stateDir string, waiting func(time.Duration)) (string, error) {
	state, err := findState(configPath, stateDir)
	if err != nil {
		return "", err
	}
	settings := state.backend(state.settings(configPath), secret.New())
	if settings.Type() != config.StoreSQLite {
		return settings.MarkRestored(ctx, waiting)
	}
	if !state.hasDatabase() {
		return "", fmt.Errorf("there is no store in %s; put the backup there as sidereal.db, or give the -f or --state-dir that the scheduler runs with", state)
	}
	lock, err := state.lock("stop it, restore the backup, and then mark it")
	if err != nil {
		return "", err
	}
	defer lock.Release()
	return settings.MarkRestored(ctx, waiting)
}

// BackUp writes a config's SQLite store to a new file, whether or not an engine is running.
func BackUp(ctx context.Context, configPath, stateDir, to string) error {
	state, err := findState(configPath, stateDir)
	if err != nil {
		return err
	}
	err = state.backend(state.settings(configPath), secret.New()).Backup(ctx, to)
	if errors.Is(err, sqlite.ErrNoStore) {
		return state.noStore()
	}
	return err
}
