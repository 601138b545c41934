package app

import (
	"context"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
)

// watchTriggers scans for the files of watch triggers while this node is the leader. It creates a
// new watcher whenever the node becomes the leader, because another leader may have handled files in
// the meantime.
type watchTriggers struct {
	opts         watch.Options
	becameLeader wakeup

	mu  sync.Mutex
	cfg *config.Config
	// watcher is nil while this node is a follower.
	watcher *watch.Watcher
	// stopWatcher stops the watcher that was started last.
	stopWatcher context.CancelFunc
}

func newWatchTriggers(cfg *config.Config, opts watch.Options) *watchTriggers {
	return &watchTriggers{opts: opts, cfg: cfg, becameLeader: newWakeup(), stopWatcher: func() {}}
}

func (w *watchTriggers) setConfig(cfg *config.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cfg = cfg
	if w.watcher != nil {
		w.watcher.SetConfig(cfg)
	}
}

// setLeading starts or stops the scanning. It does not wait for a watcher to stop.
func (w *watchTriggers) setLeading(leading bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopWatcher()
	w.watcher = nil
	if leading {
		w.watcher = watch.New(w.opts)
		w.watcher.SetConfig(w.cfg)
		w.becameLeader.notify()
	}
}

// run runs one watcher at a time, until ctx ends.
func (w *watchTriggers) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.becameLeader:
		}
		whileLeading, cancel := context.WithCancel(ctx)
		w.mu.Lock()
		watcher := w.watcher
		w.stopWatcher = cancel
		w.mu.Unlock()
		if watcher != nil {
			watcher.Run(whileLeading)
		}
		cancel()
	}
}
