package docker_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

// TestCommands checks what both forms have in common with a local command.
func TestCommands(t *testing.T) {
	t.Parallel()
	image := dockertest.Image(t, dockertest.BusyboxFiles(t), "WORKDIR /home", "ENV OWN=image")
	for form, target := range map[string]data{
		"container": {"container": idle(t, image, "--read-only")},
		"image":     {"image": image, "network": "none"},
	} {
		for name, test := range map[string]func(*testing.T, data){
			"settings": testSettings, "environment": testEnvironment, "failure": testFailure, "invalid state": testInvalidState, "veto": testVeto,
			"background": testBackground, "missing dir": testMissingDir, "signal": testSignal, "results": testResults,
		} {
			t.Run(form+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(t, target)
			})
		}
	}
}

func testSettings(t *testing.T, target data) {
	stdin := strings.Repeat("0123456789", 300_000)
	got := run(t.Context(), target.with(data{
		"command": `echo "$(id -un) $PWD $OWN $A $SIDEREAL_JOB $SIDEREAL_PARTITION $SIDEREAL_DATA_REGION $SIDEREAL_INPUT_WHO" >&2; cat "$SIDEREAL_STATE_FILE" >&2; cat
			echo '{"n": 2}' >"$SIDEREAL_STATE_FILE.new"; mv "$SIDEREAL_STATE_FILE.new" "$SIDEREAL_STATE_FILE"`,
		"user": "app", "dir": "app", "env": data{"A": "a 'b'"}, "region": "eu", "stdin": stdin,
	}), sdktest.Given{State: `{"text": "it's $(é) \\ \n"}`, Run: sdk.Run{Partition: "it's $(acme)", Inputs: map[string]string{"who": "$(me)"}}})
	want := "app /home/app image a 'b' test it's $(acme) eu $(me)\n" + `{"text":"it's $(é) \\ \n"}` + "\n"
	if got.Err != nil || got.Stderr != want || got.Stdout != stdin || got.State != `{"n":2}` {
		t.Errorf("got the error %v, the state %s, %d bytes of output, and:\n%s", got.Err, got.State, len(got.Stdout), got.Stderr)
	}
}

func testEnvironment(t *testing.T, target data) {
	got := run(t.Context(), target.with(data{"command": []string{"env"}, "env": data{"dotted.name": "kept"}}), sdktest.Given{})
	if got.Err != nil || !strings.Contains(got.Stdout, "dotted.name=kept\n") {
		t.Errorf("got %v and:\n%s", got.Err, got.Stdout)
	}
	// go test adds its own folder to PATH.
	if strings.Contains(got.Stdout, "PATH="+os.Getenv("PATH")+"\n") {
		t.Errorf("the command has the scheduler's environment:\n%s", got.Stdout)
	}
}

// The command closes its output before it fails, and it fails only because of pipefail.
func testFailure(t *testing.T, target data) {
	got := run(t.Context(), target.with(data{"command": `echo before; exec >&- 2>&-; (sleep 0.3; exit 7) | true; exit 0`}), sdktest.Given{})
	if status, _ := errors.AsType[sdk.ExitStatus](got.Err); status != 7 || got.Stdout != "before\n" {
		t.Errorf("got %v and %q", got.Err, got.Stdout)
	}
}

// Docker closes an exec's output two seconds after the exec has ended. The daemon must not delay the run.
func testBackground(t *testing.T, target data) {
	wantOutput(t, target.with(data{"command": "(sleep 2.5; echo late) & sleep 1000 >/dev/null 2>&1 &"}), "late\n")
}

func testMissingDir(t *testing.T, target data) {
	wantError(t, target.with(data{"command": "true", "dir": "missing"}), "cannot run in /home/missing", "has no such folder")
}

// The wrapper shell must not report the signal, match a search for the command, or change a variable.
func testSignal(t *testing.T, target data) {
	script := `echo "$status ${SIDEREAL_WRAPPER-unset}" $(grep -l kill.-SEGV /proc/$PPID/cmdline) >&2; kill -SEGV $$`
	got := run(t.Context(), target.with(data{"command": script, "env": data{"status": "kept"}}), sdktest.Given{})
	if got.Err == nil || got.Err.Error() != "exit status 139 (SIGSEGV)" || got.Stderr != "kept unset\n" {
		t.Errorf("got %+v", got)
	}
}

func testResults(t *testing.T, target data) {
	got := run(t.Context(), target.with(data{"user": "app", "command": `printf 'file=a b\r\nskip=true\n' >>"$SIDEREAL_RESULT_FILE"`}), sdktest.Given{})
	if got.Err != nil || !got.Skipped || len(got.Results) != 1 || got.Results["file"] != "a b" {
		t.Errorf("got %+v", got)
	}
}

func testInvalidState(t *testing.T, target data) {
	got := run(t.Context(), target.with(data{"command": `rm "$SIDEREAL_STATE_FILE"`}), sdktest.Given{State: `{"n":1}`})
	if got.Err == nil || !strings.Contains(got.Err.Error(), "invalid SIDEREAL_STATE_FILE: it is gone") {
		t.Errorf("got %v", got.Err)
	}
}

func testVeto(t *testing.T, target data) {
	got := run(t.Context(), target.with(data{"command": "exit 99"}), sdktest.Given{Run: sdk.Run{Veto: true}})
	if failure, ok := errors.AsType[*sdk.Failure](got.Err); !ok || !failure.Veto {
		t.Errorf("got %v", got.Err)
	}
}

// The image has this machine's dash, which on Debian 12 lacks pipefail, and its bash.
func TestShellIsChosenInTheContainer(t *testing.T) {
	t.Parallel()
	files := []dockertest.File{dockertest.BusyboxProgram(t)}
	for _, tool := range []string{"cat", "grep", "mkdir", "rm", "sleep"} {
		files = append(files, dockertest.File{Path: "bin/" + tool, Link: "busybox"})
	}
	files = append(files, dockertest.HostProgram(t, "dash", "bin/sh")...)
	withoutBash := dockertest.Image(t, files)
	withBash := dockertest.Image(t, append(files, dockertest.HostProgram(t, "bash", "bin/bash")...))
	container := idle(t, withoutBash)
	pipeline := data{"command": "(exit 3) | cat"}
	if _, err := dockertest.Try("exec", container, "sh", "-o", "pipefail", "-c", ":"); err != nil {
		wantError(t, pipeline.with(data{"container": container}), "bash is not installed")
		wantError(t, pipeline.with(data{"image": withoutBash, "network": "none"}), "bash is not installed")
	}
	wantOutput(t, data{"container": container, "command": []string{"grep", "-c", "a.b=c", "/proc/self/environ"}, "env": data{"a.b": "c"}}, "1\n")
	wantError(t, pipeline.with(data{"container": idle(t, withBash)}), "exit status 3")
	wantError(t, pipeline.with(data{"image": withBash, "network": "none"}), "exit status 3")
	testStop(t, container, "")
}
