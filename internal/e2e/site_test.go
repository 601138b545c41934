//go:build linux

package e2e

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// waitTimeout is the timeout of every wait. Only a failing test reaches it.
const waitTimeout = 2 * time.Minute

// testDir is a temporary test folder in which engines run.
type testDir struct {
	t   testing.TB
	dir string
	// env is added to the environment of every process that the test starts in the folder.
	env []string
}

// newTestDir returns a test folder with the probe plugin. Unless jobs is empty, it is saved as jobs.yaml.
func newTestDir(t testing.TB, jobs string) *testDir {
	t.Helper()
	must(t, dependOnSources())
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := &testDir{t: t, dir: dir}
	t.Cleanup(s.awaitNoProcess)
	s.install("probe", built("probe"))
	if jobs != "" {
		s.write("jobs.yaml", jobs)
	}
	return s
}

func (s *testDir) path(name string) string { return filepath.Join(s.dir, name) }

// write saves a file atomically, by renaming a temporary file.
func (s *testDir) write(name, content string) {
	s.t.Helper()
	s.writeWithMode(name, strings.NewReader(content), 0o644)
}

// overwrite saves a file in place.
func (s *testDir) overwrite(name, content string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
}

// openGate creates a gate file. Runs that wait for that file then continue.
func (s *testDir) openGate(gate string) { s.write(gate, "") }

// install copies a program into the plugin folder as the named plugin.
func (s *testDir) install(name, program string) {
	s.t.Helper()
	file, err := os.Open(program)
	must(s.t, err)
	defer file.Close()
	s.writeWithMode("plugins/sidereal-plugin-"+name, file, 0o755)
}

func (s *testDir) writeWithMode(name string, content io.Reader, mode os.FileMode) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	file, err := os.CreateTemp(s.dir, ".saving-")
	must(s.t, err)
	_, err = io.Copy(file, content)
	must(s.t, errors.Join(err, file.Chmod(mode), file.Close()))
	must(s.t, os.Rename(file.Name(), s.path(name)))
}

// command returns a command that runs in the test folder, in its own process group.
func (s *testDir) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "SIDEREAL_") })
	cmd.Env = slices.Concat(inherited, s.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// output runs a sidereal command that must succeed, and returns what it printed.
func (s *testDir) output(args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := s.command(built("sidereal"), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("sidereal %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// client returns an API client for the engine that runs in the test folder.
func (s *testDir) client() *client.Client {
	apiClient := client.Local(s.path(".sidereal"))
	apiClient.HTTP.Transport.(*http.Transport).DisableKeepAlives = true // This leaves no idle connections to close.
	return apiClient
}

// expectStartFails starts an engine, and checks that it exits with status 1 and prints the given text to standard error.
func (s *testDir) expectStartFails(why string, args ...string) *engine {
	s.t.Helper()
	e := s.launch(args...)
	e.awaitExit(1)
	if said := e.stderr(); !strings.Contains(said, why) {
		s.t.Errorf("standard error does not contain %q:\n%.2000s", why, said)
	}
	e.never(event{Event: "scheduler.started"})
	return e
}

// until polls until done returns true. It is for conditions that no event reports.
func (s *testDir) until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s; the processes are %v", what, s.processes())
		}
	}
}

// timings is a list of durations that prints as its median and maximum.
type timings []time.Duration

func (d timings) String() string {
	sorted := slices.Sorted(slices.Values(d))
	return "median " + sorted[len(d)/2].Round(time.Millisecond).String() + ", worst " + sorted[len(d)-1].Round(time.Millisecond).String()
}
