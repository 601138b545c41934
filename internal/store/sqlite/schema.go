package sqlite

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"
	"github.com/pressly/goose/v3"
)

// Why a file is refused.
var (
	ErrNoStore = errors.New("no engine has run here yet")
	ErrNewer   = errors.New("it was written by a newer version of sidereal")
	ErrOlder   = errors.New("it was written by an older version of sidereal")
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

// migrations are numbered from 1, with no gap. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

func corrupt(detail string) error {
	return fmt.Errorf("%w (%s); %s", ErrCorrupt, detail, corruptRemedy)
}

func latestVersion(schema fs.FS) int64 {
	files, _ := fs.Glob(schema, "migrations/*.sql") // The pattern is valid.
	return int64(len(files))
}

// inspect returns a file's schema version, 0 if it has none yet, and writes
// nothing. If it is a store, verify is called on it.
func inspect(ctx context.Context, path string, schema fs.FS, verify func(*conn)) (int64, error) {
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
	if c.query(`SELECT count(*) FROM sqlite_schema WHERE name = ?`).text(versionTable).scanInt() == 0 {
		if c.query(`SELECT count(*) FROM sqlite_schema`).scanInt() > 0 {
			c.check(fmt.Errorf("%w; move it away, or use another state folder", ErrForeign))
		}
		return 0, c.err
	}
	version := c.query(`SELECT max(version_id) FROM ` + versionTable).scanInt()
	if latest := latestVersion(schema); version > latest {
		c.check(fmt.Errorf("%w (schema %d, and this one reads up to %d); upgrade sidereal", ErrNewer, version, latest))
	}
	if verify != nil && version > 0 {
		verify(c)
	}
	return version, c.err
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

// migrate applies each missing migration in a transaction of its own.
func migrate(ctx context.Context, path string, schema fs.FS) (err error) {
	files, err := fs.Sub(schema, "migrations")
	if err != nil {
		return err
	}
	db, err := driver.Open(uri(path, writeOptions))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.SetMaxOpenConns(1)
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files,
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}
