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

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

// site is a folder in which engines run.
type site struct {
	t   testing.TB
	dir string
	// env is added to the environment of what starts here.
	env []string
}

// newSite returns a folder with the probe plugin and, unless it is empty, a jobs.yaml.
func newSite(t testing.TB, jobs string) *site {
	t.Helper()
	must(t, dependOnSources())
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := &site{t: t, dir: dir}
	t.Cleanup(s.awaitNoProcess)
	s.install("probe", built("probe"))
	if jobs != "" {
		s.write("jobs.yaml", jobs)
	}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// write saves a file by rename, so that nobody sees a part of it.
func (s *site) write(name, content string) {
	s.t.Helper()
	s.place(name, strings.NewReader(content), 0o644)
}

// overwrite saves a file in place.
func (s *site) overwrite(name, content string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
}

// open lets the probe's runs past a gate.
func (s *site) open(gate string) { s.write(gate, "") }

// install drops a program in as the named plugin.
func (s *site) install(name, program string) {
	s.t.Helper()
	file, err := os.Open(program)
	must(s.t, err)
	defer file.Close()
	s.place("plugins/sidereal-plugin-"+name, file, 0o755)
}

func (s *site) place(name string, content io.Reader, mode os.FileMode) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	file, err := os.CreateTemp(s.dir, ".saving-")
	must(s.t, err)
	_, err = io.Copy(file, content)
	must(s.t, errors.Join(err, file.Chmod(mode), file.Close()))
	must(s.t, os.Rename(file.Name(), s.path(name)))
}

// command prepares a program to run here, in a process group of its own.
func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "SIDEREAL_") })
	cmd.Env = slices.Concat(inherited, s.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// output runs a sidereal command that must succeed, and returns what it printed.
func (s *site) output(args ...string) string {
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

// client calls the API of the engine that runs here.
func (s *site) client() *client.Client {
	apiClient := client.Local(s.path(".sidereal"))
	apiClient.HTTP.Transport.(*http.Transport).DisableKeepAlives = true // So that it needs no closing.
	return apiClient
}

// refuses starts an engine that must exit with status 1, and say why.
func (s *site) refuses(why string, args ...string) *engine {
	s.t.Helper()
	e := s.launch(args...)
	e.awaitExit(1)
	if said := e.stderr(); !strings.Contains(said, why) {
		s.t.Errorf("the refusal does not say %q:\n%.2000s", why, said)
	}
	e.never(event{Event: "scheduler.started"})
	return e
}

// until polls for what no event tells of.
func (s *site) until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s; the processes are %v", what, s.processes())
		}
	}
}

// timings gathers measurements for the test's log.
type timings []time.Duration

func (d timings) String() string {
	sorted := slices.Sorted(slices.Values(d))
	return "median " + sorted[len(d)/2].Round(time.Millisecond).String() + ", worst " + sorted[len(d)-1].Round(time.Millisecond).String()
}
