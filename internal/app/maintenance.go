package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
	"github.com/sidereal-scheduler/sidereal/internal/store/backend"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/store/transfer"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// storeConfig returns the config from which to read the store's settings. It prefers a valid file,
// then the last good config, then the readable part of an invalid file. The result may be nil.
func (d stateDir) storeConfig(configPath string) *config.Config {
	cfg, src, err := config.Load(configPath)
	if err == nil {
		return cfg
	}
	lastGood, _ := d.loadLastGood(src)
	return cmp.Or(lastGood, cfg)
}

// findStore returns a config's state folder and store, even if the config has errors.
func findStore(configPath, givenStateDir string) (stateDir, backend.Settings, error) {
	state, err := findStateDir(configPath, givenStateDir)
	if err != nil {
		return "", backend.Settings{}, err
	}
	return state, state.backend(state.storeConfig(configPath), secret.New()), nil
}

// explainNoStore replaces sqlite.ErrNoStore with an error that has a remedy. It returns any other error unchanged.
func (d stateDir) explainNoStore(err error) error {
	if !errors.Is(err, sqlite.ErrNoStore) {
		return err
	}
	if pid, held := statelock.Holder(string(d)); held {
		return fmt.Errorf("an engine (process %d) is using %s, but its store is not there now; see the engine's log, and try again", pid, d)
	}
	return fmt.Errorf("there is no store in %s; start the scheduler first, or give the -f or --state-dir that it runs with", d)
}

// OpenHistory opens a config's store for reading, whether or not an engine is running or the config is valid.
func OpenHistory(ctx context.Context, configPath, stateDir string) (backend.History, error) {
	state, settings, err := findStore(configPath, stateDir)
	if err != nil {
		return nil, err
	}
	history, err := settings.OpenHistory(ctx)
	if err != nil {
		return nil, state.explainNoStore(err)
	}
	return history, nil
}

// UsableConfig returns the config that a scheduler would start with: the file if it is valid, or else the last good config.
func UsableConfig(configPath, stateDir string) (*config.Config, error) {
	cfg, src, loadErr := config.Load(configPath)
	if loadErr == nil {
		return cfg, nil
	}
	state, err := findStateDir(configPath, stateDir)
	if err != nil {
		return nil, err
	}
	if lastGood, _ := state.loadLastGood(src); lastGood != nil {
		return lastGood, nil
	}
	return nil, loadErr
}

// BackUp writes a config's SQLite store to a new file, whether or not an engine is running.
func BackUp(ctx context.Context, configPath, stateDir, to string) error {
	state, settings, err := findStore(configPath, stateDir)
	if err != nil {
		return err
	}
	return state.explainNoStore(settings.Backup(ctx, to))
}

// MarkRestored marks a config's store as restored from a backup, and returns the store's name. It
// calls onWait if it has to wait to find out whether any node is still running.
func MarkRestored(ctx context.Context, configPath, stateDir string, onWait func(time.Duration)) (string, error) {
	state, settings, err := findStore(configPath, stateDir)
	if err != nil {
		return "", err
	}
	if settings.Type() != config.StoreSQLite {
		return settings.MarkRestored(ctx, onWait)
	}
	if !state.hasDatabase() {
		return "", fmt.Errorf("there is no store in %s; put the backup there as sidereal.db, or give the -f or --state-dir that the scheduler runs with", state)
	}
	lock, err := state.lock("stop it, restore the backup, and then mark it")
	if err != nil {
		return "", err
	}
	defer lock.Release()
	return settings.MarkRestored(ctx, onWait)
}

// Migrate updates the schema of a config's PostgreSQL database, and returns the old and new schema versions.
func Migrate(ctx context.Context, configPath string) (from, to int, err error) {
	cfg, err := loadPostgresConfig(configPath, "other stores are migrated automatically")
	if err != nil {
		return 0, 0, err
	}
	return backend.Settings{Config: cfg, Secrets: secret.New()}.Migrate(ctx)
}

// CopyStore copies the state folder's SQLite store to the config's PostgreSQL database, and returns the target's name.
func CopyStore(ctx context.Context, configPath, stateDir string, progress func(transfer.Counts)) (to string, counts transfer.Counts, err error) {
	cfg, err := loadPostgresConfig(configPath, "first give it scheduler.name and store: {type: postgres, url: …}, which say where to copy to")
	if err != nil {
		return "", counts, err
	}
	state, err := findStateDir(configPath, stateDir)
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

// loadPostgresConfig loads a config. If the store is not PostgreSQL, it returns an error that includes remedy.
func loadPostgresConfig(path, remedy string) (*config.Config, error) {
	cfg, _, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	if cfg.Store.Type != config.StorePostgres {
		return nil, fmt.Errorf("%s does not use a PostgreSQL store; %s", path, remedy)
	}
	return cfg, nil
}
