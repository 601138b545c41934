package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
	"github.com/sidereal-scheduler/sidereal/client"
)

// engine is one "sidereal run" process.
type engine struct {
	process    *os.Process
	state, log string
	api        *client.Client
	// err is set before exited is closed.
	exited chan struct{}
	err    error
}

func (s *testbed) startEngine(node int, flags []string) (*engine, error) {
	e := &engine{state: s.path(fmt.Sprint("state", node)), log: s.path(fmt.Sprint("log", node)), exited: make(chan struct{})}
	e.api = client.Local(e.state)
	log, err := os.Create(e.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(s.ctx, s.binary, append([]string{"run", "-f", s.configPath(), "--state-dir", e.state}, flags...)...)
	// The empty values give the engine the default garbage collector settings, whatever the caller's shell has.
	cmd.Env = slices.Concat(os.Environ(), s.env, []string{runlog.PathVariable + "=" + s.path("runlog"), "GOGC=", "GOMEMLIMIT="})
	cmd.Stdout = log
	cmd.Stderr = os.Stderr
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

// awaitReady returns once the engine has started and, if it is the leader, has loaded its config.
func (e *engine) awaitReady(isLeader bool) error {
	err := e.awaitEvent("scheduler.started")
	if err != nil || !isLeader {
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
	quotedKind := []byte(`"` + kind + `"`)
	began := time.Now()
	for time.Since(began) < startStopTimeout {
		if _, err := log.ReadFrom(file); err != nil || bytes.Contains(log.Bytes(), quotedKind) {
			return err
		}
		select {
		case <-e.exited:
			return fmt.Errorf("the engine exited before it logged %s; its log is:\n%.2000s", kind, &log)
		case <-time.After(time.Millisecond + time.Since(began)/200):
		}
	}
	return fmt.Errorf("the engine logged no %s within %s", kind, startStopTimeout)
}

func (e *engine) stop() error {
	_ = e.process.Signal(syscall.SIGTERM) // This fails only if the process has exited, and then e.err has the reason.
	kill := time.AfterFunc(startStopTimeout, func() { _ = e.process.Kill() })
	defer kill.Stop()
	<-e.exited
	if e.err != nil {
		return fmt.Errorf("the engine: %w", e.err)
	}
	return nil
}
