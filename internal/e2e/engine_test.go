//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// event is a line of the log. It also serves as a pattern. In a pattern, empty fields
// match anything, and Summary, Error and Line match as substrings.
type event struct {
	Event   string    `json:"event,omitempty"`
	Job     string    `json:"job,omitempty"`
	Trigger string    `json:"trigger,omitempty"`
	Plugin  string    `json:"plugin,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Error   string    `json:"error,omitempty"`
	Line    string    `json:"line,omitempty"`
	Count   int       `json:"count,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	At      time.Time `json:"scheduled_at,omitzero"`

	awaited bool
}

func succeeded(job string) event { return event{Event: "run.succeeded", Job: job} }

func rejected(cause string) event { return event{Event: "config.rejected", Error: cause} }

func loaded() event { return event{Event: "config.loaded"} }

func (p event) matches(e event) bool {
	is := func(got, want string) bool { return want == "" || got == want }
	return is(e.Event, p.Event) && is(e.Job, p.Job) && is(e.Trigger, p.Trigger) && is(e.Plugin, p.Plugin) && is(e.Reason, p.Reason) &&
		strings.Contains(e.Summary, p.Summary) && strings.Contains(e.Error, p.Error) && strings.Contains(e.Line, p.Line)
}

func (p event) String() string {
	text, _ := json.Marshal(p)
	return fmt.Sprintf("%.600s", text)
}

// engine is one process of "sidereal run".
type engine struct {
	*testDir
	cmd        *exec.Cmd
	began      time.Time
	stdout     *os.File
	stderrPath string
	exited     chan struct{}
	// logDone is closed when the whole log has been read. It is nil if the log is not being read.
	logDone    chan struct{}
	eventAdded chan struct{}

	mu     sync.Mutex
	log    strings.Builder
	events []event
}

// start launches an engine, and waits until it is scheduling.
func (s *testDir) start(args ...string) *engine {
	s.t.Helper()
	e := s.launch(args...)
	e.await(loaded())
	e.await(event{Event: "scheduler.started"})
	return e
}

// launch starts "sidereal run", and reads its log.
func (s *testDir) launch(args ...string) *engine {
	s.t.Helper()
	return s.spawn(s.command(built("sidereal"), append([]string{"run"}, args...)...)).readLog()
}

// spawn starts an engine, but does not read its log. The log goes to a pipe, unless cmd.Stdout is set.
func (s *testDir) spawn(cmd *exec.Cmd) *engine {
	s.t.Helper()
	e := &engine{testDir: s, cmd: cmd, exited: make(chan struct{}), eventAdded: make(chan struct{}, 1)}
	e.stderrPath = filepath.Join(s.t.TempDir(), "stderr")
	stderr, err := os.Create(e.stderrPath)
	must(s.t, err)
	defer stderr.Close()
	reader, writer, err := os.Pipe()
	must(s.t, err)
	defer writer.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = writer
	}
	cmd.Stderr, e.stdout, e.began = stderr, reader, time.Now()
	must(s.t, cmd.Start())
	go func() {
		defer close(e.exited)
		_ = cmd.Wait() // awaitExit checks the status.
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // The process has usually exited already.
		<-e.exited
		reader.Close()
	})
	return e
}

func (e *engine) readLog() *engine {
	e.logDone = make(chan struct{})
	go func() {
		defer close(e.logDone)
		for lines := bufio.NewReader(e.stdout); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return // A kill may cut the last line short.
			}
			e.addLogLine(line)
		}
	}()
	return e
}

func (e *engine) addLogLine(line []byte) {
	var heard event
	if err := json.Unmarshal(line, &heard); err != nil {
		heard = event{Event: "not JSON", Line: string(line)}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log.Write(line)
	e.events = append(e.events, heard)
	select {
	case e.eventAdded <- struct{}{}:
	default:
	}
}

// await waits for a matching event, and returns the earliest one that it has not returned before.
func (e *engine) await(want event) event {
	e.t.Helper()
	deadline := time.After(waitTimeout)
	for from, ended := 0, false; ; {
		if got, ok := e.takeEvent(want, &from); ok {
			return got
		}
		if ended {
			e.fatalf("the log ended with no %v", want)
		}
		select {
		case <-e.eventAdded:
		case <-e.logDone:
			ended = true
		case <-deadline:
			e.fatalf("gave up waiting for %v", want)
		}
	}
}

func (e *engine) takeEvent(want event, next *int) (event, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for ; *next < len(e.events); *next++ {
		if got := &e.events[*next]; !got.awaited && want.matches(*got) {
			got.awaited = true
			return *got, true
		}
	}
	return event{}, false
}

// awaitNewRuns waits for two successful runs of the job that are scheduled after the call.
func (e *engine) awaitNewRuns(job string) {
	e.t.Helper()
	for now, runs := time.Now(), 0; runs < 2; {
		if e.await(succeeded(job)).At.After(now) {
			runs++
		}
	}
}

// edit saves jobs.yaml, and waits until it is the active config.
func (e *engine) edit(jobs string) {
	e.t.Helper()
	e.write("jobs.yaml", jobs)
	e.await(loaded())
}

// all returns the matching events so far.
func (e *engine) all(want event) []event {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.events), func(got event) bool { return !want.matches(got) })
}

// never fails the test if a matching event has been logged so far.
func (e *engine) never(unwanted event) {
	e.t.Helper()
	if got := e.all(unwanted); len(got) > 0 {
		e.fatalf("%d unwanted events, the first being %v", len(got), got[0])
	}
}

func (e *engine) signal(sig syscall.Signal) {
	e.t.Helper()
	must(e.t, e.cmd.Process.Signal(sig))
}

// stop sends SIGTERM, and waits for the engine to exit with status 0.
func (e *engine) stop() {
	e.t.Helper()
	e.signal(syscall.SIGTERM)
	e.awaitExit(0)
}

// kill sends SIGKILL to the engine. It returns how long it took for all of the test's processes to exit.
func (e *engine) kill() time.Duration {
	e.t.Helper()
	began := time.Now()
	e.signal(syscall.SIGKILL)
	e.awaitExit(-1)
	e.awaitNoProcess()
	return time.Since(began)
}

// awaitExit waits for the process to exit and for the rest of its log, and checks the exit status.
// A status of -1 means that a signal killed the process.
func (e *engine) awaitExit(status int) {
	e.t.Helper()
	for _, done := range []chan struct{}{e.exited, e.logDone} {
		if done == nil {
			continue
		}
		select {
		case <-done:
		case <-time.After(waitTimeout):
			e.fatalf("gave up waiting for the engine to exit")
		}
	}
	if e.cmd.ProcessState.ExitCode() != status {
		e.fatalf("the engine ended with %v, want status %d", e.cmd.ProcessState, status)
	}
	e.never(event{Event: "not JSON"})
}

func (e *engine) stderr() string { return readFile(e.t, e.stderrPath) }

// fatalf fails the test. It prints the last 20 events, earlier events that have an error, and standard error.
func (e *engine) fatalf(format string, args ...any) {
	e.t.Helper()
	var dump strings.Builder
	events := e.all(event{})
	for i, got := range events {
		if i >= len(events)-20 || got.Error != "" && dump.Len() < 4000 {
			fmt.Fprintln(&dump, got)
		}
	}
	e.t.Fatalf("%s\nof %d events:\n%sstandard error:\n%.4000s", fmt.Sprintf(format, args...), len(events), &dump, e.stderr())
}
