package app

import (
	"os"
	"testing"
)

func TestANodesSuffixBelongsToItsStateFolder(t *testing.T) {
	suffixIn := func(dir string) string { return (&stateGuard{dir: stateDir(dir)}).nodeSuffix() }
	dir := t.TempDir()
	first := suffixIn(dir)
	if again := suffixIn(dir); again != first {
		t.Errorf("a restart changed the suffix from %s to %s", first, again)
	}
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	if suffixIn(copied) == first {
		t.Error("a copy of the state folder has the same suffix")
	}
	// Two containers have the same path, and each has its own files.
	if err := os.Remove(stateDir(dir).nodeID()); err != nil {
		t.Fatal(err)
	}
	if suffixIn(dir) == first {
		t.Error("a new state folder at the same path has the same suffix")
	}
}
