package host_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/host"
)

func TestCancelLetsTheWholeGroupTidyUp(t *testing.T) {
	t.Parallel()
	p := newFixture(t, func(o *host.Options) { o.CancelGrace = time.Hour }).plugin("exec")
	dir := t.TempDir()
	// The outer shell dies at once, while the inner one still has work to do.
	g := begin(t, p, data{"dir": dir, "command": `
		sh -c 'trap "sleep 0.1; touch tidied; exit" TERM; echo $$; while :; do sleep 0.01; done'
		true`})
	must(t, syscall.Kill(g.pids[0], syscall.SIGSTOP))
	g.cancel()
	wantError(t, g.wait(t), false, "killed by signal SIGTERM")
	if _, err := os.Stat(filepath.Join(dir, "tidied")); err != nil {
		t.Error(err)
	}
	wantGone(t, g.pids...)
}

func TestCancelKillsWhatIgnoresIt(t *testing.T) {
	t.Parallel()
	p := newFixture(t, func(o *host.Options) { o.CancelGrace = 50 * time.Millisecond }).plugin("exec")
	g := begin(t, p, data{"command": "trap '' TERM; sleep 600 & echo $$ $!; wait"})
	g.cancel()
	if g.wait(t) == nil {
		t.Error("the run succeeded")
	}
	wantGone(t, g.pids...)
}

func TestBackgroundChildEndsWithItsRun(t *testing.T) {
	t.Parallel()
	out := mustRun(t, newFixture(t).plugin("exec"), data{"command": "trap '' TERM; sleep 600 & echo $!"})
	wantGone(t, pidsIn(t, out)...)
}

func TestSlowReaderLosesNoOutput(t *testing.T) {
	t.Parallel()
	const size = 5_000_000
	var out strings.Builder
	req := request(data{"command": `sleep 600 & head -c 5000000 /dev/zero | tr '\0' '\377'`, "env": data{"LC_ALL": "C"}})
	must(t, errorOf(newFixture(t).plugin("exec").Run(t.Context(), req, func(_ host.Stream, chunk []byte) {
		time.Sleep(100 * time.Microsecond)
		out.Write(chunk)
	})))
	if out.String() != strings.Repeat("\xff", size) {
		t.Errorf("got %d bytes, want %d", out.Len(), size)
	}
}

func TestCancelledCommandThatExitsCleanlyHasNotSucceeded(t *testing.T) {
	t.Parallel()
	g := begin(t, newFixture(t).plugin("exec"), data{"command": "trap 'exit 0' TERM; echo $$; while :; do sleep 0.01 || true; done"})
	g.cancel()
	wantError(t, g.wait(t), false, "the command was stopped")
}
