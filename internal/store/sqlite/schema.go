package sqlite

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
)

// Why a file is refused.
var (
	ErrNoStore = errors.New("no engine has run here yet")
	ErrForeign = errors.New("the file is not a sidereal store")
	ErrCorrupt = errors.New("the file is damaged")
)

const (
	corruptRemedy = "restore it from a backup, or move it and its -wal file away to start with no history"

	// versionTable also tells a store from another program's database.
	versionTable = "sidereal_schema_version"
	// maxCheckedPages keeps the start quick: a larger file's history is not read through.
	maxCheckedPages = 8192
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

var migrations = migration.MustLoad(migrationFiles)

func corrupt(detail string) error {
	return fmt.Errorf("%w (%s); %s", ErrCorrupt, detail, corruptRemedy)
}

// inspect returns a file's schema version, 0 if it has none yet, and writes
// nothing. If it is a store, verify is called on it.
func inspect(ctx context.Context, path string, schema migration.Schema, verify func(*conn)) (int, error) {
	if err := checkReadable(path); err != nil {
		return 0, err
	}
	options := "mode=ro"
	if !hasLog(path) {
		options += "&immutable=1" // Or SQLite would create one.
	}
	c, err := connect(ctx, path, options)
	if err != nil {
		return 0, err
	}
	defer c.close()

	c.query(reading).exec()
	if c.query(`SELECT count(*) FROM sqlite_schema WHERE name = ?`).Text(versionTable).scanInt() == 0 {
		if c.query(`SELECT count(*) FROM sqlite_schema`).scanInt() > 0 {
			c.check(fmt.Errorf("%w; move it away, or use another state folder", ErrForeign))
		}
		return 0, c.err
	}
	version := c.schemaVersion()
	c.check(schema.CheckSupported(version))
	if verify != nil && version > 0 {
		verify(c)
	}
	return version, c.err
}

func (c *conn) schemaVersion() int {
	return int(c.query(`SELECT max(version_id) FROM ` + versionTable).scanInt())
}

// checkIntegrity reads through what the promise rests on, and in a small file through all.
func checkIntegrity(c *conn) {
	checks := []string{`PRAGMA quick_check(1)`}
	if c.query(`PRAGMA page_count`).scanInt() > maxCheckedPages {
		checks = []string{
			`PRAGMA quick_check(ledger)`, `PRAGMA quick_check(jobs)`, `PRAGMA quick_check(positions)`,
			`PRAGMA quick_check(job_data)`,
		}
	}
	for _, check := range checks {
		if finding := c.query(check).scanText(); finding != "ok" {
			c.check(corrupt(fmt.Sprintf("%.200s", strings.ReplaceAll(finding, "\n", " "))))
		}
	}
}

// createVersionTable creates the list of applied migrations, which starts with version 0.
const createVersionTable = `CREATE TABLE IF NOT EXISTS ` + versionTable + ` (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
	INSERT INTO ` + versionTable + ` (version_id, is_applied) SELECT 0, 1 WHERE NOT EXISTS (SELECT 1 FROM ` + versionTable + `)`

// migrator implements [migration.Database].
type migrator struct {
	path   string
	schema migration.Schema
}

func (m migrator) Version(ctx context.Context) (int, error) {
	return inspect(ctx, m.path, m.schema, nil)
}

// Apply uses a connection of its own, because the writer would sort a large new index in memory.
func (m migrator) Apply(ctx context.Context, steps []migration.Step) error {
	c, err := connect(ctx, m.path, writeOptions)
	if err != nil {
		return err
	}
	c.db.SetInterrupt(ctx)
	c.query(writing).exec()
	c.execScript(createVersionTable)
	for _, step := range steps {
		if step.Version > c.schemaVersion() {
			c.execScript(step.SQL)
			c.query(`INSERT INTO ` + versionTable + ` (version_id, is_applied) VALUES (?, 1)`).Int(int64(step.Version)).exec()
		}
	}
	c.query(`COMMIT`).exec()
	if err := errors.Join(c.err, c.close()); err != nil {
		return fmt.Errorf("cannot upgrade its format: %w", err)
	}
	return nil
}
