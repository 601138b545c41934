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
	firstBuffer = 512 // Most commands print little or nothing.
	fullBuffer  = 32 << 10
	// pipeCapacity is the most that an unprivileged process can leave in a pipe.
	pipeCapacity = 1 << 20
)

// OpenPipe is os.Pipe for a child's standard stream. The child can reopen it as
// /dev/stderr or the like, whichever user it is or becomes. That gives nobody else
// access: the only path to the pipe is /proc/PID/fd, which has its own check.
func OpenPipe() (r, w *os.File, err error) {
	r, w, err = os.Pipe()
	if err == nil {
		_ = r.Chmod(0o666) // macOS refuses this, and does not need it.
	}
	return r, w, err
}

// Pipe carries a child's output to a writer. Unlike the pipes of os/exec it
// can be finished, with nothing lost, while another process holds it open.
type Pipe struct {
	// Child is the end to give to the child.
	Child *os.File

	ours *os.File
	to   io.Writer
	// done is nil until Begin. Once it is closed, the fields below are set.
	done chan struct{}
	// inUse is true if a process still had the pipe open when copying stopped.
	inUse bool
	err   error
}

// NewPipe returns a pipe to w. If w fails, the pipe is closed.
func NewPipe(w io.Writer) (*Pipe, error) {
	ours, child, err := OpenPipe()
	if err != nil {
		return nil, err
	}
	return &Pipe{Child: child, ours: ours, to: w}, nil
}

// Begin starts copying. Call it once the child has started.
func (p *Pipe) Begin() {
	p.Child.Close()
	p.done = make(chan struct{})
	go func() {
		defer close(p.done)
		p.copy()
		if p.err != nil {
			p.ours.Close()
		}
	}()
}

// Done is closed when every process has closed the pipe and all its output has been copied.
func (p *Pipe) Done() <-chan struct{} { return p.done }

// Finish returns once all that is in the pipe now has reached the writer, and closes it.
func (p *Pipe) Finish() {
	p.stop()
	p.ours.Close()
}

// Detach is like Finish, but a process that still has the pipe open can go on
// writing to it. That output is discarded. Detach returns the writer's error.
func (p *Pipe) Detach() error {
	p.stop()
	if p.inUse {
		discard(p.ours)
	} else {
		p.ours.Close()
	}
	return p.err
}

// discard has a pipe read to its end, and closed. It leaves that to a cat process, which
// outlives this one, so that the writers never get SIGPIPE.
func discard(pipe *os.File) {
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
		_ = p.ours.SetReadDeadline(time.Unix(0, 1)) // Pipes take deadlines.
		<-p.done
	}
}

func (p *Pipe) copy() {
	buf := make([]byte, firstBuffer)
	for p.err == nil {
		n, err := p.ours.Read(buf)
		if n > 0 {
			_, p.err = p.to.Write(buf[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			p.copyRest(buf)
		}
		if err != nil {
			return
		}
		if n == firstBuffer && len(buf) == firstBuffer {
			buf = make([]byte, fullBuffer)
		}
	}
}

// copyRest reads without waiting. It is bounded, as a process may write for ever.
func (p *Pipe) copyRest(buf []byte) {
	raw, err := p.ours.SyscallConn()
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
