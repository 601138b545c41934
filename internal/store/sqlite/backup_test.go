package sqlite

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestBackupOfALiveStore(t *testing.T) {
	l := lead(t, newPath(t))
	to := filepath.Join(t.TempDir(), "it's a ?backup")
	must(t, l.add(100, 1000))
	done := make(chan error)
	go func() { done <- Backup(t.Context(), l.path, to) }()
	for going := true; going; {
		must(t, l.add(10, 10))
		select {
		case err := <-done:
			must(t, err)
			going = false
		default:
		}
	}
	info, err := os.Stat(to)
	must(t, err)
	if files := contents(t, filepath.Dir(to)); info.Mode() != 0o600 || len(files) != 1 {
		t.Errorf("the backup has mode %v, and its folder %d files", info.Mode(), len(files))
	}
	restored := lead(t, to)
	if restored.last < 100 || restored.Created() {
		t.Fatalf("the backup's last run is %d", restored.last)
	}
	expectCount(t, restored, int(restored.last))
}

func TestAFailedBackupChangesNothing(t *testing.T) {
	good := newPath(t)
	damaged := newPath(t)
	folder := t.TempDir()
	closedStore(t, good)
	closedStore(t, damaged)
	overwritePage(t, damaged)
	for _, name := range []string{"taken", "stale-wal"} {
		must(t, os.WriteFile(filepath.Join(folder, name), nil, 0o600))
	}
	before := contents(t, folder)
	for _, c := range []struct {
		from, to string
		want     error
	}{
		{good, "taken", fs.ErrExist}, {good, "stale", fs.ErrExist}, {good, "missing/new", fs.ErrNotExist},
		{newPath(t), "new", ErrNoStore}, {damaged, "new", ErrCorrupt},
	} {
		if err := Backup(t.Context(), c.from, filepath.Join(folder, c.to)); !errors.Is(err, c.want) {
			t.Errorf("to %s: got %v, want %v", c.to, err, c.want)
		}
	}
	if !maps.Equal(before, contents(t, folder)) {
		t.Error("the folder has changed")
	}
}
