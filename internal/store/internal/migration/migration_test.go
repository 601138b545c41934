package migration

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/fstest"
)

// fakeDatabase records the SQL that is applied to it.
type fakeDatabase struct {
	schema  Schema
	version int
	applied []string
	// versionAtLock, if not zero, is the version that another process reaches before Apply gets the lock.
	versionAtLock int
}

func (db *fakeDatabase) Version(context.Context) (int, error) {
	return db.version, db.schema.CheckSupported(db.version)
}

func (db *fakeDatabase) Apply(_ context.Context, steps []Step) error {
	if db.versionAtLock != 0 {
		db.version = db.versionAtLock
		return nil
	}
	for _, step := range steps {
		db.applied = append(db.applied, step.SQL)
		db.version = step.Version
	}
	return nil
}

func TestUpgrade(t *testing.T) {
	schema := MustLoad(fstest.MapFS{
		"migrations/0002_b.sql": {Data: []byte("second")},
		"migrations/0001_a.sql": {Data: []byte("first")},
	})
	for name, test := range map[string]struct {
		db          fakeDatabase
		wantApplied []string
		wantVersion int
		wantErr     error
	}{
		"empty":                   {fakeDatabase{}, []string{"first", "second"}, 2, nil},
		"older":                   {fakeDatabase{version: 1}, []string{"second"}, 2, nil},
		"up to date":              {fakeDatabase{version: 2}, nil, 2, nil},
		"newer":                   {fakeDatabase{version: 3}, nil, 3, ErrNewer},
		"becomes newer meanwhile": {fakeDatabase{version: 1, versionAtLock: 3}, nil, 3, ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			db := test.db
			db.schema = schema
			previous, err := schema.Upgrade(t.Context(), &db)
			if previous != test.db.version || !errors.Is(err, test.wantErr) {
				t.Errorf("Upgrade returned %d, %v; want %d, %v", previous, err, test.db.version, test.wantErr)
			}
			if !slices.Equal(db.applied, test.wantApplied) || db.version != test.wantVersion {
				t.Errorf("applied %q up to version %d, want %q up to %d", db.applied, db.version, test.wantApplied, test.wantVersion)
			}
		})
	}
}
