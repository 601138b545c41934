package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// program is what to execute for a plugin.
type program struct {
	path      string
	args, env []string
	copy      bool // The path is our copy of a drop-in.
	// digest tells one content of a drop-in from another, within one Host.
	digest uint64
	// pinned is set for a copy that may be started more than once.
	pinned *pinnedCopy
}

// child is a plugin's operating-system process. It leads a session of its own:
// signals for the engine's group do not reach it, and all that it starts can be found.
type child struct {
	program  program
	withheld []string
	private  string // The Host's folder.
	stdout   *handshake
	stderr   *tail

	// Set by start, and released by end.
	lifeline *os.File
	pipes    []*proc.Pipe
	tripwire *proc.Tripwire
	temp     proc.Temp
	tempNote string

	mu     sync.Mutex
	pid    int
	killed bool

	exited chan struct{} // Closed once it is reaped; ending is then set.
	ending string
}

func newChild(p *Plugin, private string, output func(stderr bool, chunk []byte)) *child {
	return &child{
		program:  p.program,
		withheld: p.Withheld,
		private:  private,
		stdout:   newHandshake(func(chunk []byte) { output(false, slices.Clone(chunk)) }),
		stderr:   &tail{pass: func(chunk []byte) { output(true, slices.Clone(chunk)) }},
		exited:   make(chan struct{}),
	}
}

// start starts the process, with go-plugin's variables. Call end even if it fails.
func (c *child) start(handshakeEnv []string) error {
	lifeline, err := c.openPipes()
	if err != nil {
		return passing{err}
	}
	defer lifeline.Close()
	c.temp = proc.NewTemp(c.private)
	c.tempNote = noteTemp(c.temp, c.private)
	cmd, err := c.execute(slices.Concat(inheritedEnv(c.withheld), c.program.env, handshakeEnv, []string{proto.TempVar + "=" + string(c.temp)}), lifeline)
	if err != nil {
		return explainExec(err)
	}
	c.tripwire.Aim(proc.Group(cmd.Process.Pid))
	c.mu.Lock()
	c.pid = cmd.Process.Pid
	if c.killed {
		proc.Group(c.pid).Signal(syscall.SIGKILL)
	}
	c.mu.Unlock()
	for _, pipe := range c.pipes {
		pipe.Begin()
	}
	go func() {
		defer close(c.exited)
		if err := cmd.Wait(); cmd.ProcessState == nil {
			c.ending = err.Error()
		} else {
			c.ending = proc.Ending(cmd.ProcessState)
		}
	}()
	return nil
}

// openPipes returns the child's end of the lifeline.
func (c *child) openPipes() (lifeline *os.File, err error) {
	for _, w := range []io.Writer{c.stdout, c.stderr} {
		pipe, err := proc.NewPipe(w)
		if err != nil {
			return nil, err
		}
		c.pipes = append(c.pipes, pipe)
	}
	c.tripwire, err = proc.NewTripwire()
	if err != nil {
		return nil, err
	}
	lifeline, c.lifeline, err = os.Pipe()
	return lifeline, err
}

func (c *child) execute(env []string, lifeline *os.File) (*exec.Cmd, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := &exec.Cmd{
			Path:        c.program.path,
			Args:        c.program.args,
			Env:         append(env, proto.LifelineVar+"=3"),
			Stdout:      c.pipes[0].Child,
			Stderr:      c.pipes[1].Child,
			ExtraFiles:  []*os.File{lifeline},
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		}
		// A fork elsewhere, made while the copy was being written, holds it open until its exec.
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || pause > time.Second {
			return cmd, err
		}
		time.Sleep(pause)
	}
}

func explainExec(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("it is not a program for this machine; build it with GOOS=%s GOARCH=%s, or start a script with a #! line",
			runtime.GOOS, runtime.GOARCH)
	case errors.Is(err, syscall.ENOENT):
		return passing{errors.New("its interpreter is missing; check a script's #! line and that its lines end in LF, or build with CGO_ENABLED=0")}
	case errors.Is(err, syscall.EACCES):
		return passing{fmt.Errorf("%w; check that the state folder is not mounted noexec", err)}
	}
	return passing{err}
}

// mayHaveStarted is false for a reported group that must never be signalled. To
// kill(2), 0 and 1 would mean our own group and every process.
func (c *child) mayHaveStarted(group proc.Group) bool {
	return group > 1 && int(group) != syscall.Getpgrp() && int(group) != c.pid
}

// trust leaves it to the process to clean up when the host dies. It is still
// woken then, in case it has been stopped.
func (c *child) trust() { c.tripwire.Load(syscall.SIGCONT) }

// tell writes a short line to the lifeline, or drops it if the process has stopped reading.
func (c *child) tell(line string) {
	if raw, err := c.lifeline.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = syscall.Write(int(fd), []byte(line+"\n")) })
	}
}

// cutLifeline asks the process to exit.
func (c *child) cutLifeline() { c.lifeline.Close() }

// kill kills the process's group, now or as soon as it has started.
func (c *child) kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.killed && c.pid != 0 {
		proc.Group(c.pid).Signal(syscall.SIGKILL)
	}
	c.killed = true
}

// end kills the process and all that it started, and passes on its last output.
func (c *child) end() {
	c.kill()
	if c.pid != 0 {
		proc.EndSession(c.pid)
		await(c.exited, exitWait)
	}
	if c.tripwire != nil {
		c.tripwire.Close()
	}
	c.cutLifeline()
	c.temp.Remove()
	_ = os.Remove(c.tempNote)
	within(2*exitWait, func() {
		for _, pipe := range c.pipes {
			pipe.Finish()
		}
		c.stdout.flush()
	})
}

// awaitHandshake returns the line that says where the process listens.
func (c *child) awaitHandshake(ctx context.Context) (string, error) {
	select {
	case <-c.stdout.done:
		return c.stdout.line, c.stdout.err
	case <-c.exited:
		// A last line may explain more than the exit does.
		if await(c.stdout.done, 50*time.Millisecond) && c.stdout.err != nil {
			return "", c.stdout.err
		}
		return "", errDied
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
