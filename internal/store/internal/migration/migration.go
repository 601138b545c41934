// Package migration brings the schema of an SQL store up to date.
//
// A schema is a list of SQL files, numbered from 1 with no gap. A database's
// version is the number of the last file that it has applied. The statements
// of a released file never change.
package migration

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// The errors for a database whose version is not the latest.
var (
	ErrNewer = errors.New("it was written by a newer version of sidereal")
	ErrOlder = errors.New("it was written by an older version of sidereal")
)

// Step is one migration.
type Step struct {
	Version int
	SQL     string
}

// Schema is all of a store's migrations, in order.
type Schema []Step

// MustLoad reads migrations/*.sql. It is meant for embedded files, and panics on an error.
func MustLoad(files fs.FS) Schema {
	names, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		panic(err)
	}
	var schema Schema
	for i, name := range names {
		sql, err := fs.ReadFile(files, name)
		if err != nil {
			panic(err)
		}
		schema = append(schema, Step{Version: i + 1, SQL: string(sql)})
	}
	return schema
}

// Latest returns the version of a database that is up to date.
func (s Schema) Latest() int { return len(s) }

// CheckSupported returns [ErrNewer] if a version is past the latest.
func (s Schema) CheckSupported(version int) error {
	if version > s.Latest() {
		return fmt.Errorf("%w (schema %d, and this one reads up to %d); upgrade sidereal", ErrNewer, version, s.Latest())
	}
	return nil
}

// Database is what a store provides to have its schema migrated.
type Database interface {
	// Version returns the version, or 0 if there is no schema. It writes nothing.
	// It fails if the version does not pass [Schema.CheckSupported].
	Version(ctx context.Context) (int, error)
	// Apply runs the steps and records their versions, all in one transaction. It
	// holds a lock against other processes, and skips the steps that they have applied.
	Apply(ctx context.Context, steps []Step) error
}

// Upgrade applies the steps that the database lacks, and returns its previous
// version. It does not write to a database that is up to date or newer.
func (s Schema) Upgrade(ctx context.Context, db Database) (previous int, err error) {
	previous, err = db.Version(ctx)
	if err != nil || previous == s.Latest() {
		return previous, err
	}
	if err := db.Apply(ctx, s[previous:]); err != nil {
		return previous, err
	}
	// A newer version of sidereal may have taken the lock first.
	_, err = db.Version(ctx)
	return previous, err
}
