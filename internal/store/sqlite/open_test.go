package sqlite

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
)

func contents(t *testing.T, folder string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func closedStore(t *testing.T, path string) {
	t.Helper()
	l := lead(t, path)
	must(t, l.add(500, 10))
	must(t, l.Close())
}

func overwritePage(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	copy(content[len(content)-3*pageSize:], bytes.Repeat([]byte{0xa5}, pageSize))
	must(t, os.WriteFile(path, content, 0o600))
}

func TestCreatedOnlyOnce(t *testing.T) {
	path := newPath(t)
	for _, want := range []bool{true, false} {
		s := mustOpen(t, path)
		if s.Created() != want {
			t.Errorf("Created is %t, want %t", s.Created(), want)
		}
		must(t, s.Close())
	}
}

func TestOddPathsAndPrivateFiles(t *testing.T) {
	for _, name := range []string{"a b", "a?mode=memory", "a#b", "100%", "%41&x=+", "file:é", ":memory:"} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must(t, os.Mkdir(name, 0o700))
			path := filepath.Join(name, name)
			must(t, lead(t, path).add(1, 0))
			h, err := OpenHistory(t.Context(), path)
			must(t, err)
			expectCount(t, h, 1)
			must(t, h.Close())
			for _, suffix := range []string{"", "-wal", "-shm"} {
				info, err := os.Stat(path + suffix)
				must(t, err)
				if info.Mode() != 0o600 {
					t.Errorf("%s has mode %v", info.Name(), info.Mode())
				}
			}
		})
	}
}

func TestRefusedFilesAreLeftUntouched(t *testing.T) {
	const newer = `INSERT INTO ` + versionTable + ` (version_id, is_applied) VALUES (999, 1)`
	for name, c := range map[string]struct {
		make func(t *testing.T, path string)
		want error
	}{
		"newer": {func(t *testing.T, path string) {
			closedStore(t, path)
			must(t, execute(t, path, newer).Close())
		}, migration.ErrNewer},
		"newer, after a crash": {func(t *testing.T, path string) {
			live := newPath(t)
			closedStore(t, live)
			execute(t, live, newer)
			for name, content := range contents(t, filepath.Dir(live)) {
				must(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte(content), 0o600))
			}
		}, migration.ErrNewer},
		"another program's": {func(t *testing.T, path string) {
			must(t, execute(t, path, `CREATE TABLE runs (miles)`).Close())
		}, ErrForeign},
		"another program's, with a log": {func(t *testing.T, path string) {
			must(t, execute(t, path, `PRAGMA journal_mode = wal; CREATE TABLE schema_version (version_id)`).Close())
		}, ErrForeign},
		"text": {func(t *testing.T, path string) {
			must(t, os.WriteFile(path, []byte("jobs: []\n"), 0o600))
		}, ErrForeign},
		"cut short": {func(t *testing.T, path string) {
			closedStore(t, path)
			must(t, os.Truncate(path, size(t, path)-2*pageSize))
		}, ErrCorrupt},
		"a page overwritten": {func(t *testing.T, path string) {
			closedStore(t, path)
			overwritePage(t, path)
		}, ErrCorrupt},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			c.make(t, path)
			before := contents(t, filepath.Dir(path))
			if _, err := Open(t.Context(), path); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("Open returned %v, want the path and %v", err, c.want)
			}
			if _, err := OpenHistory(t.Context(), path); !errors.Is(c.want, ErrCorrupt) && !errors.Is(err, c.want) {
				t.Errorf("OpenHistory returned %v, want %v", err, c.want)
			}
			after := contents(t, filepath.Dir(path))
			// Every reader rebuilds the log's index, which holds no data.
			if !maps.EqualFunc(before, after, func(a, b string) bool { return a == b || a == before["store.db-shm"] }) {
				t.Error("the folder has changed")
			}
		})
	}
}

// withMigration returns the schema with one more step.
func withMigration(sql string) migration.Schema {
	return append(slices.Clone(migrations), migration.Step{Version: migrations.Latest() + 1, SQL: sql})
}

func TestMigration(t *testing.T) {
	const step = "ALTER TABLE runs ADD COLUMN note TEXT DEFAULT 'migrated';\n"
	path := newPath(t)
	closedStore(t, path)

	if _, err := open(t.Context(), path, withMigration(step+"DELETE FROM runs;\nNO SUCH STATEMENT;\n")); err == nil {
		t.Fatal("a broken migration was accepted")
	}
	next := withMigration(step)
	if _, err := openHistory(t.Context(), path, next); !errors.Is(err, migration.ErrOlder) {
		t.Fatalf("reading before the migration returned %v, want ErrOlder", err)
	}

	s, err := open(t.Context(), path, next)
	must(t, err)
	var migrated int64
	must(t, s.transact(t.Context(), beginRead, func(w *writer) {
		migrated = w.query(`SELECT count(*) FROM runs WHERE note = 'migrated'`).scanInt()
	}))
	if migrated != 500 || s.Created() {
		t.Errorf("migrated %d of 500 records, and Created is %t", migrated, s.Created())
	}
	must(t, s.Close())

	if _, err := Open(t.Context(), path); !errors.Is(err, migration.ErrNewer) {
		t.Errorf("the earlier version returned %v, want ErrNewer", err)
	}
}

func TestHistoryNeverCreatesAStore(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "empty.db"), nil, 0o600))
	for _, name := range []string{"store.db", "missing/store.db", "empty.db"} {
		if _, err := OpenHistory(t.Context(), filepath.Join(folder, name)); !errors.Is(err, ErrNoStore) {
			t.Errorf("%s: got %v, want ErrNoStore", name, err)
		}
	}
	if files := contents(t, folder); !maps.Equal(files, map[string]string{"empty.db": ""}) {
		t.Errorf("the folder holds %q", files)
	}
}

func TestHistoryStaysReadableAcrossEngineRestarts(t *testing.T) {
	path := newPath(t)
	closedStore(t, path)
	h, err := OpenHistory(t.Context(), path)
	must(t, err)
	expectCount(t, h, 500)

	l := lead(t, path)
	must(t, l.add(1, 0))
	expectCount(t, h, 501)
	must(t, l.Close())
	expectCount(t, h, 501)
	must(t, h.Close())
}
