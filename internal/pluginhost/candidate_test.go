package pluginhost_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func (f *fixture) onlyCandidate() *pluginhost.Plugin {
	f.t.Helper()
	candidates := f.Candidates(f.t.Context(), f.dir)
	if len(candidates) != 1 {
		f.t.Fatalf("got %d candidates, want 1", len(candidates))
	}
	return candidates[0]
}

func TestRejectedCandidateCanBeActivatedLater(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("job", wrapper(t, "exec"), 0o755)
	f.watchWith(func(candidate *pluginhost.Plugin) { f.Reject(candidate, errors.New("job1 does not fit")) })
	f.await("loaded", 1)
	old := f.plugin("job")

	f.swap("job", wrapper(t, "true; exec"), 0o755)
	wantText(t, f.await("rejected", 1), "job1 does not fit")
	if f.plugin("job") != old {
		t.Error("the rejected version took over")
	}
	if got := f.Rejections(f.dir); len(got) != 1 || got[0].Name != "job" || !got[0].OlderActive {
		t.Errorf("the rejections are %+v", got)
	}

	candidate := f.onlyCandidate()
	f.Activate(candidate)
	f.Activate(candidate)
	if f.plugin("job") != candidate {
		t.Error("the candidate is not active")
	}
	if got := f.Rejections(f.dir); got != nil {
		t.Errorf("the rejections are %+v", got)
	}
	f.wantCount("loaded", 2)
	f.wantCount("rejected", 1)
}

func TestCandidatesFollowTheFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	path := f.write("job", wrapper(t, "exec"), 0o755)
	first := f.plugin("job")
	f.swap("job", wrapper(t, "true; exec"), 0o755)
	stale := f.onlyCandidate()

	f.swap("job", wrapper(t, "exec"), 0o755)
	if got := f.Candidates(t.Context(), f.dir); got != nil {
		t.Errorf("a reverted file has the candidates %v", got)
	}
	// The caller may have been validating the candidate while the file was reverted.
	f.Activate(stale)
	if f.onlyCandidate() != first {
		t.Error("the version on disk is not a candidate")
	}
	f.Activate(first)
	if a, b := mustRun(t, f.plugin("job"), data{"do": "pid"}), mustRun(t, f.plugin("job"), data{"do": "pid"}); a != b {
		t.Errorf("two runs had the processes %s and %s", a, b)
	}

	f.swap("job", wrapper(t, "true; exec"), 0o755)
	f.onlyCandidate()
	must(t, os.Remove(path))
	if got := f.Candidates(t.Context(), f.dir); got != nil {
		t.Errorf("a deleted file has the candidates %v", got)
	}
}

func TestReloadRestartsScriptsAndRetriesFailures(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	module := filepath.Join(f.dir, "module")
	f.write("binary", probeBuild(t, "binary"), 0o755)
	f.write("script", wrapper(t, `test -e "$SIDEREAL_PLUGIN_DIR/module" || exit 3; exec`), 0o755)
	f.Reload(t.Context(), f.dir)
	if got := f.Rejections(f.dir); len(got) != 1 || got[0].Name != "script" || got[0].OlderActive {
		t.Errorf("the rejections are %+v", got)
	}

	must(t, os.WriteFile(module, nil, 0o600))
	f.Reload(t.Context(), f.dir)
	f.wantCount("loaded", 2)

	f.Reload(t.Context(), f.dir)
	if got := f.onlyCandidate().Name; got != "script" {
		t.Errorf("%s was restarted", got)
	}
}
