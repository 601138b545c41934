//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
)

// tickerScript has a child that ignores SIGTERM. The child appends the attempt's id to the file
// ticks until it is killed, so two attempts that overlap leave their ids interleaved.
const tickerScript = `(trap '' TERM; while :; do echo "$SIDEREAL_COMMAND_ID" >>/shared/ticks; sleep 0.02; done) & wait`

// dockerJob is a job that runs tickerScript. Its name is unique, because the tests find its containers by label.
type dockerJob struct {
	*testDir
	name, image string
	// container is the id of the running container, or "" if each attempt has a new one.
	container string
}

func newDockerJob(t *testing.T, s *testDir, form string) *dockerJob {
	j := &dockerJob{testDir: s, name: dockertest.Name("job"), image: dockertest.Busybox(t)}
	s.write("shared/ticks", "")
	if form == "container" {
		j.container = dockertest.Start(t, "--network=none", "--volume="+s.path("shared")+":/shared", j.image, "sleep", "1000")
	}
	t.Cleanup(func() {
		for _, id := range j.containers() {
			dockertest.Remove(t, id)
		}
	})
	return j
}

func forEachDockerForm(t *testing.T, test func(t *testing.T, form string)) {
	t.Parallel()
	for _, form := range []string{"container", "image"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			test(t, form)
		})
	}
}

func (j *dockerJob) yaml(keys string) string {
	return j.yamlWith(tickerScript, "kill_grace: 300ms, "+keys)
}

func (j *dockerJob) yamlWith(script, keys string) string {
	target := fmt.Sprintf(`image: %s, data: {network: none, volumes: ["%s:/shared"]}`, j.image, j.path("shared"))
	if j.container != "" {
		target = fmt.Sprintf("container: %q", j.container)
	}
	return fmt.Sprintf("jobs: [{name: %s, command: %q, %s, %s}]\n", j.name, script, target, keys)
}

func (j *dockerJob) containers() []string {
	return dockertest.Containers(j.t, "label=sidereal.job="+j.name)
}

// ticks returns the ids in the file, without consecutive repeats.
func (j *dockerJob) ticks() []string {
	return slices.Compact(strings.Fields(readFile(j.t, j.path("shared/ticks"))))
}

func (j *dockerJob) awaitAttempts(n int) {
	j.t.Helper()
	j.until(fmt.Sprint(n, " attempts have run"), func() bool { return len(j.ticks()) >= n })
}

func (j *dockerJob) isWorking() bool {
	if j.container == "" {
		return len(j.containers()) > 0
	}
	return strings.Contains(dockertest.Docker(j.t, "top", j.container), "/shared/ticks")
}

// cancelAndCheck cancels the job's run, and checks that nothing is left and that no two attempts overlapped.
func (j *dockerJob) cancelAndCheck(e *engine, args ...string) {
	j.t.Helper()
	j.output(append([]string{"cancel", j.name}, args...)...)
	e.await(event{Event: "run.cancelled", Job: j.name})
	if j.isWorking() {
		j.t.Error("the work outlived its run")
	}
	ticks := j.ticks()
	if distinct := slices.Compact(slices.Sorted(slices.Values(ticks))); len(distinct) != len(ticks) {
		j.t.Errorf("attempts overlapped: %v", ticks[:min(len(ticks), 10)])
	}
	e.never(event{Event: "plugin.crashed"})
}

// crash kills an engine so that nothing can end its run: neither the plugin nor the helper shell.
func (j *dockerJob) crash(e *engine) {
	j.t.Helper()
	plugins := process(e.cmd.Process.Pid).children()
	e.signal(syscall.SIGSTOP)
	for _, plugin := range plugins {
		must(j.t, syscall.Kill(int(plugin), syscall.SIGSTOP))
	}
	if j.container != "" {
		dockertest.Docker(j.t, "exec", j.container, "sh", "-c",
			`for p in /proc/[0-9]*; do if grep -q 'sidereal-[h]elper' $p/cmdline; then kill -9 ${p#/proc/}; fi; done`)
	}
	for _, plugin := range plugins {
		must(j.t, syscall.Kill(int(plugin), syscall.SIGKILL))
	}
	e.signal(syscall.SIGKILL)
	e.awaitExit(-1)
	if !j.isWorking() {
		j.t.Fatal("the crash left no work behind")
	}
}

func TestDockerTimeoutNeverOverlapsItsRetry(t *testing.T) {
	forEachDockerForm(t, func(t *testing.T, form string) {
		j := newDockerJob(t, newTestDir(t, ""), form)
		j.write("jobs.yaml", j.yaml("at: startup, timeout: 3s, retry: {attempts: 100, delay: 1ms, multiplier: 1}"))
		e := j.start()
		j.awaitAttempts(2)
		e.await(event{Job: j.name, Error: "timed out after 3s"})
		j.cancelAndCheck(e)
		e.stop()
	})
}

