// Package watch looks for the files that jobs' watch triggers ask for, and
// tells the scheduler of each one once, when it has stopped changing.
package watch

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// lastLook is how long Run waits for its scanners, which a mount that hangs can hold for ever.
const lastLook = time.Second

// Options are a Watcher's parts. All but HoldsSecret are needed.
type Options struct {
	Scheduler engine.Scheduler
	// Seen reads what the store has of a job's files.
	Seen func(ctx context.Context, job string) ([]model.SeenFile, error)
	// Events gets the warnings, and must mask the secrets in them.
	Events event.Sink
	// HoldsSecret finds the names of files that must not run, since names are stored.
	HoldsSecret func(name string) bool
}

// Watcher has a scanner for each job that watches.
type Watcher struct {
	opts          Options
	notifications fswatch.Watcher
	reloaded      chan struct{}

	mu       sync.Mutex
	wanted   map[string][]*rule
	scanners map[string]*scanner
}

// New returns a Watcher that has no config, and has not started.
func New(opts Options) *Watcher {
	w := &Watcher{opts: opts, reloaded: make(chan struct{}, 1), scanners: map[string]*scanner{}}
	w.notifications.TrackWriters = true
	// On macOS, notifications for a folder keep each of its files open.
	w.notifications.PollOnly = runtime.GOOS != "linux"
	return w
}

// SetConfig says what to watch from now on. It never blocks.
func (w *Watcher) SetConfig(c *config.Config) {
	wanted := map[string][]*rule{}
	for _, job := range c.Jobs {
		for _, watch := range job.Watches {
			wanted[job.Key] = append(wanted[job.Key], newRule(watch))
		}
	}
	w.mu.Lock()
	w.wanted = wanted
	w.mu.Unlock()
	select {
	case w.reloaded <- struct{}{}:
	default:
	}
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	defer w.notifications.Close()
	var running sync.WaitGroup
	for ctx.Err() == nil {
		w.reconcile(ctx, &running)
		select {
		case <-w.reloaded:
		case <-ctx.Done():
		}
	}
	ended := make(chan struct{})
	go func() {
		running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(lastLook):
	}
}

func (w *Watcher) reconcile(ctx context.Context, running *sync.WaitGroup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.scanners {
		s.folders.Notify()
	}
	for job := range w.wanted {
		if w.scanners[job] == nil {
			s := &scanner{Watcher: w, job: job, folders: w.notifications.Subscribe()}
			w.scanners[job] = s
			running.Go(func() { s.run(ctx) })
		}
	}
}

// rulesOf returns what a job watches. With nothing, its scanner must end: only
// then may another begin, so that two never send the same file.
func (w *Watcher) rulesOf(job string) []*rule {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wanted[job] == nil {
		delete(w.scanners, job)
	}
	return w.wanted[job]
}
