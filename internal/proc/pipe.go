package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	initialBufferSize = 512      // Most commands print little or nothing.
	fullBufferSize    = 31 << 10 // The SDK sends this much in one message.
	// pipeCapacity is the most that an unprivileged process can leave in a pipe.
	pipeCapacity = 1 << 20
)

// NewInputPipe is os.Pipe for a child's standard input.
func NewInputPipe() (r, w *os.File, err error) {
	r, w, err = os.Pipe()
	if err == nil {
		allowReopening(r)
	}
	return r, w, err
}

// allowReopening lets a child reopen a pipe, for example as /dev/stderr, even if it runs as
// another user. Nobody else gains access, because the only path to the pipe is in
// /proc/PID/fd, which has its own permission check.
func allowReopening(pipe *os.File) {
	_ = pipe.Chmod(0o666) // macOS refuses this, and does not need it.
}

// Pipe copies a child's output to a writer. Unlike the pipes of os/exec, it can be
// closed without losing output while another process still has it open.
type Pipe struct {
	// Child is the end to give to the child.
	Child *os.File

	readEnd *os.File
	to      io.Writer
	// merger is set if the pipe is read together with another.
	merger *merger
	// done is nil until StartCopying. Once it is closed, the fields below are set.
	done chan struct{}
	// inUse is true if a process still had the pipe open when copying stopped.
	inUse bool
	err   error
}

// NewPipe returns a pipe to w. If w fails, the pipe is closed.
func NewPipe(w io.Writer) (*Pipe, error) {
	readEnd, child, err := newOutputPipe()
	if err != nil {
		return nil, err
	}
	allowReopening(readEnd)
	return &Pipe{Child: child, readEnd: readEnd, to: w}, nil
}

// StartCopying starts copying. Call it once the child has started.
func (p *Pipe) StartCopying() {
	p.Child.Close()
	p.done = make(chan struct{})
	go func() {
		defer close(p.done)
		if p.merger != nil {
			p.merger.copy(p)
		} else {
			p.copy()
		}
		if p.err != nil {
			p.readEnd.Close()
		}
	}()
}

// Done is closed when every process has closed the pipe and all its output has been copied.
func (p *Pipe) Done() <-chan struct{} { return p.done }

// Finish copies the output that is already in the pipe, and then closes the pipe.
func (p *Pipe) Finish() {
	p.stop()
	p.readEnd.Close()
}

// Detach is like Finish, but a process that still has the pipe open can go on
// writing to it. That output is discarded. Detach returns the writer's error.
func (p *Pipe) Detach() error {
	p.stop()
	if p.inUse {
		discard(p.readEnd)
	} else {
		p.readEnd.Close()
	}
	return p.err
}

// discard reads a pipe to its end, and closes it. It starts a cat process to do that, because
// cat can outlive this process, so that the writers never get SIGPIPE.
func discard(pipe *os.File) {
	_ = syscall.SetNonblock(int(pipe.Fd()), false) // cat would fail with EAGAIN. This cannot fail for an open pipe.
	cat := exec.Command("cat")
	cat.Stdin = pipe
	cat.Dir = "/"
	cat.Env = []string{}
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err := cat.Start()
	go func() {
		defer pipe.Close()
		if err == nil {
			_ = Wait(cat)
		}
		// This has work to do only if cat could not start, or was killed.
		_ = pipe.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, pipe)
	}()
}

func (p *Pipe) stop() {
	p.Child.Close()
	if p.done != nil {
		_ = p.readEnd.SetReadDeadline(time.Unix(0, 1)) // This interrupts copy. It cannot fail for a pipe.
		<-p.done
	}
	if p.merger != nil {
		p.merger.remove(p) // Copying may never have started.
	}
}

func (p *Pipe) copy() {
	buf := make([]byte, initialBufferSize)
	for p.err == nil {
		n, err := p.readEnd.Read(buf)
		if n > 0 {
			_, p.err = p.to.Write(buf[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			p.copyBuffered(buf)
		}
		if err != nil {
			return
		}
		if n == initialBufferSize && len(buf) == initialBufferSize {
			buf = make([]byte, fullBufferSize)
		}
	}
}

// copyBuffered copies what is in the pipe, without blocking. It has a limit, because a process may never stop writing.
func (p *Pipe) copyBuffered(buf []byte) {
	raw, err := p.readEnd.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := pipeCapacity; left > 0 && p.err == nil; {
			n, _ := syscall.Read(int(fd), buf)
			p.inUse = n != 0
			if n <= 0 {
				return
			}
			_, p.err = p.to.Write(buf[:n])
			left -= n
		}
	})
}
