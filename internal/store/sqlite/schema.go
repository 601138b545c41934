package sqlite

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
)

// The errors for a file that cannot be opened as a store.
var (
	ErrNoStore = errors.New("no engine has run here yet")
	ErrForeign = errors.New("the file is not a sidereal store")
	ErrCorrupt = errors.New("the file is damaged")
)

const (
	corruptRemedy = "restore it from a backup, or move it and its -wal file away to start with no history"

	// versionTable lists the applied migrations. It also distinguishes a store from another program's database.
	versionTable = "sidereal_schema_version"
	// maxCheckedPages keeps startup fast: in a larger file, history is not checked.
	maxCheckedPages = 8192
	// maxCheckedPositions does the same for a store with many added triggers.
	maxCheckedPositions = 20_000
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

var migrations = migration.MustLoad(migrationFiles)

func corruptError(detail string) error {
	return fmt.Errorf("%w (%s); %s", ErrCorrupt, detail, corruptRemedy)
}

// inspect returns a file's schema version, or 0 if it has no schema yet. It writes nothing. If the file is
// a store and verify is not nil, it calls verify.
func inspect(ctx context.Context, path string, schema migration.Schema, verify func(*conn)) (int, error) {
	if err := checkReadable(path); err != nil {
		return 0, err
	}
	options := "mode=ro"
	if !hasLog(path) {
		options += "&immutable=1" // Otherwise SQLite would create a log.
	}
	c, err := connect(ctx, path, options)
	if err != nil {
		return 0, err
	}
	defer c.close()

	c.query(beginRead).exec()
	if c.query(`SELECT count(*) FROM sqlite_schema WHERE name = ?`).Text(versionTable).scanInt() == 0 {
		if c.query(`SELECT count(*) FROM sqlite_schema`).scanInt() > 0 {
			c.setErr(fmt.Errorf("%w; move it away, or use another state folder", ErrForeign))
		}
		return 0, c.err
	}
	version := c.schemaVersion()
	c.setErr(schema.CheckSupported(version))
	if verify != nil && version > 0 {
		verify(c)
	}
	return version, c.err
}

func (c *conn) schemaVersion() int {
	return int(c.query(`SELECT max(version_id) FROM ` + versionTable).scanInt())
}

// checkIntegrity checks a small file completely. In a large one it checks only the small tables that scheduling
// depends on.
func checkIntegrity(c *conn) {
	checks := []string{`PRAGMA quick_check(1)`}
	if c.query(`PRAGMA page_count`).scanInt() > maxCheckedPages {
		checks = []string{`PRAGMA quick_check(ledger)`, `PRAGMA quick_check(jobs)`, `PRAGMA quick_check(job_data)`}
		if c.query(`SELECT count(*) FROM (SELECT 1 FROM positions LIMIT ?)`).Int(maxCheckedPositions).scanInt() < maxCheckedPositions {
			checks = append(checks, `PRAGMA quick_check(positions)`)
		}
	}
	for _, check := range checks {
		if finding := c.query(check).scanText(); finding != "ok" {
			c.setErr(corruptError(fmt.Sprintf("%.200s", strings.ReplaceAll(finding, "\n", " "))))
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
	c.query(beginWrite).exec()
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
