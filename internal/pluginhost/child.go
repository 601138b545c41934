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
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// program is a plugin's executable, arguments and extra environment.
type program struct {
	path      string
	args, env []string
	// copy is nil for a built-in.
	copy     *privateCopy
	isScript bool
}

// digest identifies a drop-in's content. It is 0 for a built-in.
func (p program) digest() uint64 {
	if p.copy == nil {
		return 0
	}
	return p.copy.digest
}

// child is a plugin's operating-system process. It is the leader of a new session, so that signals
// to the engine's process group do not reach it, and so that its descendants can be found.
type child struct {
	program  program
	withheld []string
	copyDir  string
	stdout   *handshakeFilter
	stderr   *tailWriter

	// The start method sets these fields, and cleanUp releases them. lifeline is the write end of a pipe
	// that the plugin reads. Closing it tells the plugin to exit.
	lifeline    *os.File
	pipes       []*proc.Pipe
	deathSignal *proc.DeathSignal
	temp        proc.TempPrefix
	tempLink    string

	mu     sync.Mutex
	pid    int
	killed bool

	exited     chan struct{} // Closed when the process has been reaped. exitStatus is then set.
	exitStatus string
}

func newChild(p *Plugin) *child {
	opts := &p.host.opts
	forward := func(stderr bool) func([]byte) {
		return func(chunk []byte) { opts.OnOutput(p.Name, stderr, slices.Clone(chunk)) }
	}
	return &child{
		program:  p.program,
		withheld: p.Withheld,
		copyDir:  opts.CopyDir,
		stdout:   &handshakeFilter{forward: forward(false), done: make(chan struct{})},
		stderr:   &tailWriter{forward: forward(true)},
		exited:   make(chan struct{}),
	}
}

// restoreFiles recreates Options.CopyDir and the drop-in's private copy, if another program has removed them.
func (c *child) restoreFiles() error {
	if err := os.MkdirAll(c.copyDir, 0o700); err != nil {
		return fmt.Errorf("create a folder for its socket: %w", err)
	}
	if c.program.copy == nil {
		return nil
	}
	if err := c.program.copy.restore(); err != nil {
		return fmt.Errorf("its copy in %s was deleted or changed, and cannot be restored: %w", c.copyDir, err)
	}
	return nil
}

// start starts the process, and adds go-plugin's handshake variables to its environment. Call
// cleanUp even if start fails.
func (c *child) start(handshakeEnv []string) error {
	lifeline, err := c.openPipes()
	if err != nil {
		return transientError{err}
	}
	defer lifeline.Close()
	c.temp = proc.NewTempPrefix(c.copyDir)
	c.tempLink = linkTemp(c.temp, c.copyDir)
	env := slices.Concat(c.inheritedEnv(), c.program.env, handshakeEnv)
	env = append(env, proto.TempVar+"="+string(c.temp), proto.LifelineVar+"=3")
	cmd, err := c.execute(env, lifeline)
	if err != nil {
		return explainExecError(err)
	}
	c.deathSignal.SetGroup(proc.Group(cmd.Process.Pid))
	proc.PreferForOOMKill(cmd.Process.Pid)
	c.mu.Lock()
	c.pid = cmd.Process.Pid
	if c.killed {
		proc.Group(c.pid).Signal(syscall.SIGKILL)
	}
	c.mu.Unlock()
	for _, pipe := range c.pipes {
		pipe.StartCopying()
	}
	go c.reap(cmd)
	return nil
}

func (c *child) reap(cmd *exec.Cmd) {
	defer close(c.exited)
	err := cmd.Wait()
	if cmd.ProcessState == nil {
		c.exitStatus = err.Error()
	} else {
		c.exitStatus = proc.DescribeExit(cmd.ProcessState)
	}
}

// inheritedEnv returns the environment without the variables that are only for the engine.
func (c *child) inheritedEnv() []string {
	startup := proto.StartupVars()
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "SIDEREAL_") || slices.Contains(startup, name) || slices.Contains(c.withheld, name)
	})
}

