// Package dockertest creates images and containers for tests, using the docker command.
//
// It pulls nothing. Everything that it creates has a unique name and a label, and is
// removed by its id or unique name when the test ends. Tests can therefore run in parallel
// on a Docker Engine that also has other containers.
package dockertest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Label is on each image, container, network and volume that this package creates.
const Label = "sidereal.test"

var engineError = sync.OnceValue(func() error {
	_, err := Try("version")
	return err
})

// Require skips the test if no Docker Engine answers, or fails it if CI is true.
func Require(tb testing.TB) {
	tb.Helper()
	if err := engineError(); err != nil {
		Unavailable(tb, "no Docker Engine is available: "+err.Error())
	}
}

// RequireProgram returns the path of a program. If it is missing, it skips the test, or fails it if CI is true.
func RequireProgram(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Unavailable(tb, name+" is not installed")
	}
	return path
}

// Unavailable skips the test, or fails it if CI is true.
func Unavailable(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// Name returns a unique name that is valid for an image, container, network, volume or Compose project.
func Name(prefix string) string {
	return "sidereal-test-" + prefix + "-" + strings.ToLower(rand.Text()[:10])
}

// Try runs the docker command, and returns its standard output without surrounding white space.
func Try(args ...string) (string, error) { return output(exec.Command("docker", args...)) }

// Docker is like Try, but fails the test on an error.
func Docker(tb testing.TB, args ...string) string {
	tb.Helper()
	out, err := Try(args...)
	must(tb, err)
	return out
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, out, stderr.Bytes())
	}
	return strings.TrimSpace(string(out)), err
}

// Start starts a container in the background, and returns its id. args are those of docker run.
func Start(tb testing.TB, args ...string) string {
	tb.Helper()
	id := Create(tb, args...)
	Docker(tb, "start", id)
	return id
}

// Create is like Start, but does not start the container.
func Create(tb testing.TB, args ...string) string {
	tb.Helper()
	Require(tb)
	id := Docker(tb, slices.Concat([]string{"create", "--pull=never", labelFlag(tb)}, args)...)
	tb.Cleanup(func() { Remove(tb, id) })
	return id
}

// Remove kills and removes a container, if it still exists.
func Remove(tb testing.TB, id string) {
	tb.Helper()
	if _, err := Try("rm", "--force", "--volumes", id); err != nil && !strings.Contains(err.Error(), "No such container") {
		tb.Error(err)
	}
}

// Containers returns the ids of the containers, running or not, that match a filter of docker ps.
func Containers(tb testing.TB, filter string) []string {
	tb.Helper()
	return strings.Fields(Docker(tb, "ps", "--all", "--quiet", "--no-trunc", "--filter", filter))
}

// Network creates a network, and returns its name. Call it before creating the containers that use it.
func Network(tb testing.TB) string {
	tb.Helper()
	return createNamed(tb, "network")
}

// Volume creates a volume, and returns its name. Call it before creating the containers that use it.
// flags are those of docker volume create.
func Volume(tb testing.TB, flags ...string) string {
	tb.Helper()
	return createNamed(tb, "volume", flags...)
}

func createNamed(tb testing.TB, kind string, flags ...string) string {
	tb.Helper()
	Require(tb)
	name := Name(kind)
	Docker(tb, slices.Concat([]string{kind, "create", labelFlag(tb)}, flags, []string{name})...)
	tb.Cleanup(func() { Docker(tb, kind, "rm", name) })
	return name
}

func labelFlag(tb testing.TB) string { return "--label=" + Label + "=" + tb.Name() }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
