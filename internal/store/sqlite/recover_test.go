package sqlite

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func TestRecoverKeepsEveryCommit(t *testing.T) {
	actions := map[string]func(path string) error{
		"deleted": os.Remove,
		"moved":   func(path string) error { return os.Rename(path, path+".moved") },
		"emptied": func(path string) error { return os.Truncate(path, 0) },
		"replaced": func(path string) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, []byte("another file"), 0o600))
		},
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		for change, act := range actions {
			if suffix == "" && change == "emptied" {
				continue // See TestAnEmptiedDatabaseIsLost.
			}
			t.Run("db"+suffix+" "+change, func(t *testing.T) {
				l := lead(t, newPath(t))
				must(t, l.add(50, 100))
				expectCount(t, l, 50) // This leaves a reader's connection open.
				must(t, act(l.path+suffix))
				if _, err := l.Load(t.Context()); !errors.Is(err, ErrFilesChanged) || !l.FilesChanged() {
					t.Fatalf("the change went unnoticed: %v", err)
				}
				recovery, err := l.Recover(t.Context())
				must(t, err)
				if got, want := strings.Join(recovery.Changes, ", "), filepath.Base(l.path)+suffix+" was "+change; got != want {
					t.Errorf("the changes are %q, want %q", got, want)
				}
				if change == "replaced" && suffix == "" {
					if content, _ := os.ReadFile(recovery.SetAside); string(content) != "another file" {
						t.Errorf("the other file was not kept at %q", recovery.SetAside)
					}
				}
				must(t, l.add(5, 100))
				expectCount(t, l, 55)
				must(t, l.Close())
				expectCount(t, lead(t, l.path), 55)
			})
		}
	}
}

func TestRecoverWhileTheWriterIsClosedAfterAFailure(t *testing.T) {
	l := lead(t, newPath(t))
	must(t, l.add(50, 100))
	if l.transact(t.Context(), beginWrite, func(w *writer) { w.setErr(errors.New("a failure")) }) == nil || l.FilesChanged() {
		t.Fatal("a failed transaction must leave the files in place")
	}
	folder := filepath.Dir(l.path)
	must(t, errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)))
	_, err := l.Recover(t.Context())
	must(t, err)
	must(t, l.add(5, 100))
	expectCount(t, l, 55)
}

func TestAnEmptiedDatabaseIsLost(t *testing.T) {
	l := lead(t, newPath(t))
	must(t, l.add(50, 100))
	must(t, os.Truncate(l.path, 0))
	if _, err := l.Recover(t.Context()); !errors.Is(err, ErrDataLost) {
		t.Fatalf("got %v, want %v", err, ErrDataLost)
	}
	if !lead(t, l.path).Created() {
		t.Error("the next start does not report a new store")
	}
}

func TestAnotherProgramsCheckpointNeedsNoRecovery(t *testing.T) {
	l := lead(t, newPath(t))
	must(t, l.add(50, 100))
	db, err := sqlite3.Open(l.path)
	must(t, err)
	must(t, errors.Join(db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`), db.Close()))
	if l.files.log.size() != 0 {
		t.Fatal("the checkpoint did not truncate the log")
	}
	must(t, l.add(5, 100))
	expectCount(t, l, 55)
}

func TestOnlyTheBackupIsMarkedRestored(t *testing.T) {
	l := lead(t, newPath(t))
	backup := newPath(t)
	must(t, l.add(5, 100))
	must(t, Backup(t.Context(), l.path, backup))
	isMarked := func(s *Store) bool {
		snapshot, err := s.Load(t.Context())
		must(t, err)
		return snapshot.Ledger.Restored
	}
	if isMarked(l.Store) || !isMarked(lead(t, backup).Store) {
		t.Error("the mark must be in the backup, and not in its source")
	}
}

func TestASavedCopyIsOneFile(t *testing.T) {
	l := lead(t, newPath(t))
	must(t, l.add(5, 10))
	must(t, os.Remove(l.path))

	folder := t.TempDir()
	saved, err := l.SaveCopy(t.Context(), folder)
	must(t, err)
	if names := slices.Collect(maps.Keys(contents(t, folder))); !slices.Equal(names, []string{filepath.Base(saved)}) {
		t.Errorf("the folder holds %q, want only %s", names, saved)
	}
	expectCount(t, mustOpen(t, saved), 5)
}