// The script's shell exits at once on SIGTERM. Its child has redirected its output, and needs time to clean up.
func TestDockerChildrenGetTheGracePeriod(t *testing.T) {
	forEachDockerForm(t, func(t *testing.T, form string) {
		j := newDockerJob(t, newTestDir(t, ""), form)
		const child = `trap "sleep 0.5; echo cleaned; exit" TERM; echo started; while :; do sleep 0.1; done`
		j.write("jobs.yaml", j.yamlWith("echo live; sh -c '"+child+"' >>/shared/ticks 2>/dev/null; echo next", "at: startup, kill_grace: 10m"))
		e := j.start()
		e.await(event{Line: "live"})
		j.awaitAttempts(1)
		j.cancelAndCheck(e)
		if got := j.ticks(); !slices.Equal(got, []string{"started", "cleaned"}) {
			t.Errorf("the child wrote %q", got)
		}
		e.never(event{Line: "next"})
		e.stop()
	})
}

func TestDockerRetryCoversAStoppedContainer(t *testing.T) {
	t.Parallel()
	container := dockertest.Create(t, "--network=none", dockertest.Busybox(t), "sleep", "1000")
	s := newTestDir(t, fmt.Sprintf(`jobs: [{name: a, at: startup, container: %q, command: "true", retry: {attempts: 1000, delay: 200ms, multiplier: 1}}]`, container))
	e := s.start()
	e.await(event{Job: "a", Error: "is not running"})
	dockertest.Docker(t, "start", container)
	e.await(succeeded("a"))
	e.stop()
}

// The script hides the failure of the process that is killed.
func TestDockerOutOfMemory(t *testing.T) {
	t.Parallel()
	j := newDockerJob(t, newTestDir(t, ""), "image")
	j.write("jobs.yaml", j.yamlWith("dd if=/dev/zero of=/dev/null bs=200M count=1 || sleep 1", "at: startup, max_memory: 32MiB"))
	e := j.start()
	e.await(event{Event: "run.failed", Reason: "memory", Error: "out of memory: the container reached its limit of 32MiB"})
	e.stop()
}

func TestDockerWorkEndsWithTheEngine(t *testing.T) {
	forEachDockerForm(t, func(t *testing.T, form string) {
		j := newDockerJob(t, newTestDir(t, ""), form)
		j.write("jobs.yaml", j.yaml("at: startup"))
		e := j.start()
		j.awaitAttempts(1)
		e.kill()
		j.until("the work has ended", func() bool { return !j.isWorking() })
	})
}

// The memory store has no record of the first run. Another scheduler runs the same job meanwhile.
func TestDockerLeftoversEndBeforeTheNextRun(t *testing.T) {
	forEachDockerForm(t, func(t *testing.T, form string) {
		j := newDockerJob(t, newTestDir(t, ""), form)
		jobs := "store: {type: memory}\n" + j.yaml("at: startup")
		j.write("jobs.yaml", jobs)
		e := j.start()
		j.awaitAttempts(1)
		j.crash(e)

		other := newTestDir(t, strings.Replace(jobs, "/shared/ticks", "/shared/other", 1))
		j.write("shared/other", "")
		otherEngine := other.start()
		otherTicks := func() int { return len(readFile(t, j.path("shared/other"))) }
		j.until("the other scheduler's run has started", func() bool { return otherTicks() > 0 })
		before := readFile(t, j.path("shared/ticks"))
		j.until("the leftover has survived that", func() bool { return readFile(t, j.path("shared/ticks")) != before })

		e = j.start()
		j.awaitAttempts(2)
		count := otherTicks()
		j.until("the other scheduler's run has survived", func() bool { return otherTicks() > count })
		other.output("cancel", j.name)
		otherEngine.await(event{Event: "run.cancelled"})
		otherEngine.stop()
		j.cancelAndCheck(e)
		e.stop()
	})
}

func TestDockerWaitsForALeftoverThatCannotBeKilled(t *testing.T) {
	t.Parallel()
	image := dockertest.Image(t, []dockertest.File{dockertest.BusyboxProgram(t)})
	container := dockertest.Start(t, "--network=none", image, "/bin/busybox", "sleep", "1000")
	name := dockertest.Name("job")
	t.Cleanup(func() {
		for volume := range strings.FieldsSeq(dockertest.Docker(t, "volume", "ls", "--quiet", "--filter", "label=sidereal.job="+name)) {
			t.Errorf("the volume %s is left", dockertest.Docker(t, "volume", "rm", volume))
		}
	})
	const script = `set -e; /bin/busybox mkdir /lock; echo locked; until [ -e /gate ]; do /bin/busybox sleep 0.1; done; /bin/busybox rmdir /lock`
	s := newTestDir(t, fmt.Sprintf("jobs: [{name: %s, at: startup, container: %q, command: [/bin/busybox, sh, -c, %q]}]", name, container, script))
	e := s.start()
	e.await(event{Line: "locked"})
	e.kill()
	e = s.start()
	e.await(event{Line: "waiting for the command of an earlier attempt"})
	dockertest.Docker(t, "exec", container, "/bin/busybox", "touch", "/gate")
	e.await(succeeded(name))
	e.stop()
}

