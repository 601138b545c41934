package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
)

const (
	pluginFile = "sidereal-plugin-noop"
	// patience bounds a start or a stop, and silence the wait for one more run.
	patience, silence = 5 * time.Minute, 30 * time.Second
)

type store string

const (
	inMemory   store = "memory"
	onSQLite   store = "sqlite"
	onPostgres store = "postgres"
)

// layout is all that a scenario sets besides its store and its jobs.
type layout struct{ nodes, pool int }

func oneNode() layout { return layout{nodes: 1, pool: 10} }

// site is a folder with a jobs file, a plugin, and the engines that run there.
type site struct {
	*bench
	layout
	dir, settings string
	book          *witness.Book
	engines       []*engine
	endProfile    func()
}

func (b *bench) newSite(l layout) (_ *site, err error) {
	s := &site{bench: b, layout: l, endProfile: func() {}, settings: fmt.Sprintf("store: {type: %s}\n", b.current.store)}
	if b.current.store == onPostgres {
		db, err := b.postgres.newDatabase(b.ctx)
		if err != nil {
			return nil, err
		}
		s.settings = fmt.Sprintf("scheduler: {name: bench}\nstore: {type: postgres, url: %q}\n", db.URL())
	}
	s.dir, err = os.MkdirTemp(b.scratch, "")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.path("plugins"), 0o700); err != nil {
		return nil, err
	}
	return s, s.install(0)
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// replace writes a file in one step.
func (s *site) replace(name string, content []byte, mode os.FileMode) error {
	if err := os.WriteFile(s.path("new"), content, mode); err != nil {
		return err
	}
	return os.Rename(s.path("new"), s.path(name))
}

// install drops the plugin in. A number at its end makes each edition another file.
func (s *site) install(edition int) error {
	program, err := os.ReadFile(filepath.Join(s.bin, pluginFile))
	if err != nil {
		return err
	}
	return s.replace("plugins/"+pluginFile, append(program, strconv.Itoa(edition)...), 0o700)
}

func (s *site) write(jobs string) error {
	return s.replace("jobs.yaml", fmt.Appendf(nil, "%sthread_pools: {default: {size: %d}}\njobs:\n%s", s.settings, s.pool, jobs), 0o600)
}

// reload edits the file, and returns once the edit is in force.
func (s *site) reload(jobs string) error {
	if err := s.write(jobs); err != nil {
		return err
	}
	reloaded, err := s.engines[0].api.Reload(s.ctx)
	if err == nil && reloaded.Rejected != nil {
		err = fmt.Errorf("the edit was rejected: %+v", *reloaded.Rejected)
	}
	return err
}

// launch starts the engines with a fresh book, and returns how long they took to be ready.
func (s *site) launch(jobs string, expected int, flags ...string) (_ time.Duration, err error) {
	if err := s.write(jobs); err != nil {
		return 0, err
	}
	// With room for one too many, any surplus shows in the audit.
	s.book, err = witness.Create(s.path("book"), expected+1)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	for node := range s.nodes {
		e, err := s.startEngine(node, flags)
		if err != nil {
			return 0, err
		}
		s.engines = append(s.engines, e)
		s.profile("load")
		if err := e.awaitReady(node == 0); err != nil {
			return 0, err
		}
	}
	took := time.Since(began)
	s.endProfile()
	return took, nil
}

// await returns when count reaches n, or has long stood still: the audit then says what is missing.
func (s *site) await(n int, count func() int) error {
	last, moved := 0, time.Now()
	for last < n && time.Since(moved) < silence {
		if err := s.sleep(50 * time.Millisecond); err != nil {
			return err
		}
		if now := count(); now > last {
			last, moved = now, time.Now()
		}
	}
	return nil
}

// finish waits for the runs, stops the engines, and audits the book.
func (s *site) finish(want []witness.Slot) (runs, error) {
	if err := errors.Join(s.await(len(want), s.book.Count), s.stopEngines()); err != nil {
		return nil, err
	}
	saw := s.book.Entries()
	return saw, errors.Join(audit(want, saw), s.stop())
}

func (s *site) stopEngines() (err error) {
	s.endProfile()
	for _, e := range s.engines {
		err = errors.Join(err, e.stop())
	}
	s.engines = nil
	return err
}

// stop undoes a launch, and keeps the store.
func (s *site) stop() error {
	err := s.stopEngines()
	if s.book != nil {
		err, s.book = errors.Join(err, s.book.Close()), nil
	}
	return err
}

func (s *site) close() {
	if err := errors.Join(s.stop(), os.RemoveAll(s.dir)); err != nil {
		s.fail(err)
	}
}
