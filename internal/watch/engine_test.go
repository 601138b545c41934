package watch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

// counter is a Runner whose runs succeed at once, and name their files.
type counter chan string

func (c counter) Start(start model.Start, to engine.Reporter) {
	c <- filepath.Base(string(start.File))
	to.Done(model.Result{Ticket: start.Ticket, Status: model.Succeeded, FinishedAt: time.Now()})
}
func (counter) Cancel(event.RunID, event.Reason) {}
func (counter) Publish(...event.Event)           {}

// serve runs a real engine and store, with a watcher of dir/in, until stop.
func serve(t *testing.T, dir string, ran counter) (stop func()) {
	cfg := parse(t, dir, `{thread_pools: {default: {size: 500}}, jobs: [{name: job, command: x, overlap: allow, watch: in/*, settle: 50ms}]}`)
	store, err := sqlite.Open(t.Context(), filepath.Join(dir, "db"))
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(engine.Options{Events: ran})
	w := New(Options{Scheduler: e, Seen: store.Files, Events: ran})
	w.SetConfig(cfg)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	running.Go(func() {
		if err := e.Run(t.Context(), store, ran, cfg); err != nil {
			t.Error(err)
		}
	})
	stop = sync.OnceFunc(func() { cancel(); e.Stop(); running.Wait(); store.Close() })
	t.Cleanup(stop)
	return stop
}

func fill(t testing.TB, dir string, from, to int) {
	for i := from; i < to; i++ {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTenThousandFilesRunOnceAcrossRestarts(t *testing.T) {
	const files = 10_000
	dir, ran, done := t.TempDir(), make(counter, 4*files), map[string]bool{}
	inbox := filepath.Join(dir, "in")
	if err := os.Mkdir(inbox, 0o700); err != nil {
		t.Fatal(err)
	}
	await := func(count int) {
		for len(done) < count {
			select {
			case name := <-ran:
				if done[name] {
					t.Fatalf("%s ran twice", name)
				}
				done[name] = true
			case <-time.After(2 * time.Minute):
				t.Fatalf("only %d ran", len(done))
			}
		}
	}
	stop := serve(t, dir, ran)
	fill(t, inbox, 0, files)
	await(files / 10)
	stop()
	stop = serve(t, dir, ran)
	await(files)
	stop()
	fill(t, inbox, files, files+1) // Being the newest, it comes after any that is sent again.
	stop = serve(t, dir, ran)
	await(files + 1)
	stop()
	if len(ran) > 0 {
		t.Errorf("%d ran twice", len(ran))
	}
}

// BenchmarkPoll is one look at 10,000 files that have all been run.
func BenchmarkPoll(b *testing.B) {
	dir := b.TempDir()
	fill(b, dir, 0, 10_000)
	w := New(Options{})
	w.notifications.PollOnly = true
	s := &scanner{Watcher: w, folders: w.notifications.Subscribe(), seen: map[string]*seenFile{}}
	rules := []*rule{newRule(parse(b, dir, `jobs: [{name: job, command: x, watch: "*"}]`).Jobs[0].Watches[0])}
	for path, f := range s.list(rules).files {
		s.seen[path] = parseSeenFile(model.SeenFile{Path: model.Path(path), Stamp: f.stamp()})
	}
	for b.Loop() {
		s.scanOnce(b.Context(), rules)
	}
}