// A paused container cannot handle a signal, so the cancelled run must last until the container resumes.
func TestDockerCancelOutlastsTheGracePeriod(t *testing.T) {
	t.Parallel()
	j := newDockerJob(t, newTestDir(t, ""), "container")
	j.write("jobs.yaml", j.yaml("at: startup"))
	e := j.start()
	j.awaitAttempts(1)
	dockertest.Docker(t, "pause", j.container)
	j.output("cancel", j.name)
	e.await(event{Event: "scheduler.warning", Summary: "has processes that cannot be killed"})
	e.never(event{Event: "run.cancelled"})
	dockertest.Docker(t, "unpause", j.container)
	e.await(event{Event: "run.cancelled"})
	if j.isWorking() {
		t.Error("the work outlived its run")
	}
	e.stop()
}

// A proxy in front of Docker's socket may close connections that are idle.
func TestDockerClosedConnections(t *testing.T) {
	forEachDockerForm(t, func(t *testing.T, form string) {
		j := newDockerJob(t, newTestDir(t, ""), form)
		proxy := dockertest.StartProxy(t)
		j.env = append(j.env, "DOCKER_HOST="+proxy.Host)
		j.write("jobs.yaml", j.yamlWith("echo waiting; until [ -s /shared/ticks ]; do sleep 0.1; done; exit 7", "at: startup"))
		e := j.start()
		e.await(event{Line: "waiting"})
		if form == "container" {
			proxy.CloseStreams()
			e.await(event{Event: "run.failed", Error: "the connection to Docker was lost"})
		} else {
			j.until("the plugin has reconnected", func() bool {
				proxy.CloseStreams()
				return len(e.all(event{Line: "the connection to Docker was closed"})) > 0
			})
			j.write("shared/ticks", "end")
			e.await(event{Event: "run.failed", Error: "exit status 7"})
		}
		if j.isWorking() {
			t.Error("the work outlived its run")
		}
		e.stop()
	})
}

func TestDockerLeftoversOfADeadNode(t *testing.T) {
	t.Parallel()
	dockertest.Require(t)
	f := newTestCluster(t)
	j := newDockerJob(t, f.testDir, "image")
	jobs := clusterHead + shortTimeoutStore + j.yaml("overlap: wait")
	first := f.add("a", jobs, f.db, "--node=a")
	f.leader()
	first.runCLI("trigger", j.name)
	j.awaitAttempts(1)
	second := f.add("b", jobs, f.db, "--node=b")
	j.crash(first.engine)
	second.await(event{Event: "run.interrupted", Job: j.name})
	second.runCLI("trigger", j.name)
	j.awaitAttempts(2)
	j.cancelAndCheck(second.engine, "-f", second.file())
	second.stop()
}

func TestDockerServiceOfOwnProject(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	s := newTestDir(t, `jobs: [{name: a, container: web, env_file: app.env, command: 'echo "$PROJECT $FILED ${OWN-unset} $API_TOKEN" >&2; exit 3'}]`)
	s.write("app.env", "FILED=filed\nAPI_TOKEN=not-for-the-log\n")
	service := func(project, name string, args ...string) []string {
		return append([]string{
			"--network=none", "--env=PROJECT=" + project, "--label=com.docker.compose.project=" + project,
			"--label=com.docker.compose.service=" + name, "--label=com.docker.compose.oneoff=False",
		}, args...)
	}
	own := dockertest.Name("shop")
	dockertest.Start(t, service(dockertest.Name("blog"), "web", image, "sleep", "1000")...)
	dockertest.Start(t, service(own, "web", image, "sleep", "1000")...)
	sidecarImage := dockertest.Busybox(t, dockertest.HostProgram(t, built("sidereal"), "bin/sidereal")...)
	sidecar := dockertest.Create(t, service(own, "sidereal", "--hostname=other", "--env=OWN=1", "--volume="+dockertest.Socket()+":/var/run/docker.sock",
		"--volume="+s.dir+":/jobs:ro", "--workdir=/jobs", sidecarImage, "sidereal", "try", "a")...)
	_, err := dockertest.Try("start", "--attach", sidecar)
	if want := "exit status 3: " + own + " filed unset ***"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestDockerSocketWithoutAccess(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "socket") //nolint:usetesting // Another user cannot reach a test's own folder.
	must(t, err)
	defer os.RemoveAll(dir)
	must(t, os.Chmod(dir, 0o755))
	socket := filepath.Join(dir, "docker.sock")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	must(t, os.Chmod(socket, 0))
	must(t, os.WriteFile(filepath.Join(dir, "jobs.yaml"), []byte(`jobs: [{name: a, container: web, command: "true"}]`), 0o644))

	s := &testDir{t: t, dir: dir, env: []string{"DOCKER_HOST=unix://" + socket, "TMPDIR=/tmp"}}
	// Another user cannot reach the built binary either.
	must(t, s.command("install", "-m", "755", built("sidereal"), dir).Run())
	cmd := s.command("./sidereal", "try", "a")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 54321, Gid: 54321}
	}
	out, _ := cmd.CombinedOutput()
	if want := fmt.Sprintf("may not use the Docker socket %s; add it to the group %d", socket, os.Getegid()); !strings.Contains(string(out), want) {
		t.Errorf("got %s, want %q", out, want)
	}
}
