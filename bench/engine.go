package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
	"github.com/sidereal-scheduler/sidereal/internal/api"
)

// engine is one "sidereal run".
type engine struct {
	process    *os.Process
	state, log string
	api        *api.Client
	// err is set before exited is closed.
	exited chan struct{}
	err    error
}

func (s *site) startEngine(node int, flags []string) (*engine, error) {
	e := &engine{state: s.path(fmt.Sprint("state", node)), log: s.path(fmt.Sprint("log", node)), exited: make(chan struct{})}
	e.api = api.Local(e.state)
	log, err := os.Create(e.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(s.ctx, s.binary, append([]string{"run", "-f", s.path("jobs.yaml"), "--state-dir", e.state}, flags...)...)
	cmd.Env = append(os.Environ(), witness.Variable+"="+s.path("book"))
	cmd.Stdout, cmd.Stderr = log, os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	e.process = cmd.Process
	go func() {
		e.err = cmd.Wait()
		close(e.exited)
	}()
	return e, nil
}

// awaitReady returns once the log says that it has started and, if it leads, that its jobs are in force.
func (e *engine) awaitReady(leads bool) error {
	for began := time.Now(); time.Since(began) < patience; {
		log, err := os.ReadFile(e.log)
		if err != nil {
			return err
		}
		if bytes.Contains(log, []byte(`"scheduler.started"`)) && (!leads || bytes.Contains(log, []byte(`"config.loaded"`))) {
			return nil
		}
		select {
		case <-e.exited:
			return fmt.Errorf("the engine exited before it was ready, after this log:\n%.2000s", log)
		case <-time.After(time.Millisecond + time.Since(began)/200):
		}
	}
	return fmt.Errorf("the engine was not ready within %s", patience)
}

func (e *engine) stop() error {
	_ = e.process.Signal(syscall.SIGTERM) // If it has exited, err says how.
	defer time.AfterFunc(patience, func() { _ = e.process.Kill() }).Stop()
	if <-e.exited; e.err != nil {
		return fmt.Errorf("the engine: %w", e.err)
	}
	return nil
}
