package dashboard_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

const (
	repository = "../.."
	patience   = time.Minute
	// The tokens hold what an address or a header could mangle.
	fullToken = "full+token/0123456789=="
	readToken = "lecture-seule-é-✓"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	binDir, err = os.MkdirTemp("", "sidereal-dashboard-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir, repository)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, out)
	}
	// Listing the binary's sources tells go test when a cached result is stale.
	return fs.WalkDir(os.DirFS(repository), ".", func(path string, _ fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		return err
	})
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// engine is a process of "sidereal run" in a folder of its own.
type engine struct {
	*client.Client
	t   *testing.T
	dir string
}

func start(t *testing.T, config string) *engine {
	t.Helper()
	must(t, build())
	e := &engine{t: t, dir: t.TempDir()}
	e.configure(config)
	cmd := exec.Command(filepath.Join(binDir, "sidereal"), "run")
	cmd.Dir, cmd.Stderr, cmd.Env = e.dir, t.Output(), []string{"PATH=" + os.Getenv("PATH"), "TZ=UTC"}
	log, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // Neither can fail in a way that matters now.
		_ = cmd.Wait()
	})

	lines := bufio.NewScanner(log)
	for event := (client.Event{}); event.Event != "scheduler.started"; {
		if !lines.Scan() {
			t.Fatalf("the engine did not start; its last event: %+v", event)
		}
		must(t, json.Unmarshal(lines.Bytes(), &event))
		if event.Event == client.EventListening {
			e.Client, err = client.Remote(strings.TrimPrefix(event.Summary, "the API is listening on "), fullToken)
			must(t, err)
		}
	}
	go func() {
		for lines.Scan() {
		}
	}()
	return e
}

// configure writes the jobs file, with the API's key on its last line.
func (e *engine) configure(config string) {
	e.write("jobs.yaml", fmt.Sprintf("%s\napi: {listen: '127.0.0.1:0', token: %q, read_token: %q}\n", config, fullToken, readToken))
}

func (e *engine) write(name, content string) {
	path := filepath.Join(e.dir, name)
	must(e.t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(e.t, os.Rename(path+".new", path))
}

func (e *engine) trigger(job string, inputs map[string]string) (run string) {
	e.t.Helper()
	reply, err := e.Trigger(e.t.Context(), client.TriggerRequest{Job: job, Inputs: inputs})
	must(e.t, err)
	return reply.Run
}

func (e *engine) awaitEnd(run string) {
	e.t.Helper()
	_, err := e.Follow(e.t.Context(), run, 0, func(client.Output) error { return nil })
	must(e.t, err)
}
