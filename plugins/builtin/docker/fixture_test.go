package docker_test

import (
	"context"
	"encoding/json"
	"flag"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/docker"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for Docker, so more can run in parallel than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

// data is a job's data map.
type data map[string]any

func (d data) with(more data) data {
	merged := maps.Clone(d)
	maps.Copy(merged, more)
	return merged
}

func run(ctx context.Context, d data, given sdktest.Given) sdktest.Result {
	text, _ := json.Marshal(d)
	given.Data = string(text)
	return sdktest.Run(ctx, new(docker.Job), given)
}

// start runs a job in the background. stop cancels it, and returns its result.
func start(t *testing.T, d data, given sdktest.Given) (stop func() sdktest.Result) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	var result sdktest.Result
	go func() {
		defer close(done)
		result = run(ctx, d, given)
	}()
	t.Cleanup(func() { <-done })
	return func() sdktest.Result {
		cancel()
		<-done
		return result
	}
}

func wantOutput(t *testing.T, d data, want string) {
	t.Helper()
	if got := run(t.Context(), d, sdktest.Given{}); got.Err != nil || got.Stdout != want {
		t.Errorf("%v printed %q, want %q; the error is %v\n%s", d, got.Stdout, want, got.Err, got.Stderr)
	}
}

func wantError(t *testing.T, d data, parts ...string) {
	t.Helper()
	got := run(t.Context(), d, sdktest.Given{})
	for _, part := range parts {
		if got.Err == nil || !strings.Contains(got.Err.Error(), part) {
			t.Errorf("%v gave the error %v, want %q in it\n%s%s", d, got.Err, part, got.Stdout, got.Stderr)
		}
	}
}

// idle starts a container that does nothing. Its main process reaps no orphans. flags are those of docker run.
func idle(t *testing.T, image string, flags ...string) string {
	t.Helper()
	return dockertest.Start(t, append(flags, "--network=none", "--entrypoint=/bin/busybox", image, "sleep", "1000")...)
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func untilFileExists(t *testing.T, container, path string) {
	t.Helper()
	until(t, path+" exists", func() bool {
		_, err := dockertest.Try("exec", container, "/bin/busybox", "test", "-e", path)
		return err == nil
	})
}

// processes returns the command lines of a container's live processes.
func processes(t *testing.T, container string) string {
	t.Helper()
	return dockertest.Docker(t, "top", container, "-o", "pid,args")
}
