package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

const (
	pluginFile = "sidereal-plugin-noop"
	// startStopTimeout is how long a start or a stop may take.
	startStopTimeout = 5 * time.Minute
	// progressTimeout is how long to wait for the next run.
	progressTimeout = 30 * time.Second
)

type store string

const (
	inMemory   store = "memory"
	onSQLite   store = "sqlite"
	onPostgres store = "postgres"
)

// topology is the number of nodes, and the size of each one's pool.
type topology struct{ nodes, pool int }

// defaultPool is the pool's size, unless a scenario's name gives another.
const defaultPool = 10

func oneNode() topology { return topology{nodes: 1, pool: defaultPool} }

// testbed is a folder with a jobs file and a plugin, and the engines that run in it.
type testbed struct {
	*bench
	topology
	dir, settings string
	// scheduler has additional keys for the scheduler section of the jobs file, in flow style.
	scheduler string
	// loadsFolder makes the engines load every YAML file in dir, and not only the jobs file.
	loadsFolder bool
	// env has additional environment variables for the engines.
	env        []string
	runLog     *runlog.Log
	engines    []*engine
	endProfile func()
}

func (b *bench) newTestbed(shape topology) (_ *testbed, err error) {
	s := &testbed{bench: b, topology: shape, endProfile: func() {}, settings: fmt.Sprintf("store: {type: %s}\n", b.current.store)}
	if b.current.store == onPostgres {
		db, err := b.postgres.newDatabase(b.ctx)
		if err != nil {
			return nil, err
		}
		s.settings = fmt.Sprintf("store: {type: postgres, url: %q}\n", db.URL())
	}
	s.dir, err = os.MkdirTemp(b.scratch, "")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.path("plugins"), 0o700); err != nil {
		return nil, err
	}
	return s, s.installPlugin(0)
}

func (s *testbed) path(name string) string { return filepath.Join(s.dir, name) }

func (s *testbed) configPath() string {
	if s.loadsFolder {
		return s.dir
	}
	return s.path("jobs.yaml")
}

// replace writes a file atomically.
func (s *testbed) replace(name string, content []byte, mode os.FileMode) error {
	if err := os.WriteFile(s.path("new"), content, mode); err != nil {
		return err
	}
	return os.Rename(s.path("new"), s.path(name))
}

// installPlugin copies the plugin into the folder. The version is appended, so that the engine sees a new file.
func (s *testbed) installPlugin(version int) error {
	program, err := os.ReadFile(filepath.Join(s.bin, pluginFile))
	if err != nil {
		return err
	}
	return s.replace("plugins/"+pluginFile, append(program, strconv.Itoa(version)...), 0o700)
}

func (s *testbed) write(jobs string) error {
	const format = "scheduler: {name: bench, %s}\n%sthread_pools: {default: {size: %d}}\njobs:\n%s"
	return s.replace("jobs.yaml", fmt.Appendf(nil, format, s.scheduler, s.settings, s.pool, jobs), 0o600)
}

// reload rewrites the jobs file, and returns once the new config is active.
func (s *testbed) reload(jobs string) error {
	if err := s.write(jobs); err != nil {
		return err
	}
	reloaded, err := s.engines[0].api.Reload(s.ctx)
	if err == nil && reloaded.Rejected != nil {
		err = fmt.Errorf("the edit was rejected: %+v", *reloaded.Rejected)
	}
	return err
}

// launch starts the engines with an empty run log, and returns how long they took to be ready.
func (s *testbed) launch(jobs string, expected int, flags ...string) (_ time.Duration, err error) {
	if err := s.write(jobs); err != nil {
		return 0, err
	}
	// The extra entry lets the audit see an unexpected run.
	s.runLog, err = runlog.Create(s.path("runlog"), expected+1)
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

// await returns when count reaches n, or stops growing. In the second case the audit reports what is missing.
func (s *testbed) await(n int, count func() int) error {
	last := 0
	lastProgress := time.Now()
	for last < n && time.Since(lastProgress) < progressTimeout {
		if err := s.sleep(50 * time.Millisecond); err != nil {
			return err
		}
		if now := count(); now > last {
			last = now
			lastProgress = time.Now()
		}
	}
	return nil
}

// finish waits for the runs, stops the engines, and audits the run log.
func (s *testbed) finish(want []runlog.Slot) (runs, error) {
	if err := errors.Join(s.await(len(want), s.runLog.Count), s.stopEngines()); err != nil {
		return nil, err
	}
	observed := s.runLog.Entries()
	return observed, errors.Join(audit(want, observed), s.stop())
}

func (s *testbed) stopEngines() (err error) {
	s.endProfile()
	for _, e := range s.engines {
		err = errors.Join(err, e.stop())
	}
	s.engines = nil
	return err
}

// stop stops the engines and closes the run log. The store remains.
func (s *testbed) stop() error {
	err := s.stopEngines()
	if s.runLog != nil {
		err = errors.Join(err, s.runLog.Close())
		s.runLog = nil
	}
	return err
}

func (s *testbed) close() {
	if err := errors.Join(s.stop(), os.RemoveAll(s.dir)); err != nil {
		s.fail(err)
	}
}
