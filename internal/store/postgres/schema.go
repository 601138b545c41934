package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
)

// ErrNoStore is returned when reading the history of a scheduler that has never run.
var ErrNoStore = errors.New("no engine of this name has run here yet")

//go:embed migrations/*.sql
var migrationFiles embed.FS

var migrations = migration.MustLoad(migrationFiles)

const migrationTimeout = time.Hour

const scriptHeader = `-- Creates Sidereal's schema, or brings it up to date. It is safe to run again.
-- If another role runs this script, the scheduler's role then needs:
--   GRANT USAGE ON SCHEMA sidereal TO the_role;
--   GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA sidereal TO the_role;
--   GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA sidereal TO the_role;
-- An application that schedules runs needs only:
--   GRANT USAGE ON SCHEMA sidereal TO its_role;
--   GRANT EXECUTE ON FUNCTION sidereal.schedule, sidereal.unschedule TO its_role;
-- To change and read triggers, it also needs:
--   GRANT EXECUTE ON FUNCTION sidereal.put_trigger, sidereal.drop_trigger TO its_role;
--   GRANT SELECT ON sidereal.triggers, sidereal.timers TO its_role;
`

// prepareMigration takes the migration lock, and creates the schema and its version table. It checks for
// them first, because IF NOT EXISTS would still need the CREATE privilege.
const prepareMigration = `DO $migration$ BEGIN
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

// MigrationSQL returns a script that migrates a database as [Open] would. Afterwards, a role that may only
// read and write the tables can open the store.
func MigrationSQL() string {
	return scriptHeader + beginWrite + ";\n" + strings.Join(migrationStatements(migrations), ";\n\n") + ";\nCOMMIT;\n"
}

// Migrate migrates the schema as [Open] would, but does not wait for the database. It returns the versions
// before and after. Zero means that there was no schema.
func Migrate(ctx context.Context, options Options) (from, to int, err error) {
	d, err := newDatabase(ctx, options, primaryOnly)
	if err != nil {
		return 0, 0, err
	}
	defer d.close()
	from, err = migrations.Upgrade(ctx, migrator{d})
	return from, migrations.Latest(), err
}

// migrationStatements take the migration lock, and apply each step that is still missing.
func migrationStatements(steps []migration.Step) []string {
	statements := []string{prepareMigration}
	for _, step := range steps {
		statements = append(statements, fmt.Sprintf(migrationStep, step.Version, step.SQL))
	}
	return statements
}

// migrator implements [migration.Database].
type migrator struct{ *database }

func (d migrator) Version(ctx context.Context) (version int, err error) {
	if err := d.connect(ctx); err != nil {
		return 0, err
	}
	var exists bool
	var encoding string
	t := d.begin(beginRead)
	t.query(`SELECT current_setting('server_encoding'), `+hasVersions).into(&encoding, &exists)
	if err := t.commit(ctx); err != nil {
		return 0, err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return 0, d.wrapError(fmt.Errorf("its encoding, %s, cannot hold all text; use a database with ENCODING 'UTF8'", encoding))
	}
	if !exists {
		return 0, nil
	}
	t = d.begin(beginRead)
	t.query(selectVersion).into(&version)
	if err := t.commit(ctx); err != nil {
		return 0, err
	}
	return version, d.wrapError(migrations.CheckSupported(version))
}

func (d migrator) Apply(ctx context.Context, steps []migration.Step) error {
	// A migration may read and index all of history, which takes longer than any other call.
	t := d.begin(beginWrite)
	t.responseTimeout = migrationTimeout
	t.query(statementTimeout(migrationTimeout))
	t.query(`SET LOCAL enable_seqscan = on`)
	t.query(`SET LOCAL enable_sort = on`)
	for _, sql := range migrationStatements(steps) {
		t.query(sql)
	}
	return t.commit(ctx)
}
