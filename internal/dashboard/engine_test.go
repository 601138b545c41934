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
	// shopToken can trigger the jobs of the group shop, and see no others.
	shopToken = "shop-token-0123456789"
)

var binDir string

func TestMain(m *testing.M) {
	servePluginIfNamedSo()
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
	// kill ends the process, as a crash does.
	kill func()
}

func start(t *testing.T, config string) *engine {
	t.Helper()
	must(t, build())
	e := &engine{t: t, dir: t.TempDir()}
	e.configure(config)
	e.run()
	return e
}

// run starts the process, and waits until it is ready. Its port is different each time.
func (e *engine) run() {
	t := e.t
	t.Helper()
	cmd := exec.Command(filepath.Join(binDir, "sidereal"), "run")
	cmd.Dir, cmd.Stderr, cmd.Env = e.dir, t.Output(), []string{"PATH=" + os.Getenv("PATH"), "TZ=UTC"}
	log, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	e.kill = func() {
		_ = cmd.Process.Kill() // Neither can fail in a way that matters now.
		_ = cmd.Wait()
	}
	t.Cleanup(e.kill)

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
}

// configure writes the jobs file, with the API's key on its last line.
func (e *engine) configure(config string) {
	const api = "api: {listen: '127.0.0.1:0', token: %q, read_token: %q, tokens: {shop: {token: %q, access: trigger, jobs: [shop/*]}}}"
	e.write("jobs.yaml", config+"\n"+fmt.Sprintf(api, fullToken, readToken, shopToken)+"\n")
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

// finish runs a job, and waits for the run to end.
func (e *engine) finish(job string) (run string) {
	e.t.Helper()
	run = e.trigger(job, nil)
	e.awaitEnd(run)
	return run
}

func (e *engine) record(run string) client.Run {
	e.t.Helper()
	record, err := e.Run(e.t.Context(), run)
	must(e.t, err)
	return record
}

func (e *engine) history(job string) []client.Run {
	e.t.Helper()
	page, err := e.Runs(e.t.Context(), client.RunsQuery{Job: job})
	must(e.t, err)
	return page.Runs
}

func (e *engine) job(key string) client.JobDetail {
	e.t.Helper()
	job, err := e.Job(e.t.Context(), key)
	must(e.t, err)
	return job
}
