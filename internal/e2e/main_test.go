//go:build linux

// Package e2e tests the real binary, with real plugins, files and signals.
//
// A test creates a temporary folder, and starts engines in it. It waits for events
// instead of sleeping. It checks the results against the journal, a file in which
// the jobs record their runs. Durations are logged, not asserted: use -v to see them.
package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const repository = "../.."

// binDir has the programs that TestMain builds.
var binDir string

func built(name string) string { return filepath.Join(binDir, name) }

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run in parallel than there are cores. A
	// -parallel flag on the command line is parsed later, and overrides this value.
	err := flag.Set("test.parallel", "6")
	if err == nil {
		binDir, err = os.MkdirTemp("", "sidereal-e2e-")
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)

	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir,
		".", "./examples/remind", "./examples/customers", "./examples/exceptions", "./internal/e2e/testdata/probe", "./internal/e2e/testdata/witness")
	build.Dir = repository
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", build, err, out))
	}
	m.Run()
}

// dependOnSources reads the repository's folders. go test tracks these reads, and so
// discards a cached result when the binary's sources change.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != repository && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func skipUnlessCI(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

func readFile(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}
