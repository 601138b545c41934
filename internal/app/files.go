package app

import (
	"context"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
)

// files serves the watch triggers while this node leads. Each term has a new
// watcher, since another leader may have seen files in between.
type files struct {
	opts    watch.Options
	changed chan struct{}

	mu  sync.Mutex
	cfg *config.Config
	// watcher is nil while another node leads. stop ends the last that ran.
	watcher *watch.Watcher
	stop    context.CancelFunc
}

func (f *files) init(opts watch.Options, cfg *config.Config) {
	f.opts, f.cfg, f.changed, f.stop = opts, cfg, make(chan struct{}, 1), func() {}
}

func (f *files) setConfig(cfg *config.Config) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cfg = cfg
	if f.watcher != nil {
		f.watcher.SetConfig(cfg)
	}
}

// lead never waits for a watcher.
func (f *files) lead(leading bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stop()
	f.watcher = nil
	if leading {
		f.watcher = watch.New(f.opts)
		f.watcher.SetConfig(f.cfg)
		poke(f.changed)
	}
}

func (f *files) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.changed:
		}
		term, stop := context.WithCancel(ctx)
		f.mu.Lock()
		watcher := f.watcher
		f.stop = stop
		f.mu.Unlock()
		if watcher != nil {
			watcher.Run(term)
		}
		stop()
	}
}
