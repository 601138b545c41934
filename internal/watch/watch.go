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

// stopTimeout bounds Run's wait for its scanners, because a hanging mount can block one for ever.
const stopTimeout = time.Second

// Options configure a Watcher. Only HoldsSecret is optional.
type Options struct {
	Scheduler engine.Scheduler
	// Seen reads a job's seen files from the store.
	Seen func(ctx context.Context, job string) ([]model.SeenFile, error)
	// Events gets the warnings, and must mask the secrets in them.
	Events event.Sink
	// HoldsSecret reports whether a file's name contains a secret. Such a file is skipped, because names are stored.
	HoldsSecret func(name string) bool
}

// Watcher runs a scanner for each job that has a watch trigger.
type Watcher struct {
	opts          Options
	notifications fswatch.Watcher
	reloaded      chan struct{}

	mu       sync.Mutex
	rules    map[string][]*rule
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

// SetConfig replaces the watch triggers. It does not wait for any scanner.
func (w *Watcher) SetConfig(c *config.Config) {
	rules := map[string][]*rule{}
	for _, job := range c.Jobs {
		for _, watch := range job.Watches {
			rules[job.Key] = append(rules[job.Key], newRule(watch))
		}
	}
	w.mu.Lock()
	w.rules = rules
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
	case <-time.After(stopTimeout):
	}
}

// reconcile starts the missing scanners, and wakes the others so that they read their new rules.
func (w *Watcher) reconcile(ctx context.Context, running *sync.WaitGroup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.scanners {
		s.folders.Notify()
	}
	for job := range w.rules {
		if w.scanners[job] == nil {
			s := &scanner{Watcher: w, job: job, folders: w.notifications.Subscribe()}
			w.scanners[job] = s
			running.Go(func() { s.run(ctx) })
		}
	}
}

// rulesOf returns a job's rules. If there are none, it unregisters the job's scanner, which must
// then exit. A new scanner can start only after that, so two never report the same file.
func (w *Watcher) rulesOf(job string) []*rule {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.rules[job] == nil {
		delete(w.scanners, job)
	}
	return w.rules[job]
}
