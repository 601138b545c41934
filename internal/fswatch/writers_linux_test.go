package fswatch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestWritersAreTrackedWithoutALease(t *testing.T) {
	t.Chdir(t.TempDir())
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	open := func(name string, flag int) *os.File {
		t.Helper()
		file, err := os.OpenFile(filepath.Join("in", name), flag, 0o600)
		check(err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	check(os.Mkdir("in", 0o700), os.Symlink("in", "link"))
	for _, name := range []string{"appended", "read", "retimed"} {
		check(open(name, os.O_CREATE).Close())
	}
	var w writers
	defer w.close()
	w.add("in")
	w.add("link")
	w.remove("link") // The other path to the folder still needs the watch.

	_, err := open("appended", os.O_WRONLY).WriteString("half")
	check(err)
	open("read", os.O_RDONLY)
	open("empty", os.O_CREATE|os.O_WRONLY)
	check(os.Chtimes("in/retimed", time.Time{}, time.Unix(1, 0)), os.Link("in/read", "in/linked"), os.WriteFile("in/finished", []byte("all"), 0o600))

	// Events come in order, so the others have been applied once this one has.
	open("last", os.O_CREATE|os.O_WRONLY)
	for deadline := time.Now().Add(time.Minute); !w.has("in/last"); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the last file's writer was not noticed")
		}
	}
	for name, want := range map[string]bool{"appended": true, "empty": true, "read": false, "retimed": false, "linked": false, "finished": false} {
		if got := w.has("in/" + name); got != want {
			t.Errorf("%s has a writer: %t", name, got)
		}
	}
}