// openPipes creates the output pipes, the death signal and the lifeline. It returns the child's end
// of the lifeline.
func (c *child) openPipes() (lifeline *os.File, err error) {
	for _, w := range []io.Writer{c.stdout, c.stderr} {
		pipe, err := proc.NewPipe(w)
		if err != nil {
			return nil, err
		}
		c.pipes = append(c.pipes, pipe)
	}
	c.deathSignal, err = proc.NewDeathSignal()
	if err != nil {
		return nil, err
	}
	lifeline, c.lifeline, err = os.Pipe()
	return lifeline, err
}

// execute starts the program, and retries after ETXTBSY. That error occurs if another process was
// forked while the private copy was being written. The forked process keeps the copy open for
// writing until it calls exec.
func (c *child) execute(env []string, lifeline *os.File) (*exec.Cmd, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := &exec.Cmd{
			Path:        c.program.path,
			Args:        c.program.args,
			Env:         env,
			Stdout:      c.pipes[0].Child,
			Stderr:      c.pipes[1].Child,
			ExtraFiles:  []*os.File{lifeline},
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		}
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || pause > time.Second {
			return cmd, err
		}
		time.Sleep(pause)
	}
}

func explainExecError(err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("it is not a program for this machine; build it with GOOS=%s GOARCH=%s, or start a script with a #! line",
			runtime.GOOS, runtime.GOARCH)
	case errors.Is(err, syscall.ENOENT):
		err = errors.New("its interpreter is missing; check a script's #! line and that its lines end in LF, or build with CGO_ENABLED=0")
	case errors.Is(err, syscall.EACCES):
		err = fmt.Errorf("%w; check that the state folder is not mounted noexec", err)
	}
	return transientError{err}
}

// isValidGroup reports whether it is safe to signal a process group that the plugin has reported.
// Signalling group 0 would reach the host's own group, and signalling group 1 would reach every
// process.
func (c *child) isValidGroup(group proc.Group) bool {
	return group > 1 && int(group) != syscall.Getpgrp() && int(group) != c.pid
}

// relyOnLifeline arranges for the process to get SIGCONT instead of SIGKILL if the host dies. The
// process can then see the lifeline close and clean up by itself. SIGCONT resumes it if it is
// suspended.
func (c *child) relyOnLifeline() { c.deathSignal.SetSignal(syscall.SIGCONT) }

// writeLifeline writes a short line to the lifeline. It drops the line if the pipe is full.
func (c *child) writeLifeline(line string) {
	if raw, err := c.lifeline.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = syscall.Write(int(fd), []byte(line+"\n")) })
	}
}

// closeLifeline asks the process to exit.
func (c *child) closeLifeline() { c.lifeline.Close() }

// kill kills the child's process group. If the child has not started yet, it is killed as soon as it starts.
func (c *child) kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.killed && c.pid != 0 {
		proc.Group(c.pid).Signal(syscall.SIGKILL)
	}
	c.killed = true
}

// cleanUp kills the process and its descendants, and forwards their remaining output.
func (c *child) cleanUp() {
	c.kill()
	if c.pid != 0 {
		proc.KillSession(c.pid)
		waitClosed(c.exited, exitTimeout)
	}
	if c.deathSignal != nil {
		c.deathSignal.Close()
	}
	c.closeLifeline()
	c.temp.Remove()
	_ = os.Remove(c.tempLink)
	callWithTimeout(2*exitTimeout, func() {
		for _, pipe := range c.pipes {
			pipe.Finish()
		}
		c.stdout.flush()
	})
}

// waitForHandshake waits for the handshake line, which has the address of the plugin's socket, and
// returns that line.
func (c *child) waitForHandshake(ctx context.Context) (string, error) {
	select {
	case <-c.stdout.done:
		return c.stdout.line, c.stdout.err
	case <-c.exited:
		// An invalid handshake explains more than the exit status does.
		if waitClosed(c.stdout.done, 50*time.Millisecond) && c.stdout.err != nil {
			return "", c.stdout.err
		}
		return "", errDied
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
