//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// chattyJob stores about 400 KB of output with each run.
const chattyJob = "jobs: [{name: chatty, every: 20ms, command: 'cat blob'}]\n"

// smallDisk is a tmpfs in a mount namespace that outlasts the engines that use it.
type smallDisk struct {
	*testDir
	// holder is the id of the process that keeps the namespace alive.
	holder int
	root   *os.Root
}

func newSmallDisk(t *testing.T, yaml, size string) *smallDisk {
	s := newTestDir(t, yaml)
	s.write("blob", strings.Repeat(strings.Repeat("x", 3999)+"\n", 100))
	must(t, os.Mkdir(s.path("disk"), 0o700))
	// The holder runs outside the test folder, because every process in that folder must exit with the engine.
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=$0 none "$1" && echo && exec cat`, size, s.path("disk"))
	input, err := holder.StdinPipe()
	must(t, err)
	output, err := holder.StdoutPipe()
	must(t, err)
	if err := holder.Start(); err != nil {
		skipUnlessCI(t, "cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() {
		input.Close()
		_ = holder.Wait() // Wait fails if the mount failed, which the read below reports.
	})
	if _, err := output.Read(make([]byte, 1)); err != nil {
		skipUnlessCI(t, "cannot mount a small disk: %v", err)
	}
	root, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, s.path("disk")))
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return &smallDisk{testDir: s, holder: holder.Process.Pid, root: root}
}

func (d *smallDisk) startEngine() *engine {
	enter := []string{"--target", fmt.Sprint(d.holder), "--user", "--mount", "--preserve-credentials", "--wd=."}
	return d.spawn(d.command("nsenter", slices.Concat(enter, []string{built("sidereal"), "run", "--state-dir", d.path("disk")})...)).readLog()
}

// fill uses up all the free space.
func (d *smallDisk) fill() {
	filler, err := d.root.OpenFile("filler", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	defer filler.Close()
	for chunk := make([]byte, 64<<10); err == nil; {
		_, err = filler.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d *smallDisk) awaitRuns(e *engine, n int) {
	n += len(e.all(succeeded("chatty")))
	d.until("more runs succeed", func() bool { return len(e.all(succeeded("chatty"))) >= n })
}

func TestHistoryDoesNotFillASmallDisk(t *testing.T) {
	t.Parallel()
	d := newSmallDisk(t, chattyJob, "24m")
	e := d.startEngine()
	d.awaitRuns(e, 100)
	e.stop()
	// On a slow machine, the test reads the log more slowly than the job prints.
	for _, got := range e.all(event{Event: "scheduler.error"}) {
		if !strings.Contains(got.Error, "the log dropped") {
			t.Errorf("unwanted %v", got)
		}
	}
}

// The history here is too small to be pruned because of low disk space, so only the lower max_runs can free space.
func TestALowerLimitTakesEffectOnAFullDisk(t *testing.T) {
	t.Parallel()
	const before, after = "jobs: [{name: chatty, every: 20ms, command: 'head -c 8000 blob'}]\n", "history: {max_runs: 2}\n"
	for name, lower := range map[string]func(*smallDisk, *engine) *engine{
		"by an edit": func(d *smallDisk, e *engine) *engine {
			d.write("jobs.yaml", after+before)
			return e
		},
		"at a start after a crash": func(d *smallDisk, e *engine) *engine {
			e.kill()
			d.fill()
			d.write("jobs.yaml", after+before)
			return d.startEngine()
		},
		"at a start after a stop": func(d *smallDisk, e *engine) *engine {
			must(d.t, d.root.Remove("filler"))
			e.await(event{Summary: "can be written again"})
			e.stop()
			d.fill()
			d.write("jobs.yaml", after+before)
			return d.startEngine()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newSmallDisk(t, before, "64m")
			e := d.startEngine()
			d.awaitRuns(e, 60)
			d.fill()
			e.await(event{Event: "scheduler.error", Error: "free some space"})
			d.awaitRuns(lower(d, e), 80)
		})
	}
}
