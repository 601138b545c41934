package fswatch

import (
	"os"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// subscribe skips the test if the system gives no notifications.
func subscribe(t *testing.T, w *Watcher, dirs ...string) *Subscription {
	t.Helper()
	s := w.Subscribe()
	if !s.SetDirs(dirs...) {
		t.Skip("the system has no file watches left")
	}
	return s
}

func awaitNotification(t *testing.T, s *Subscription) {
	t.Helper()
	select {
	case <-s.Changed():
	case <-time.After(time.Minute):
		t.Fatal("no notification")
	}
}

func TestSubscriptionsShareAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	var w Watcher
	defer w.Close()
	leaving := subscribe(t, &w, ".")
	staying := subscribe(t, &w, "./")
	if staying.SetDirs(".", "missing") {
		t.Error("an unchanged or missing folder counts as added")
	}
	leaving.SetDirs()
	must(t, os.Mkdir("new", 0o700))
	awaitNotification(t, staying)
	if len(leaving.Changed()) > 0 {
		t.Error("a subscription without folders was notified")
	}
	staying.SetDirs()
	if len(w.dirs) > 0 || len(w.notifier.WatchList()) > 0 {
		t.Errorf("still watching %v", w.notifier.WatchList())
	}
}

func TestARecreatedFolderIsWatchedAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("in", 0o700))
	var w Watcher
	defer w.Close()
	s := subscribe(t, &w, "in")
	must(t, os.Remove("in"))
	awaitNotification(t, s)
	must(t, os.Mkdir("in", 0o700))
	if !s.SetDirs("in") {
		t.Fatal("the new folder was not added")
	}
	must(t, os.WriteFile("in/file", nil, 0o600))
	awaitNotification(t, s)
}

func TestAChmodChangesOnlyTheStamp(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", nil, 0o600))
	info, err := os.Stat("file")
	must(t, err)
	before, err := Stat("file")
	must(t, err)
	must(t, os.Chmod("file", 0o700))
	after, err := Stat("file")
	must(t, err)
	if after == before || !IsUnchanged("file", info) || IsUnchanged("file", nil) {
		t.Errorf("stamps %v and %v, IsUnchanged %t", before, after, IsUnchanged("file", info))
	}
}
