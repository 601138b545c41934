package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const settle = 5 * time.Second

// fixture is a Watcher on real files and a virtual clock, with a scheduler that can be made to fail.
type fixture struct {
	*testing.T
	engine.Scheduler
	dir string
	// configDir is the config's folder, below dir.
	configDir string
	globs     []string
	watcher   *Watcher
	stop      func()

	mu            sync.Mutex
	seen          map[string]model.SeenFile
	ran, warnings []string
	paused        string
	// fault is what becomes of the next batch: "lost", or "late" to land only before the next command.
	fault string
	late  *model.Command
}

func scenario(t *testing.T, test func(*fixture)) {
	dir := filepath.Join(t.TempDir(), `.odd [a-z]*\`)
	synctest.Test(t, func(t *testing.T) {
		r := &fixture{T: t, dir: dir, seen: map[string]model.SeenFile{}, stop: func() {}}
		r.must(os.MkdirAll(r.path("in"), 0o700))
		defer func() { r.stop() }()
		test(r)
	})
}

// watch starts the watcher, or reloads it.
func (r *fixture) watch(globs ...string) {
	r.globs = globs
	if r.watcher == nil {
		r.restart()
	}
	var triggers []string
	for _, glob := range globs {
		triggers = append(triggers, fmt.Sprintf("{watch: %q, settle: %s}", glob, settle))
	}
	r.watcher.SetConfig(parse(r, r.path(r.configDir), "jobs: [{name: job, command: x, triggers: ["+strings.Join(triggers, ", ")+"]}]"))
}

func parse(t testing.TB, dir, yaml string) *config.Config {
	t.Helper()
	cfg, err := config.Parse(&config.Source{Abs: filepath.Join(dir, "jobs.yaml"), Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func (r *fixture) restart() {
	r.stop()
	w := New(Options{Scheduler: r, Seen: r.Seen, Events: r, HoldsSecret: regexp.MustCompile(`hunter2|\.odd`).MatchString})
	w.notifications.PollOnly = true // The goroutine that reads notifications would stop the virtual clock.
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	r.watcher, r.stop = w, func() { cancel(); running.Wait() }
	r.watch(r.globs...)
}

func (r *fixture) Do(_ context.Context, commands ...model.Command) ([]model.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.late != nil {
		r.apply(r.late)
	}
	c, fault := &commands[0], r.fault
	r.fault, r.late = "", nil
	switch {
	case c.Trigger == "watch "+r.paused && len(c.Files) > 0:
		return []model.Reply{{Refusal: &model.Refusal{Kind: model.Conflict}}}, nil
	case fault == "":
		r.apply(c)
		return []model.Reply{{Changed: true}}, nil
	case fault == "late":
		r.late = c
	}
	return nil, errors.New("the store is down")
}

func (r *fixture) apply(c *model.Command) {
	for _, f := range c.Files {
		r.seen[string(f.Path)] = f
		if f.Stamp == "" {
			delete(r.seen, string(f.Path))
		} else if name := strings.TrimPrefix(string(f.Path), r.dir+"/"); len(r.globs) > 1 {
			r.ran = append(r.ran, name+" by "+strings.TrimPrefix(c.Trigger, "watch "))
		} else {
			r.ran = append(r.ran, name)
		}
	}
}

func (r *fixture) Seen(context.Context, string) ([]model.SeenFile, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.seen)), nil
}

func (r *fixture) Publish(events ...event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, events[0].Summary())
}

// after lets time pass, and checks what was run meanwhile, in any order.
func (r *fixture) after(d time.Duration, want ...string) {
	r.Helper()
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(slices.Sorted(slices.Values(r.ran)), slices.Sorted(slices.Values(want))) {
		r.Errorf("ran %q, want %q", r.ran, want)
	}
	r.ran = nil
}

func (r *fixture) expect(want ...string) { r.Helper(); r.after(time.Minute, want...) }

func (r *fixture) set(field *string, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*field = value
}

func (r *fixture) warnedOnce(of string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], of) {
		r.Errorf("warned %q", r.warnings)
	}
	r.warnings = nil
}

func (r *fixture) remembers(want int) {
	r.Helper()
	if seen, _ := r.Seen(r.Context(), ""); len(seen) != want {
		r.Errorf("remembers %q", seen)
	}
}

func (r *fixture) path(name string) string { return filepath.Join(r.dir, name) }

func (r *fixture) write(name, content string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(content), 0o600))
}

func (r *fixture) move(from, to string) { r.must(os.Rename(r.path(from), r.path(to))) }

func (r *fixture) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}
