// Package quartzdb reads the tables of Quartz's JDBC job store from PostgreSQL. It never writes to them.
package quartzdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/internal/pgurl"
)

// DefaultPrefix is the default of org.quartz.jobStore.tablePrefix.
const DefaultPrefix = "QRTZ_"

const connectTimeout = 30 * time.Second

// Source says where a scheduler's tables are.
type Source struct {
	// URL is a PostgreSQL connection string. It may start with "jdbc:".
	URL string
	// Prefix is the start of each table's name. As in Quartz, it may begin with a schema and a dot.
	Prefix string
	// Schema may be empty if the tables are in the search path, or in only one schema.
	Schema string
	// Scheduler may be empty if the tables have the jobs of only one scheduler.
	Scheduler string
}

// Snapshot reads one scheduler's rows in a single read-only transaction.
type Snapshot struct {
	// Scheduler is the name of the scheduler that is read.
	Scheduler string

	conn           *pgx.Conn
	tx             pgx.Tx
	schema, prefix string
}

// Open connects, and finds the tables and the scheduler. The caller must call Close.
func Open(ctx context.Context, source Source) (*Snapshot, error) {
	pool, err := pgurl.Parse("URL", strings.TrimPrefix(source.URL, "jdbc:"))
	if err != nil {
		return nil, err
	}
	settings := pool.ConnConfig
	settings.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // Named statements do not work through every connection pooler.
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	conn, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{conn: conn}
	if err := s.begin(ctx, source); err != nil {
		s.Close(ctx)
		return nil, err
	}
	return s, nil
}

// Close ends the transaction and the connection.
func (s *Snapshot) Close(ctx context.Context) {
	_ = s.conn.Close(ctx) // Nothing was written, so nothing can be lost.
}

func (s *Snapshot) begin(ctx context.Context, source Source) (err error) {
	s.tx, err = s.conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return err
	}
	if err := s.findTables(ctx, source); err != nil {
		return err
	}
	return s.findScheduler(ctx, source.Scheduler)
}

func (s *Snapshot) findTables(ctx context.Context, source Source) error {
	// Quartz does not quote identifiers, so PostgreSQL has converted them to lower case.
	prefix := strings.ToLower(source.Prefix)
	schema := source.Schema
	if before, after, found := strings.Cut(prefix, "."); found {
		if schema != "" && !strings.EqualFold(schema, before) {
			return fmt.Errorf("--table-prefix names the schema %q, but --schema is %q; give only one schema", before, schema)
		}
		schema = before
		prefix = after
	}
	type tableSet struct {
		Schema, Prefix string
		InSearchPath   bool
	}
	rows, _ := s.tx.Query(ctx, `
		SELECT nspname::text, left(relname, -length('cron_triggers')), pg_table_is_visible(c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p', 'v', 'f') AND relname LIKE '%cron\_triggers'
		ORDER BY 3 DESC, 1, 2`) // CollectRows returns the error.
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[tableSet])
	if err != nil {
		return fmt.Errorf("cannot list the tables: %w", err)
	}
	var matches []tableSet
	var choices []string
	for _, set := range all {
		choices = append(choices, fmt.Sprintf("--schema %q --table-prefix %q", set.Schema, set.Prefix))
		if set.Prefix == prefix && (schema == "" || schema == set.Schema || strings.ToLower(schema) == set.Schema) {
			matches = append(matches, set)
		}
	}
	switch {
	case len(all) == 0:
		return fmt.Errorf("the database %q has no Quartz tables; give the URL of the database that Quartz's job store uses", s.conn.Config().Database)
	case len(matches) == 0:
		return fmt.Errorf("there is no table %q; give %s", strings.TrimPrefix(schema+"."+prefix+"cron_triggers", "."), strings.Join(choices, ", or "))
	case len(matches) > 1 && !matches[0].InSearchPath:
		return fmt.Errorf("several schemas have Quartz tables; give %s", strings.Join(choices, ", or "))
	}
	s.schema = matches[0].Schema
	s.prefix = prefix
	return nil
}

func (s *Snapshot) findScheduler(ctx context.Context, name string) error {
	rows, _ := s.tx.Query(ctx, `SELECT DISTINCT sched_name FROM `+s.table("job_details")+` ORDER BY 1`) // CollectRows returns the error.
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	switch {
	case err != nil:
		return readError(err)
	case len(names) == 0:
		return errors.New("the Quartz tables have no jobs; check that the application uses a JDBC job store in this database")
	case name == "" && len(names) > 1:
		return fmt.Errorf("the tables have several schedulers; give --scheduler-name with one of %q", names)
	case name == "":
		name = names[0]
	case !slices.Contains(names, name):
		return fmt.Errorf("the scheduler %q has no jobs; give --scheduler-name with one of %q", name, names)
	}
	s.Scheduler = name
	return nil
}

// table returns the quoted name of one of Quartz's tables.
func (s *Snapshot) table(name string) string {
	return pgx.Identifier{s.schema, s.prefix + name}.Sanitize()
}

func readError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read Quartz's tables: %w; the role needs SELECT on the tables of Quartz 2.0 or later", err)
}
