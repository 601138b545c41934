package pluginhost_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func TestCancelLetsTheWholeGroupCleanUp(t *testing.T) {
	t.Parallel()
	p := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Hour }).plugin("exec")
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
	p := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = 50 * time.Millisecond }).plugin("exec")
	g := begin(t, p, data{"command": "trap '' TERM; sleep 600 & echo $$ $!; wait"})
	g.cancel()
	if g.wait(t) == nil {
		t.Error("the run succeeded")
	}
	wantGone(t, g.pids...)
}

func TestDaemonKeepsPrintingAfterItsPluginHasEnded(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		f := newFixture(t)
		gate := filepath.Join(t.TempDir(), "gate")
		first, rest, _ := strings.Cut(mustRun(t, f.plugin("probe"), data{"do": "daemon", "file": gate}), "\n")
		pids := pidsIn(t, first)
		plugin, daemon := pids[0], pids[1]
		wantText(t, rest, "left running", fmt.Sprintf("(pid %d)", daemon))
		if killed {
			must(t, syscall.Kill(plugin, syscall.SIGKILL))
		}
		f.Close()
		awaitGone(t, plugin)
		must(t, os.WriteFile(gate, nil, 0o600))
		awaitGone(t, daemon)
		if _, err := os.Stat(gate); err == nil {
			t.Errorf("plugin killed = %t: the daemon did not finish its work", killed)
		}
	}
}

func TestKillGraceReplacesTheDefault(t *testing.T) {
	t.Parallel()
	p := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Millisecond }).plugin("exec")
	// The cleanup outlasts both the default grace period and the host's deadline after it.
	req := request(data{"command": "trap 'sleep 1.2; exit 7' TERM; echo $$; while :; do sleep 0.01 || true; done"})
	req.CancelGrace = durationpb.New(time.Hour)
	g := beginRequest(t, p, req)
	g.cancel()
	wantError(t, g.wait(t), false, "exit status 7")
}

func TestSlowReaderLosesNoOutput(t *testing.T) {
	t.Parallel()
	const size = 5_000_000
	var out strings.Builder
	req := request(data{"command": `head -c 5000000 /dev/zero | tr '\0' '\377'`, "env": data{"LC_ALL": "C"}})
	must(t, errorOf(req.send(t.Context(), newFixture(t).plugin("exec"), func(_ proto.Output_Stream, chunk []byte) {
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
