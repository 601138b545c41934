package docker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

func TestNewContainer(t *testing.T) {
	t.Parallel()
	image := dockertest.Busybox(t)
	volume, network, job := dockertest.Volume(t), dockertest.Network(t), dockertest.Name("job")
	observer := idle(t, image, "--volume="+volume+":/out")
	stop := start(t, data{
		"image": image, "volumes": []string{volume + ":/out"}, "network": network, "memory": "64M", "cpus": 0.5, "env": data{"TOKEN": "hunter2"},
		"command": `trap 'echo terminated' TERM; cd /sys/fs/cgroup
			cat memory.max cpu.max 2>/dev/null || cat memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us
			touch /out/started; while :; do sleep 1 || :; done`,
	}, sdktest.Given{Run: sdk.Run{ID: "run7", Attempt: 2, Job: job}})
	untilFileExists(t, observer, "/out/started")

	id := dockertest.Containers(t, "label=sidereal.job="+job)[0]
	described := dockertest.Docker(t, "inspect", "--format={{.Name}} {{.HostConfig.NetworkMode}} {{.Config.Labels}}", id)
	if !strings.HasPrefix(described, "/sidereal-run7-2-") || !strings.Contains(described, network) || strings.Contains(described, "hunter2") {
		t.Errorf("the container is %s", described)
	}
	got := stop()
	if got.Err == nil || !strings.HasPrefix(got.Stdout, "67108864\n50000") || !strings.HasSuffix(got.Stdout, "terminated\n") {
		t.Errorf("got %+v", got)
	}
	if left := dockertest.Containers(t, "label=sidereal.job="+job); len(left) > 0 {
		t.Errorf("the container %s is left", left)
	}
}

func TestEntrypoint(t *testing.T) {
	t.Parallel()
	target := data{"image": dockertest.Image(t, dockertest.BusyboxFiles(t), `ENTRYPOINT ["echo", "entry"]`, `CMD ["default"]`), "network": "none"}
	wantOutput(t, target, "entry default\n")
	wantOutput(t, target.with(data{"command": []string{"given"}}), "entry given\n")
	wantOutput(t, target.with(data{"command": "echo $$", "init": false}), "1\n")
	wantOutput(t, target.with(data{"command": []string{"echo", "alone"}, "entrypoint": []string{}}), "alone\n")

	shellForm := target.with(data{"image": dockertest.Image(t, dockertest.BusyboxFiles(t), "ENTRYPOINT echo entry")})
	wantError(t, shellForm.with(data{"command": []string{"false"}}), "would ignore the job's command")
}

func TestVolumes(t *testing.T) {
	t.Parallel()
	job := data{"image": dockertest.Busybox(t), "network": "none", "command": "ls; touch new || echo read-only"}
	mounting := func(volume string) data { return job.with(data{"volumes": []string{volume}}) }
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "outer", "inner"), 0o755); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, mounting(dir+":/in:ro").with(data{"dir": "/in/outer"}), "inner\nread-only\n")
	wantError(t, mounting(dir+"/missing:/in"), dir+"/missing", "create it on the Docker host")
	wantError(t, mounting("/out"), "not a valid volume")

	short := dockertest.Name("reports")
	full := dockertest.Volume(t, "--label=com.docker.compose.volume="+short)
	wantError(t, mounting(short+":/out"), "there is no volume", "write "+full)
}

func TestPull(t *testing.T) {
	registry := dockertest.StartRegistry(t)
	edition := func(name string) string {
		return dockertest.Image(t, []dockertest.File{dockertest.BusyboxProgram(t)}, fmt.Sprintf(`CMD ["/bin/busybox", "echo", %q]`, name))
	}
	first, second := edition("first"), edition("second")
	remote := registry.Push(t, first, "shop/report:2")
	job := data{"image": remote, "network": "none"}

	config := t.TempDir()
	t.Setenv("DOCKER_CONFIG", config)
	wantError(t, job.with(data{"pull": "never"}), "pull is never")
	wantError(t, job, "cannot pull", "has no login for "+registry.Address)
	wantError(t, job.with(data{"image": "Not/../valid"}), "not a valid image name")

	t.Setenv("DOCKER_CONFIG", registry.ConfigDir)
	wantOutput(t, job, "first\n")

	// The local image is now older than the registry's.
	registry.Push(t, second, "shop/report:2")
	dockertest.Docker(t, "tag", first, remote)
	wantOutput(t, job, "first\n")

	helper := fmt.Sprintf("#!/bin/sh\n[ \"$1 $(cat)\" = 'get %s' ] && echo '{\"Username\": %q, \"Secret\": %q}'",
		registry.Address, dockertest.RegistryUser, dockertest.RegistryPassword)
	for name, content := range map[string]string{"docker-credential-test": helper, "config.json": "\ufeff{\"credsStore\": \"test\"}\r\n"} {
		if err := os.WriteFile(filepath.Join(config, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("DOCKER_CONFIG", config)
	wantError(t, job.with(data{"pull": "always"}), "no basic auth credentials", "no login was used: the credential helper docker-credential-test")
	t.Setenv("PATH", config+":"+os.Getenv("PATH"))
	wantOutput(t, job.with(data{"pull": "always"}), "second\n")
}

func TestMissingSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	wantError(t, data{"container": "web", "command": "true"}, "there is no Docker socket at "+socket)
}
