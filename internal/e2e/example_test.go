//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestReadmeExample(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "")
	s.write("examples/jobs.yaml", readFile(t, repository, "examples/jobs.yaml"))
	e := s.launch("-f", "examples/jobs.yaml")
	e.await(event{Job: "heartbeat", Line: "still here"})
	t.Logf("from the start until a job's output: %v", time.Since(e.began))
	e.await(event{Job: "demo/greet", Line: "Hello, world"})
	e.stop()
	e.never(event{Event: "run.failed"})
}

func TestReminderExample(t *testing.T) {
	t.Parallel()
	const job = "group1/job1"
	s := newTestDir(t, readFile(t, repository, "examples/remind/jobs.yaml"))
	s.install("remind", built("remind"))
	e := s.start()
	for _, trigger := range []string{"once", "often", "third-friday"} {
		e.await(event{Event: "trigger.added", Job: job, Trigger: trigger})
	}
	e.await(event{Job: job, Trigger: "often", Line: "March 1, 2027: Renew the certificates"})
	e.await(event{Job: job, Trigger: "often", Line: "March 19, 2027: Rehearse a restore from backup"})
	children := process(e.cmd.Process.Pid).children()
	if !slices.ContainsFunc(children, func(p process) bool { return strings.Contains(filepath.Base(p.link("exe")), "remind") }) {
		t.Errorf("the plugin is not a process of its own: the engine's children are %v", children)
	}

	e.edit("jobs: [{name: free, plugin: remind, data: {plans: []}, at: now}]\n")
	e.await(succeeded("free"))
	e.never(event{Event: "run.output", Job: "free"})
}

const greetSource = `package main

import (
	"context"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

type Greet struct {
	Name string ` + "`json:\"name\"`" + `
}

func (g Greet) Run(_ context.Context, run *sdk.Run) error {
	_, err := fmt.Fprintln(run.Stdout, "hello,", g.Name)
	return err
}

func main() { sdk.Serve[Greet]() }
`

func TestPluginFromAnotherModule(t *testing.T) {
	t.Parallel()
	const ours = "github.com/sidereal-scheduler/sidereal"
	checkout, err := filepath.Abs(repository)
	must(t, err)
	module := t.TempDir()
	// The module starts with a copy of this repository's requirements, so the build needs no network.
	for name, content := range map[string]string{
		"go.mod": readFile(t, repository, "go.mod"), "go.sum": readFile(t, repository, "go.sum"), "main.go": greetSource,
	} {
		must(t, os.WriteFile(filepath.Join(module, name), []byte(content), 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.com/greet", "-require", ours + "@v0.0.0", "-replace", ours + "=" + checkout},
		{"build", "-mod=mod", "-buildvcs=false", "-ldflags=-s -w"},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = module, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}

	s := newTestDir(t, "jobs: []\n")
	e := s.start()
	s.install("greet", filepath.Join(module, "greet"))
	e.await(event{Event: "plugin.loaded", Plugin: "greet"})
	e.edit("jobs: [{name: hello, plugin: greet, data: {name: world}, at: now}]\n")
	e.await(event{Job: "hello", Line: "hello, world"})
	e.await(succeeded("hello"))
}
