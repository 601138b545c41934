package pluginhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// testTimeout is how long a test waits for what should come at once.
const testTimeout = time.Minute

// fixture is a Host, its plugin folder, and all that it has reported.
type fixture struct {
	*pluginhost.Host
	t            testing.TB
	dir, copyDir string

	mu     sync.Mutex
	events map[string][]string
}

func newFixture(t testing.TB, tune ...func(*pluginhost.Options)) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), events: map[string][]string{}}
	opts := pluginhost.Options{
		CopyDir:    filepath.Join(t.TempDir(), "plugins"),
		Builtins:   []string{"exec", "probe", "bare", "scripted"},
		OnLoaded:   func(p *pluginhost.Plugin) { f.record("loaded", p.Name) },
		OnRejected: func(_ string, err error) { f.record("rejected", err.Error()) },
		OnCrashed:  func(_ string, err error) { f.record("crashed", err.Error()) },
		OnOutput: func(_ string, stderr bool, chunk []byte) {
			f.record("stderr="+strconv.FormatBool(stderr), string(chunk))
		},
		StartTimeout:  testTimeout,
		HealthTimeout: testTimeout,
		RejectDelay:   time.Millisecond,
	}
	for _, change := range tune {
		change(&opts)
	}
	var err error
	f.copyDir = opts.CopyDir
	f.Host, err = pluginhost.New(opts)
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) record(kind, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.events[kind] = append(f.events[kind], text)
}

func (f *fixture) seen(kind string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events[kind])
}

// await waits for the nth event of a kind, and returns it.
func (f *fixture) await(kind string, n int) string {
	f.t.Helper()
	eventually(f.t, kind+" number "+strconv.Itoa(n), func() bool { return len(f.seen(kind)) >= n })
	return f.seen(kind)[n-1]
}

func (f *fixture) wantCount(kind string, n int) {
	f.t.Helper()
	if got := f.seen(kind); len(got) != n {
		f.t.Errorf("%s: got %q, want %d of them", kind, got, n)
	}
}

// watch follows the plugin folder, and activates every candidate.
func (f *fixture) watch() {
	f.watchWith(func(candidate *pluginhost.Plugin) { f.Activate(candidate) })
}

func (f *fixture) watchWith(decide func(candidate *pluginhost.Plugin)) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	changed := func() {
		for _, candidate := range f.Candidates(ctx, f.dir) {
			decide(candidate)
		}
		f.record("changed", "")
	}
	done.Go(func() { f.Watch(ctx, f.dir, changed) })
	f.t.Cleanup(func() {
		cancel()
		done.Wait()
	})
}

func (f *fixture) plugin(name string) *pluginhost.Plugin {
	f.t.Helper()
	p, err := f.Describe(f.t.Context(), f.dir, name)
	must(f.t, err)
	return p
}

// write puts a drop-in in place, overwriting as cp does.
func (f *fixture) write(name string, content []byte, mode os.FileMode) string {
	f.t.Helper()
	path := filepath.Join(f.dir, "sidereal-plugin-"+name)
	must(f.t, os.WriteFile(path, content, mode))
	must(f.t, os.Chmod(path, mode))
	return path
}

// swap puts a drop-in in place all at once.
func (f *fixture) swap(name string, content []byte, mode os.FileMode) {
	f.t.Helper()
	path := f.write(name+".new", content, mode)
	must(f.t, os.Rename(path, strings.TrimSuffix(path, ".new")))
}

// probeBuild returns the executable of a probe plugin that can print the given name.
func probeBuild(t testing.TB, name string) []byte {
	self, err := os.Executable()
	must(t, err)
	content, err := os.ReadFile(self)
	must(t, err)
	return append(content, buildMarker+name...)
}

type data map[string]any

// testRun holds the arguments of Plugin.Run.
type testRun struct {
	*proto.Start
	pluginhost.RunOptions
}

func request(d data) testRun {
	text, _ := json.Marshal(d)
	return testRun{Start: &proto.Start{Run: "r1", Job: "job", Attempt: 1, Dir: []byte("/"), Data: text}}
}

// send runs a copy of the Start, so that a testRun can be used again.
func (r testRun) send(ctx context.Context, p *pluginhost.Plugin, onOutput func(proto.Output_Stream, []byte)) ([]byte, error) {
	r.OnOutput = onOutput
	success, err := p.Run(ctx, protobuf.CloneOf(r.Start), r.RunOptions)
	return success.State, err
}

// run does a run and returns all its output.
func run(ctx context.Context, p *pluginhost.Plugin, d data) (string, error) {
	var out strings.Builder
	_, err := request(d).send(ctx, p, func(_ proto.Output_Stream, chunk []byte) { out.Write(chunk) })
	return out.String(), err
}

func errorOf(_ []byte, err error) error { return err }

func mustRun(t testing.TB, p *pluginhost.Plugin, d data) string {
	t.Helper()
	out, err := run(t.Context(), p, d)
	must(t, err)
	return out
}

// activeRun is a run in progress, whose first output was some process ids.
type activeRun struct {
	pids   []int
	cancel context.CancelFunc
	result chan error
}

func begin(t testing.TB, p *pluginhost.Plugin, d data) activeRun {
	t.Helper()
	return beginRequest(t, p, request(d))
}

func beginRequest(t testing.TB, p *pluginhost.Plugin, req testRun) activeRun {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	g := activeRun{cancel: cancel, result: make(chan error, 1)}
	first := make(chan string, 1)
	go func() {
		g.result <- errorOf(req.send(ctx, p, func(_ proto.Output_Stream, chunk []byte) {
			select {
			case first <- string(chunk):
			default:
			}
		}))
	}()
	select {
	case line := <-first:
		g.pids = pidsIn(t, line)
	case <-time.After(testTimeout):
		t.Fatal("the run printed nothing")
	}
	return g
}

func (g activeRun) wait(t testing.TB) error {
	t.Helper()
	select {
	case err := <-g.result:
		return err
	case <-time.After(testTimeout):
		t.Fatal("the run did not end")
		return nil
	}
}

func pidsIn(t testing.TB, text string) []int {
	t.Helper()
	var pids []int
	for word := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(word)
		if err != nil || pid <= 1 {
			t.Fatalf("want process ids, got %q", text)
		}
		pids = append(pids, pid)
	}
	if len(pids) == 0 {
		t.Fatal("want process ids, got nothing")
	}
	return pids
}

// alive does not count a zombie, which a container's init may never reap.
func alive(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

func wantGone(t testing.TB, pids ...int) {
	t.Helper()
	if i := slices.IndexFunc(pids, alive); i >= 0 {
		t.Errorf("of the processes %v, %d is still running", pids, pids[i])
	}
}

func awaitGone(t testing.TB, pids ...int) {
	t.Helper()
	eventually(t, "the end of processes", func() bool { return !slices.ContainsFunc(pids, alive) })
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want it to hold %q", got, part)
		}
	}
}

func wantError(t testing.TB, err error, crashed bool, parts ...string) {
	t.Helper()
	if err == nil || errors.Is(err, pluginhost.ErrCrashed) != crashed {
		t.Fatalf("got error %v, want one with crashed = %t", err, crashed)
	}
	wantText(t, err.Error(), parts...)
}

func linesOf(path string) []string {
	content, _ := os.ReadFile(path)
	return strings.Fields(string(content))
}
