//go:build linux

package e2e

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
)

// TestDockerDeployments builds the Dockerfile, and tests each kind of deployment on the real Docker Engine.
func TestDockerDeployments(t *testing.T) {
	t.Parallel()
	dockertest.Require(t)
	must(t, dependOnSources())
	base := baseImage(t)
	postgres := postgresImage(t)
	sidereal := siderealImage(t, base)
	for name, test := range map[string]func(*testing.T){
		"Cluster":  func(t *testing.T) { testDockerCluster(t, sidereal, postgres) },
		"Compose":  func(t *testing.T) { testComposeExample(t, sidereal, postgres) },
		"Image":    func(t *testing.T) { testImage(t, sidereal) },
		"OwnImage": func(t *testing.T) { testOwnImageExample(t, sidereal, base) },
		"Deb":      func(t *testing.T) { testDebianPackage(t, sidereal) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// newContainerDir returns an empty test folder. Unlike newTestDir, it installs no plugin, because
// the plugins that TestMain builds may need this machine's C library.
func newContainerDir(t *testing.T) *testDir { return &testDir{t: t, dir: t.TempDir()} }

// startContainer starts a container in which an engine runs, and waits until it is scheduling.
// The returned engine has the container's log and exit status.
func (s *testDir) startContainer(id string) *engine {
	s.t.Helper()
	e := s.spawn(s.command("docker", "start", "--attach", id)).readLog()
	e.await(event{Event: "scheduler.started"})
	return e
}

func (e *engine) stopContainer(id string) {
	e.t.Helper()
	dockertest.Docker(e.t, "stop", "--time=40", id)
	e.awaitExit(0)
}

func (e *engine) killContainer(id string) {
	e.t.Helper()
	dockertest.Docker(e.t, "kill", id)
	e.awaitExit(137)
}

func inspect(t testing.TB, id, template string) string {
	t.Helper()
	return dockertest.Docker(t, "inspect", "--format", template, id)
}

// shellIn runs a script in a container, and returns its output. Every command must succeed.
func shellIn(t testing.TB, id, script string) string {
	t.Helper()
	return dockertest.Docker(t, "exec", id, "sh", "-exc", script)
}

// testImage runs the image with no options, so it uses the example config that the image includes.
func testImage(t *testing.T, image string) {
	id := dockertest.Create(t, "--network=none", image)
	e := newContainerDir(t).startContainer(id)
	e.await(event{Job: "heartbeat", Line: "still here"})
	shellIn(t, id, `
		sidereal version | grep -F ' v0.0.1 '
		echo 'jobs: [{name: good, command: true | true}, {name: bad, command: false | true}]' >/tmp/pipes.yaml
		sidereal try -f /tmp/pipes.yaml good
		if sidereal try -f /tmp/pipes.yaml bad; then exit 1; fi`)
	e.stopContainer(id)
}

func testOwnImageExample(t *testing.T, sidereal, application string) {
	image, _ := buildImage(t, "--build-arg", "SIDEREAL_IMAGE="+sidereal, "--build-arg", "APP_IMAGE="+application, repository+"/examples/deploy/own-image")
	id := dockertest.Create(t, "--network=none", image)
	e := newContainerDir(t).startContainer(id)
	e.await(succeeded("tidy-up"))
	equal(t, "the user and the health", shellIn(t, id, "id -u; sidereal health"), "1000\nok")
	e.stopContainer(id)
}
