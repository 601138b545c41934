package pluginhost_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func TestOverwriteUnderLoadFailsNoRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.RejectDelay = testTimeout })
	f.dir = filepath.Join(f.dir, "later")
	f.watch()
	must(t, os.Mkdir(f.dir, 0o700))
	f.write("job", probeBuild(t, "0"), 0o755)
	f.await("changed", 1)

	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	var editions sync.Map
	for range 4 {
		callers.Go(func() {
			for ctx.Err() == nil {
				p, err := f.Describe(t.Context(), f.dir, "job")
				if err == nil {
					var out string
					out, err = run(t.Context(), p, data{"do": "edition"})
					editions.Store(out, true)
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for i := range 3 {
		name := strconv.Itoa(i + 1)
		f.write("job", probeBuild(t, name), 0o755)
		eventually(t, "edition "+name, func() bool { _, ok := editions.Load(name); return ok })
	}
	f.await("loaded", 4)
	f.wantCount("crashed", 0)
	f.wantCount("rejected", 0)
}

func TestOldVersionDrainsAndStillRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("job", probeBuild(t, "old"), 0o755)
	old := f.plugin("job")
	release := filepath.Join(t.TempDir(), "release")
	draining := begin(t, old, data{"do": "wait", "file": release})

	f.watch()
	f.swap("job", probeBuild(t, "new"), 0o755)
	f.await("loaded", 2)
	if got := mustRun(t, f.plugin("job"), data{"do": "edition"}); got != "new" {
		t.Errorf("a new run got edition %q", got)
	}
	must(t, os.WriteFile(release, nil, 0o600))
	must(t, draining.wait(t))
	awaitGone(t, draining.pids...)

	if got := mustRun(t, old, data{"do": "edition"}); got != "old" {
		t.Errorf("the old version ran as %q", got)
	}
	awaitGone(t, pidsIn(t, mustRun(t, old, data{"do": "pid"}))...)
	eventually(t, "the old copy to be removed", func() bool {
		runtime.GC()
		copies, _ := filepath.Glob(filepath.Join(f.copyDir, "plugin-copy*"))
		return len(copies) == 1
	})
	f.wantCount("crashed", 0)
}

func TestBadReplacementKeepsTheOldVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	good := wrapper(t, "exec")
	f.write("job", good, 0o755)
	old := f.plugin("job")
	f.watch()
	replace := func(content string, mode os.FileMode) { f.swap("job", []byte(content), mode) }

	const broken = "#!/bin/sh\necho started; exit 3"
	replace(broken, 0o755)
	wantText(t, f.await("rejected", 1), "exit status 3")
	replace(broken, 0o755) // Tried again, but not reported again.
	f.await("stderr=false", 2)
	replace(string(good)+"\n", 0o777)
	wantText(t, f.await("rejected", 2), "world-writable")
	f.swap("exec", good, 0o755)
	wantText(t, f.await("rejected", 3), `"exec" is a built-in`)
	f.await("changed", 3)

	replace(string(good), 0o755)
	f.await("changed", 4)
	must(t, os.Remove(filepath.Join(f.dir, "sidereal-plugin-job")))
	f.await("changed", 5)
	if f.plugin("job") != old {
		t.Error("the version in force has changed")
	}
	mustRun(t, old, data{})
	f.wantCount("loaded", 1)
	f.wantCount("rejected", 3)
}

func TestFileIsLoadedOnceItIsCompleteAndExecutable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.RejectDelay = testTimeout })
	whole := probeBuild(t, "whole")
	f.watch()
	for i, step := range []struct {
		content []byte
		mode    os.FileMode
	}{{whole[:len(whole)/8], 0o755}, {whole, 0o644}} {
		f.write("job", step.content, step.mode)
		if _, err := f.Describe(t.Context(), f.dir, "job"); err == nil {
			t.Fatalf("%d bytes with mode %v were loaded", len(step.content), step.mode)
		}
		// Once another file has been dealt with, the watcher has seen this one too.
		f.swap("clock", wrapper(t, "# "+step.mode.String()+"\nexec"), 0o755)
		f.await("loaded", i+1)
	}
	must(t, os.Chmod(filepath.Join(f.dir, "sidereal-plugin-job"), 0o755))
	if got := f.await("loaded", 3); got != "job" {
		t.Errorf("loaded %q", got)
	}
	f.wantCount("rejected", 0)
}
