package pluginhost_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// startEngine starts playEngine in a group of its own, under the given shell text.
func startEngine(t *testing.T, before, dir, plugin string, d data) (*exec.Cmd, *bufio.Scanner) {
	self, err := os.Executable()
	must(t, err)
	engine := exec.Command("/bin/sh", "-c", before+` exec "$@"`, "sh", self, "play-engine", dir, plugin, string(request(d).Data))
	engine.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	engine.Stderr = os.Stderr
	out, err := engine.StdoutPipe()
	must(t, err)
	must(t, engine.Start())
	watchdog := time.AfterFunc(testTimeout, func() { _ = engine.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Stop()
		_ = engine.Process.Kill()
		_ = engine.Wait()
	})
	return engine, bufio.NewScanner(out)
}

func TestNothingOutlivesAKilledEngine(t *testing.T) {
	t.Parallel()
	family := data{"command": "trap '' TERM HUP; sleep 600 & echo $PPID $$ $!; wait"}
	for name, c := range map[string]struct {
		plugin string
		data   data
		// toPlugin is what the plugin gets just before.
		toPlugin []syscall.Signal
	}{
		"a command":                  {"exec", family, nil},
		"a stopped plugin":           {"exec", family, []syscall.Signal{syscall.SIGSTOP}},
		"a plugin killed with it":    {"exec", family, []syscall.Signal{syscall.SIGKILL}},
		"a child in another group":   {"exec", data{"command": `timeout 600 sh -c 'echo $PPID $$; exec sleep 600'; true`}, nil},
		"a job that never returns":   {"probe", data{"do": "ignore"}, nil},
		"a plugin under a wrapper":   {"wrapped", data{"do": "ignore"}, []syscall.Signal{syscall.SIGSTOP}},
		"a plugin with no lifeline":  {"bare", data{"do": "wait"}, nil},
		"a script with no handshake": {"mute", nil, nil},
		"a stopped script":           {"mute", nil, []syscall.Signal{syscall.SIGSTOP}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &fixture{t: t, dir: t.TempDir()}
			f.write("wrapped", wrapper(t, ""), 0o755)
			f.write("mute", []byte("#!/bin/sh\nsleep 600 & echo $$ $!; wait"), 0o755)
			engine, out := startEngine(t, "", f.dir, c.plugin, c.data)
			out.Scan()
			pids := pidsIn(t, out.Text())
			// A stopped engine cannot tidy up after its plugin.
			must(t, engine.Process.Signal(syscall.SIGSTOP))
			for _, sig := range c.toPlugin {
				must(t, syscall.Kill(pids[0], sig))
			}
			killed := time.Now()
			must(t, engine.Process.Kill())
			awaitGone(t, pids...)
			t.Logf("all gone after %v", time.Since(killed))
			wantCleanRestart(t, filepath.Join(f.dir, "copies"))
		})
	}
}

// wantCleanRestart checks that a new Host removes what a killed one left, here or elsewhere.
func wantCleanRestart(t *testing.T, copyDir string) {
	left, _ := filepath.Glob(filepath.Join(copyDir, "*"))
	for _, path := range left {
		if target, err := os.Readlink(path); err == nil {
			left = append(left, target)
		}
	}
	newFixture(t, func(o *pluginhost.Options) { o.CopyDir = copyDir })
	for _, path := range left {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
}

func TestSignalToTheEnginesGroupIsNoCrash(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		dir := t.TempDir()
		engine, out := startEngine(t, "", dir, "exec", data{
			"command": "echo $PPID; until [ -e release ]; do sleep 0.01; done; echo finished",
		})
		out.Scan()
		plugin := pidsIn(t, out.Text())[0]
		must(t, syscall.Kill(-engine.Process.Pid, sig))
		must(t, syscall.Kill(plugin, sig)) // As a service manager may.
		must(t, os.WriteFile(filepath.Join(dir, "release"), nil, 0o600))
		if rest := restOf(out); rest != "finished\nresult: <nil>\n" {
			t.Errorf("after %v, the engine printed %q", sig, rest)
		}
		wantGone(t, plugin)
	}
}

func TestCommandsDoNotInheritThePluginsInternals(t *testing.T) {
	t.Parallel()
	const list = "echo descriptors $(ls /proc/self/fd);"
	_, out := startEngine(t, list+"trap '' HUP INT QUIT PIPE TSTP TTOU; export SIDEREAL_TOKEN=x PLUGIN_CLIENT_CERT=x KEPT=yes;",
		t.TempDir(), "exec", data{"command": list + `
			grep SigIgn /proc/self/status
			echo variables $(env | grep -E '^(SIDEREAL_|PLUGIN_|KEPT)' | cut -d= -f1 | LC_ALL=C sort)`})
	out.Scan()
	enginesOwn := out.Text()
	wantText(t, restOf(out),
		"SigIgn:\t0000000000000000\n",
		enginesOwn+"\n",
		"variables KEPT SIDEREAL_ATTEMPT SIDEREAL_COMMAND_ID SIDEREAL_EVENT SIDEREAL_JOB SIDEREAL_LAST_SUCCESS_AT SIDEREAL_PARTITION SIDEREAL_PREVIOUS_AT "+
			"SIDEREAL_RECOVERING SIDEREAL_RESULT_FILE SIDEREAL_RUN SIDEREAL_SCHEDULED_AT SIDEREAL_STATE_FILE SIDEREAL_TRIGGER SIDEREAL_WATCH_FILE\n")
}

func restOf(out *bufio.Scanner) string {
	var rest strings.Builder
	for out.Scan() {
		fmt.Fprintln(&rest, out.Text())
	}
	return rest.String()
}
