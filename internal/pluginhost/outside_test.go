package pluginhost_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sidereal-scheduler/sidereal"

const outsideMain = `package main

import (
	"context"
	"fmt"

	"` + module + `/plugins/sdk"
)

func main() {
	fmt.Println("starting up")
	sdk.Serve[Greet]()
}

type Greet struct {
	Name string ` + "`json:\"name\"`" + `
}

func (g *Greet) Run(_ context.Context, run *sdk.Run) error {
	_, err := fmt.Fprintln(run.Stdout, "hello,", g.Name)
	return err
}
`

func TestPluginFromAnotherModule(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	checkout, err := filepath.Abs("../..")
	must(t, err)
	// Starting from the checkout's own requirements keeps the build offline.
	source := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(source, name), content, 0o600))
	}
	must(t, os.WriteFile(filepath.Join(source, "main.go"), []byte(outsideMain), 0o600))
	goCommand(t, source, "mod", "edit", "-module=example.com/greet", "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout)
	binary := filepath.Join(f.dir, "sidereal-plugin-greet")
	goCommand(t, source, "build", "-o", binary)
	must(t, os.Chmod(binary, 0o755))

	if got := mustRun(t, f.plugin("greet"), data{"name": "world"}); got != "hello, world\n" {
		t.Errorf("got %q", got)
	}
	wantText(t, f.await("stderr=false", 1), "starting up")

	sharedWithHost := []string{
		module + "/config/input", module + "/internal/jobresult", module + "/internal/jobstate", module + "/internal/multiplex", module + "/internal/proc",
	}
	for dependency := range strings.FieldsSeq(goCommand(t, source, "list", "-deps")) {
		if strings.HasPrefix(dependency, module) && !strings.HasPrefix(dependency, module+"/plugins/") && !slices.Contains(sharedWithHost, dependency) {
			t.Errorf("the SDK brings in %s", dependency)
		}
	}
	byHand, err := exec.Command(binary).CombinedOutput()
	wantError(t, err, false, "exit status 1")
	wantText(t, string(byHand), "this is a Sidereal plugin")
}

func TestReminderExample(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	binary := filepath.Join(f.dir, "sidereal-plugin-remind")
	goCommand(t, "../..", "build", "-o", binary, "./examples/remind")
	must(t, os.Chmod(binary, 0o755))
	plans := []data{{"date": "May 1", "task": "sow"}, {"date": "August 9", "task": "reap"}}
	if got := mustRun(t, f.plugin("remind"), data{"plans": plans}); got != "May 1: sow\nAugust 9: reap\n" {
		t.Errorf("got %q", got)
	}
	if got := mustRun(t, f.plugin("remind"), data{"plans": plans[:0]}); got != "" {
		t.Errorf("with no plans, got %q", got)
	}
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}
