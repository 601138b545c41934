package docker_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

func TestRunningContainer(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	for name, test := range map[string]func(t *testing.T, container string){
		"cancel":                 func(t *testing.T, container string) { testStop(t, container, "app") },
		"cleared environment":    testClearedEnvironment,
		"children of a failure":  testChildrenOfFailure,
		"daemon":                 testDaemon,
		"killed helper":          testKilledHelper,
		"errors":                 testContainerErrors,
		"stopped during the run": testStoppedDuringRun,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, idle(t, image))
		})
	}
}

// wantNoWork checks that none of a test's sleep 50x commands is left, and no state file.
func wantNoWork(t *testing.T, container string) {
	t.Helper()
	if left := processes(t, container); strings.Contains(left, "sleep 50") {
		t.Errorf("processes are left:\n%s", left)
	}
	if left := dockertest.Docker(t, "exec", container, "/bin/busybox", "find", "/dev/shm", "-name", "sidereal-*"); left != "" {
		t.Errorf("files are left: %s", left)
	}
}

// The children ignore SIGTERM, clear their environment, or leave the session. Another run of the job must survive.
func testStop(t *testing.T, container, user string) {
	target := data{"container": container}
	if user != "" {
		target["user"] = user
	}
	stopOther := start(t, target.with(data{"command": ": >/dev/shm/other; sleep 600"}), sdktest.Given{})
	stop := start(t, target.with(data{"command": `
		(trap 'echo terminated; exit' TERM; sleep 501 & : >/dev/shm/handler; wait) &
		trap '' TERM
		(/bin/busybox env -i /bin/sleep 502 &)
		(/bin/busybox setsid sleep 503 &)
		/bin/busybox setsid /bin/busybox env -i /bin/sleep 504 &
		: >/dev/shm/started; sleep 505`}), sdktest.Given{})
	for _, file := range []string{"other", "handler", "started"} {
		untilFileExists(t, container, "/dev/shm/"+file)
	}
	if got := stop(); got.Err == nil || got.Stdout != "terminated\n" {
		t.Errorf("got %v and %q", got.Err, got.Stdout)
	}
	if left := processes(t, container); strings.Contains(left, "sleep 50") || !strings.Contains(left, "sleep 600") {
		t.Errorf("only the other run should be left:\n%s", left)
	}
	stopOther()
	wantNoWork(t, container)
}

func testClearedEnvironment(t *testing.T, container string) {
	stop := start(t, data{"container": container, "command": []string{"env", "-i", "sh", "-c", "touch /tmp/started; sleep 501"}}, sdktest.Given{})
	untilFileExists(t, container, "/tmp/started")
	stop()
	wantNoWork(t, container)
}

func testChildrenOfFailure(t *testing.T, container string) {
	wantError(t, data{"container": container, "command": "trap '' TERM; sleep 501 >/dev/null 2>&1 & exit 4"}, "exit status 4")
	wantNoWork(t, container)
}

func testDaemon(t *testing.T, container string) {
	got := run(t.Context(), data{"container": container, "command": "sleep 600 >/dev/null 2>&1 &"}, sdktest.Given{})
	until(t, "the helper has exited", func() bool { return !strings.Contains(processes(t, container), "sidereal-helper") })
	if got.Err != nil || !strings.Contains(got.Log, "left running") || !strings.Contains(processes(t, container), "sleep 600") {
		t.Errorf("got %v and %q, with the processes:\n%s", got.Err, got.Log, processes(t, container))
	}
}

func testKilledHelper(t *testing.T, container string) {
	got := run(t.Context(), data{"container": container, "command": `
		for p in /proc/[0-9]*; do if grep -q 'sidereal-[h]elper' $p/cmdline; then kill -9 ${p#/proc/}; echo killed; fi; done
		echo '{"n":1}' >"$SIDEREAL_STATE_FILE"`}, sdktest.Given{})
	if got.Err != nil || got.Stdout != "killed\n" || got.State != `{"n":1}` {
		t.Errorf("got %+v", got)
	}
	wantNoWork(t, container)
}

