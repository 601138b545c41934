//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
)

const composeExample = repository + "/examples/deploy/compose"

// composeOverride replaces the example's images, mounts the test folder in place of its jobs folder, and isolates its network.
const composeOverride = `services:
  app: {image: %[1]s, volumes: ["%[3]s:/test"], dns: 127.0.0.1}
  db: {image: %[1]s}
  sidereal: {image: %[2]s, volumes: ["%[3]s:/etc/sidereal:ro"]}
networks:
  default: {internal: true}
`

// composeUp starts the Compose example, and returns the id of Sidereal's container.
func (s *testDir) composeUp(sidereal, postgres string) string {
	t := s.t
	program := dockertest.RequireProgram(t, "docker-compose")
	socket, err := os.Stat("/var/run/docker.sock")
	if err != nil {
		dockertest.Unavailable(t, "the example needs Docker's default socket: "+err.Error())
	}
	example, err := filepath.Abs(composeExample)
	must(t, err)
	s.env = []string{fmt.Sprint("DOCKER_GID=", socket.Sys().(*syscall.Stat_t).Gid)}
	s.write("override.yaml", fmt.Sprintf(composeOverride, postgres, sidereal, s.dir))
	project := dockertest.Name("compose")
	compose := func(args ...string) {
		mustRun(t, s.command(program, slices.Concat([]string{"-p", project, "-f", example + "/compose.yaml", "-f", "override.yaml"}, args)...))
	}
	t.Cleanup(func() { compose("down", "--volumes", "--timeout=0") })
	compose("up", "--detach", "--no-build")
	return dockertest.Docker(t, "ps", "--all", "--quiet",
		"--filter=label=com.docker.compose.project="+project, "--filter=label=com.docker.compose.service=sidereal")
}

// journalJobs returns jobs that write to the journal from the application's container.
// The jobs "finishes" and "killed" wait between their two entries until their gate opens.
func journalJobs() string {
	gated := strings.Replace(journalScript, "done", `until [ -e "$SIDEREAL_JOB.gate" ]; do sleep 0.1; done; done`, 1)
	return fmt.Sprintf(`  - {name: tick, container: app, dir: /test, command: %q, every: 1s}
  - {name: finishes, container: app, dir: /test, command: %[2]q}
  - {name: killed, container: app, dir: /test, command: %[2]q}
`, journalScript, gated)
}

func testComposeExample(t *testing.T, sidereal, postgres string) {
	s := newContainerDir(t)
	must(t, os.Chmod(s.dir, 0o755))
	jobs := readFile(t, composeExample, "jobs/jobs.yaml")
	s.write("jobs.yaml", jobs)
	s.writeWithMode("journal", strings.NewReader(""), 0o666)
	id := s.composeUp(sidereal, postgres)
	e := s.spawn(s.command("docker", "logs", "--follow", id)).readLog()

	// Only the application's container has the script, psql and the database's password.
	e.await(loaded())
	e.await(event{Job: "clear-sessions", Line: "DELETE "})
	e.await(succeeded("clear-sessions"))
	equal(t, "the user, the root's mount option and the memory limit", shellIn(t, id, `
		id -u
		awk '$2 == "/" { print substr($4, 1, 2) }' /proc/mounts
		cat /sys/fs/cgroup/memory.max || cat /sys/fs/cgroup/memory/memory.limit_in_bytes`), fmt.Sprint("65532\nro\n", 128<<20))

	e.edit(jobs + journalJobs())
	e.awaitNewRuns("tick")
	s.until("the container is healthy", func() bool {
		time.Sleep(time.Second) // Each check starts a process.
		return inspect(t, id, "{{.State.Health.Status}}") == "healthy"
	})

	// docker stop lets a run finish.
	equal(t, "the seconds that docker stop waits", inspect(t, id, "{{.Config.StopTimeout}}"), "40")
	dockertest.Docker(t, "exec", id, "sidereal", "trigger", "finishes")
	s.awaitEntry("finishes", "begin", 1)
	stop := s.command("docker", "stop", id)
	must(t, stop.Start())
	e.await(stopping())
	s.openGate("finishes.gate")
	must(t, stop.Wait())
	e.awaitExit(0)
	e.never(event{Event: "plugin.crashed"})
	equal(t, "the exit status, and whether memory ran out", inspect(t, id, "{{.State.ExitCode}} {{.State.OOMKilled}}"), "0 false")

	// docker kill interrupts a run, which is recorded and not repeated.
	e = s.startContainer(id)
	dockertest.Docker(t, "exec", id, "sidereal", "trigger", "killed")
	s.awaitEntry("killed", "begin", 1)
	e.awaitNewRuns("tick")
	e.killContainer(id)
	e = s.startContainer(id)
	e.await(event{Event: "run.interrupted", Job: "killed"})
	e.awaitNewRuns("tick")
	dockertest.Docker(t, "exec", id, "sidereal", "pause", "tick")
	s.until("all runs have ended", func() bool {
		return shellIn(t, id, "sidereal runs tick --json --status running; sidereal runs tick --json --status queued") == ""
	})
	e.stopContainer(id)

	dockertest.Docker(t, "cp", id+":/var/lib/sidereal", s.path(".sidereal"))
	s.checkIntervalHistory("tick", time.Second)
	s.expectOutcome("finishes", "succeeded")
	s.expectOutcome("killed", "interrupted crash")
}
