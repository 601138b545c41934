package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/ncruces/go-sqlite3"
)

// store saves one row for each run.
type store interface {
	// commit durably records that some runs have started, and that others have ended.
	commit(ctx context.Context, started, ended []int64) error
}

const createTable = `CREATE TABLE runs (id integer PRIMARY KEY, job text NOT NULL, status text NOT NULL, started_at bigint, finished_at bigint)`

func openStore(ctx context.Context, o options) (store, error) {
	switch {
	case o.store == "":
		return noStore{}, nil
	case strings.HasPrefix(o.store, "postgres://"):
		return openPostgres(ctx, o)
	}
	return openSQLite(o.store)
}

type noStore struct{}

func (noStore) commit(context.Context, []int64, []int64) error { return nil }

type sqliteStore struct {
	begin, insert, update, end *sqlite3.Stmt
}

func openSQLite(path string) (store, error) {
	db, err := sqlite3.Open(path)
	if err != nil {
		return nil, err
	}
	errs := []error{db.Exec(`PRAGMA journal_mode = wal; PRAGMA synchronous = full; ` + createTable)}
	prepare := func(sql string) *sqlite3.Stmt {
		stmt, _, err := db.Prepare(sql)
		errs = append(errs, err)
		return stmt
	}
	s := &sqliteStore{
		begin:  prepare(`BEGIN IMMEDIATE`),
		insert: prepare(`INSERT INTO runs VALUES (?1, 'job', 'running', ?2, NULL)`),
		update: prepare(`UPDATE runs SET status = 'succeeded', finished_at = ?2 WHERE id = ?1`),
		end:    prepare(`COMMIT`),
	}
	return s, errors.Join(errs...)
}

func (s *sqliteStore) commit(_ context.Context, started, ended []int64) error {
	return errors.Join(s.begin.Exec(), execForEach(s.insert, started), execForEach(s.update, ended), s.end.Exec())
}

func execForEach(stmt *sqlite3.Stmt, runs []int64) error {
	now := time.Now().UnixMilli()
	for _, run := range runs {
		if err := errors.Join(stmt.BindInt64(1, run), stmt.BindInt64(2, now), stmt.Exec()); err != nil {
			return err
		}
	}
	return nil
}

// postgresStore commits with one prepared statement.
type postgresStore struct {
	conn *pgx.Conn
	sql  string
}

func openPostgres(ctx context.Context, o options) (store, error) {
	const (
		insert = `INSERT INTO runs SELECT unnest($1::bigint[]), 'job', 'running', $3, NULL`
		claim  = `UPDATE runs SET status = 'running', started_at = $3 WHERE id = ANY ($1::bigint[])`
		finish = `UPDATE runs SET status = 'succeeded', finished_at = $3 WHERE id = ANY ($2::bigint[])`
	)
	conn, err := pgx.Connect(ctx, o.store)
	if err != nil {
		return nil, err
	}
	setUp := `SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan; ` + createTable
	start := insert
	if o.queued {
		setUp += fmt.Sprintf(`; INSERT INTO runs SELECT generate_series(1, %d), 'job', 'queued'`, o.runs)
		start = claim
	}
	_, err = conn.Exec(ctx, setUp)
	return &postgresStore{conn, `WITH started AS (` + start + `) ` + finish}, err
}

func (s *postgresStore) commit(ctx context.Context, started, ended []int64) error {
	_, err := s.conn.Exec(ctx, s.sql, started, ended, time.Now().UnixMilli())
	return err
}