func testContainerErrors(t *testing.T, container string) {
	target := data{"container": container, "command": "pwd"}
	wantOutput(t, target.with(data{"user": "app", "dir": "~"}), "/home/app\n")
	long := strings.Repeat("a", 100_000)
	wantOutput(t, target.with(data{"command": []string{"echo", long, long}}), long+" "+long+"\n")
	wantError(t, target.with(data{"user": "missing"}), "unable to find user missing")
	if got := run(t.Context(), target.with(data{"command": []string{"./missing"}}), sdktest.Given{}); !strings.HasPrefix(got.Stderr, `program "./missing" not found from /,`) {
		t.Errorf("got %+v", got)
	}
	wantError(t, target.with(data{"command": `head -c 17000000 /dev/zero >"$SIDEREAL_STATE_FILE"`}), "far over the limit")
	wantError(t, target.with(data{"memory": "64M"}), "apply only to a new container")
}

func testStoppedDuringRun(t *testing.T, container string) {
	done := make(chan sdktest.Result)
	go func() {
		done <- run(t.Context(), data{"container": container, "command": "touch /tmp/started; sleep 501"}, sdktest.Given{})
	}()
	untilFileExists(t, container, "/tmp/started")
	dockertest.Docker(t, "kill", container)
	if got := <-done; got.Err == nil || !strings.Contains(got.Err.Error(), "stopped") {
		t.Errorf("got %v", got.Err)
	}
}

func TestNoShell(t *testing.T) {
	t.Parallel()
	image := dockertest.Image(t, []dockertest.File{dockertest.BusyboxProgram(t)})
	container := idle(t, image)
	for _, target := range []data{{"container": container}, {"image": image, "network": "none"}} {
		wantOutput(t, target.with(data{"command": []string{"/bin/busybox", "echo", "hello"}}), "hello\n")
		wantError(t, target.with(data{"command": "true"}), "has no /bin/sh", "write the command as a list")
	}
	wantError(t, data{"container": container, "command": "true"}, "cannot kill")
	wantError(t, data{"container": container, "command": []string{"/missing"}}, "exit status 126")

	job := dockertest.Name("job")
	script := ": >/started; until [ -e /gate ]; do /bin/busybox sleep 0.1; done; echo ended"
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan sdktest.Result, 1)
	go func() {
		done <- run(ctx, data{"container": container, "command": []string{"/bin/busybox", "sh", "-c", script}}, sdktest.Given{Run: sdk.Run{Job: job}})
	}()
	untilFileExists(t, container, "/started")
	cancel()
	dockertest.Docker(t, "exec", container, "/bin/busybox", "touch", "/gate")
	if got := <-done; got.Err == nil || got.Stdout != "ended\n" || !strings.Contains(got.Stderr, "could not be killed") {
		t.Errorf("got %+v", got)
	}
	if left := dockertest.Docker(t, "volume", "ls", "--quiet", "--filter", "label=sidereal.job="+job); left != "" {
		t.Errorf("the volume %s is left", left)
	}
}

func TestFindingTheContainer(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	service, shop, blog := dockertest.Name("web"), dockertest.Name("shop"), dockertest.Name("blog")
	replica := func(project, name, oneOff string) string {
		return idle(t, image, "--name="+project+"-"+name, "--env=WHO="+name, "--label=com.docker.compose.project="+project,
			"--label=com.docker.compose.service="+service, "--label=com.docker.compose.oneoff="+oneOff)
	}
	job := data{"container": service, "command": "echo $WHO"}
	wantError(t, job, "no Compose service or container named")

	idle(t, image, "--name="+service, "--env=WHO=named")
	replica(shop, "0-run", "True")
	wantOutput(t, job, "named\n")

	first, second := replica(shop, "1", "False"), replica(shop, "2", "False")
	wantOutput(t, job, "1\n")
	dockertest.Docker(t, "kill", first)
	wantOutput(t, job, "2\n")
	dockertest.Docker(t, "kill", second)
	wantError(t, job, "is not running", "exited")
	wantError(t, job.with(data{"container": shop + "-1"}), "is not running")
	replica(shop, "redeployed", "False")
	wantOutput(t, job, "redeployed\n")

	replica(blog, "other", "False")
	wantError(t, job, "several Compose projects", shop+"-1", blog+"-other")
	wantOutput(t, job.with(data{"project": blog}), "other\n")
	wantError(t, job.with(data{"project": "missing"}), `the Compose project "missing" has no service`)
	// Docker itself would take a short name for the start of an id.
	wantError(t, job.with(data{"container": first[:11]}), "no Compose service or container named")
}
