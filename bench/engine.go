package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
	"github.com/sidereal-scheduler/sidereal/client"
)

// engine is one "sidereal run".
type engine struct {
	process    *os.Process
	state, log string
	api        *client.Client
	// err is set before exited is closed.
	exited chan struct{}
	err    error
}

func (s *site) startEngine(node int, flags []string) (*engine, error) {
	e := &engine{state: s.path(fmt.Sprint("state", node)), log: s.path(fmt.Sprint("log", node)), exited: make(chan struct{})}
	e.api = client.Local(e.state)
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
	if err := e.awaitEvent("scheduler.started"); err != nil || !leads {
		return err
	}
	return e.awaitEvent("config.loaded")
}

// awaitEvent returns once the log has an event of that kind.
func (e *engine) awaitEvent(kind string) error {
	file, err := os.Open(e.log)
	if err != nil {
		return err
	}
	defer file.Close()
	var log bytes.Buffer
	for began, mark := time.Now(), []byte(`"`+kind+`"`); time.Since(began) < patience; {
		if _, err := log.ReadFrom(file); err != nil || bytes.Contains(log.Bytes(), mark) {
			return err
		}
		select {
		case <-e.exited:
			return fmt.Errorf("the engine exited before its %s, after this log:\n%.2000s", kind, &log)
		case <-time.After(time.Millisecond + time.Since(began)/200):
		}
	}
	return fmt.Errorf("the engine logged no %s within %s", kind, patience)
}

func (e *engine) stop() error {
	_ = e.process.Signal(syscall.SIGTERM) // If it has exited, err says how.
	defer time.AfterFunc(patience, func() { _ = e.process.Kill() }).Stop()
	<-e.exited
	if e.err != nil {
		return fmt.Errorf("the engine: %w", e.err)
	}
	return nil
}
