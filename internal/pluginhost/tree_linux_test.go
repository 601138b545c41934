package pluginhost_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// ignoresSIGTERM is a command that ignores SIGTERM, and prints its parent's id and its own.
const ignoresSIGTERM = `sh -c 'trap "" TERM; echo $PPID $$; exec sleep 600'`

func TestCancelEndsDescendantsInOtherGroups(t *testing.T) {
	t.Parallel()
	p := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = 50 * time.Millisecond }).plugin("exec")
	orphan := `(timeout 600 sh -c 'trap "" TERM; until [ -e alone ]; do sleep 0.01; done; echo $PPID $$; exec sleep 600' &); touch alone; sleep 600`
	bystander := begin(t, p, data{"dir": t.TempDir(), "command": orphan})
	for name, command := range map[string]string{
		"a group":                       "timeout 600 " + ignoresSIGTERM + "; true",
		"a group in a group":            "timeout 600 timeout 600 " + ignoresSIGTERM + "; true",
		"with no environment":           "env -i timeout 600 " + ignoresSIGTERM + "; true",
		"a session":                     "setsid -w " + ignoresSIGTERM + "; true",
		"an orphan with no environment": strings.Replace(orphan, "(timeout", "(env -i timeout", 1),
		"an orphan":                     orphan,
	} {
		g := begin(t, p, data{"dir": t.TempDir(), "command": command})
		g.cancel()
		wantError(t, g.wait(t), false, "killed by signal")
		t.Log(name)
		wantGone(t, g.pids...)
	}
	if !alive(bystander.pids[0]) || !alive(bystander.pids[1]) {
		t.Error("another run's processes were ended too")
	}
}

func TestFailureLeavesNothingBesideTheRetry(t *testing.T) {
	t.Parallel()
	p := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = 50 * time.Millisecond }).plugin("exec")
	out, err := run(t.Context(), p, data{
		"dir":     t.TempDir(),
		"command": "timeout 600 " + ignoresSIGTERM + " > pids & until [ -s pids ]; do sleep 0.01; done; cat pids; exit 1",
	})
	wantError(t, err, false, "exit status 1")
	wantGone(t, pidsIn(t, out)...)
}

func TestKilledPluginLeavesNoOtherGroup(t *testing.T) {
	t.Parallel()
	p := newFixture(t).plugin("exec")
	plugin := pidsIn(t, mustRun(t, p, data{"command": "echo $PPID"}))[0]
	g := begin(t, p, data{"command": "timeout 600 " + ignoresSIGTERM + "; true"})
	must(t, syscall.Kill(plugin, syscall.SIGKILL))
	wantError(t, g.wait(t), true)
	wantGone(t, g.pids...)
}

func TestKilledPluginLeavesNoCommandThatItHadNotReported(t *testing.T) {
	t.Parallel()
	g := begin(t, newFixture(t).plugin("bare"), data{"do": "wait, unreported"})
	must(t, syscall.Kill(g.pids[0], syscall.SIGKILL))
	wantError(t, g.wait(t), true)
	wantGone(t, g.pids...)
}

func TestLeaseHoldsWhileTheEngineIsFrozen(t *testing.T) {
	t.Parallel()
	engine, out := startEngine(t, "export LEASED=1;", t.TempDir(), "exec", data{"command": "timeout 600 " + ignoresSIGTERM + "; true"})
	out.Scan()
	pids := pidsIn(t, out.Text())
	must(t, engine.Process.Signal(syscall.SIGSTOP))
	frozen := time.Now()
	awaitGone(t, pids...)
	t.Logf("all gone after %v, of a lease of %v", time.Since(frozen), leaseTime)
	must(t, engine.Process.Signal(syscall.SIGCONT))
	wantText(t, restOf(out), "result: "+pluginhost.ErrLeaseExpired.Error())
}

func TestStateFileIsNeverLeftBehind(t *testing.T) {
	t.Parallel()
	for _, victims := range []string{"plugin", "engine", "plugin and engine"} {
		t.Run(victims, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			engine, out := startEngine(t, "", dir, "exec", data{"command": `echo $PPID "$SIDEREAL_STATE_FILE"; sleep 600`})
			out.Scan()
			pid, path, _ := strings.Cut(out.Text(), " ")
			plugin := pidsIn(t, pid)[0]
			_, err := os.Stat(path)
			must(t, err)
			if victims == "plugin and engine" {
				must(t, engine.Process.Signal(syscall.SIGSTOP))
			}
			if victims != "engine" {
				must(t, syscall.Kill(plugin, syscall.SIGKILL))
			}
			if victims != "plugin" {
				must(t, engine.Process.Kill())
			}
			restOf(out)
			awaitGone(t, plugin)
			if victims == "plugin and engine" {
				newFixture(t, func(o *pluginhost.Options) { o.CopyDir = filepath.Join(dir, "copies") })
			}
			if _, err := os.Stat(filepath.Dir(path)); err == nil {
				t.Errorf("%s is still there", filepath.Dir(path))
			}
		})
	}
}
