package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

// Why a database is refused.
var (
	ErrNoStore = errors.New("no engine of this name has run here yet")
	ErrNewer   = errors.New("it was written by a newer version of sidereal")
	ErrOlder   = errors.New("it was written by an older version of sidereal")
)

// migrations are numbered from 1, with no gap. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

const migrationTimeout = time.Hour

const grantsNote = `-- Makes Sidereal's schema, or brings it up to date. It is safe to run again.
-- If the scheduler's role is not the one that runs this, it then needs:
--   GRANT USAGE ON SCHEMA sidereal TO the_role;
--   GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA sidereal TO the_role;
--   GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA sidereal TO the_role;
-- An application that schedules runs needs only:
--   GRANT USAGE ON SCHEMA sidereal TO its_role;
--   GRANT EXECUTE ON FUNCTION sidereal.schedule, sidereal.unschedule TO its_role;
`

// bookkeeping asks before it creates, as IF NOT EXISTS needs the right to create.
const bookkeeping = `DO $migration$ BEGIN
PERFORM pg_advisory_xact_lock(8316288332411265388); -- "sidereal"
IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'sidereal') THEN
    CREATE SCHEMA sidereal;
END IF;
IF NOT ` + hasVersions + ` THEN
    CREATE TABLE sidereal.versions (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
END IF;
END $migration$`

const (
	hasVersions   = `EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'sidereal' AND tablename = 'versions')`
	selectVersion = `SELECT coalesce(max(version), 0) FROM sidereal.versions`

	migrationStep = `DO $migration$ BEGIN IF (` + selectVersion + `) < %[1]d THEN

%[2]s
INSERT INTO sidereal.versions VALUES (%[1]d);
END IF; END $migration$`
)

// MigrationSQL returns a script that does to a database what [Open] would. After
// it, a role that may only read and write the tables can open the store.
func MigrationSQL() string {
	return grantsNote + writing + ";\n" + strings.Join(migrationStatements(), ";\n\n") + ";\nCOMMIT;\n"
}

// Migrate does to the schema what [Open] would, without waiting for the
// database, and returns its versions before and after. Zero means none.
func Migrate(ctx context.Context, options Options) (from, to int, err error) {
	d, err := newDatabase(ctx, options, primaryOnly)
	if err != nil {
		return 0, 0, err
	}
	defer d.close()
	from, err = d.inspect(ctx)
	if err != nil {
		return 0, 0, err
	}
	return from, latestVersion(), d.migrate(ctx)
}

func migrationFiles() []string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // The pattern is valid.
	return files
}

func latestVersion() int { return len(migrationFiles()) }

func migrationStatements() []string {
	statements := []string{bookkeeping}
	for i, name := range migrationFiles() {
		step, _ := migrations.ReadFile(name) // It is embedded.
		statements = append(statements, fmt.Sprintf(migrationStep, i+1, step))
	}
	return statements
}

// inspect returns the schema's version, 0 if there is none, and writes nothing.
func (d *database) inspect(ctx context.Context) (version int, err error) {
	if err := d.connect(ctx); err != nil {
		return 0, err
	}
	var exists bool
	var encoding string
	t := d.begin(reading)
	t.query(`SELECT current_setting('server_encoding'), `+hasVersions).into(&encoding, &exists)
	if err := t.commit(ctx); err != nil {
		return 0, err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return 0, d.explain(fmt.Errorf("its encoding, %s, cannot hold all text; use a database with ENCODING 'UTF8'", encoding))
	}
	if !exists {
		return 0, nil
	}
	t = d.begin(reading)
	t.query(selectVersion).into(&version)
	if err := t.commit(ctx); err != nil {
		return 0, err
	}
	if version > latestVersion() {
		return 0, d.explain(fmt.Errorf("%w (schema %d, and this one reads up to %d); upgrade sidereal", ErrNewer, version, latestVersion()))
	}
	return version, nil
}

// migrate applies all that is missing in one transaction, and one node at a time.
func (d *database) migrate(ctx context.Context) error {
	if version, err := d.inspect(ctx); err != nil || version == latestVersion() {
		return err
	}
	// A migration may read and index all of history, which takes longer than any other call.
	t := d.begin(writing)
	t.maxSilence = migrationTimeout
	t.query(statementTimeout(migrationTimeout))
	t.query(`SET LOCAL enable_seqscan = on`)
	t.query(`SET LOCAL enable_sort = on`)
	for _, sql := range migrationStatements() {
		t.query(sql)
	}
	if err := t.commit(ctx); err != nil {
		return err
	}
	_, err := d.inspect(ctx) // A newer version may have come first.
	return err
}
