package proc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	firstBuffer = 512 // Most commands print little or nothing.
	fullBuffer  = 32 << 10
	// pipeCapacity is the most that an unprivileged process can leave in a pipe.
	pipeCapacity = 1 << 20
)

// Pipe carries a child's output to a writer. Unlike the pipes of os/exec it
// can be finished, with nothing lost, while a stray process holds it open.
type Pipe struct {
	// Child is the end to give to the child.
	Child *os.File

	ours *os.File
	done chan struct{}
}

// NewPipe starts copying to w. It ignores w's errors, so as never to block the child.
func NewPipe(w io.Writer) (*Pipe, error) {
	ours, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &Pipe{Child: child, ours: ours, done: make(chan struct{})}
	go p.copy(w)
	return p, nil
}

// Finish returns once all that is in the pipe now has reached the writer, and closes it.
func (p *Pipe) Finish() {
	p.Child.Close()
	_ = p.ours.SetReadDeadline(time.Unix(0, 1)) // Pipes take deadlines.
	<-p.done
	p.ours.Close()
}

func (p *Pipe) copy(w io.Writer) {
	defer close(p.done)
	buf := make([]byte, firstBuffer)
	for {
		n, err := p.ours.Read(buf)
		if n > 0 {
			_, _ = w.Write(buf[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			p.copyRest(w, buf)
		}
		if err != nil {
			return
		}
		if n == firstBuffer && len(buf) == firstBuffer {
			buf = make([]byte, fullBuffer)
		}
	}
}

// copyRest reads without waiting. It is bounded, as a stray process may write for ever.
func (p *Pipe) copyRest(w io.Writer, buf []byte) {
	raw, err := p.ours.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := pipeCapacity; left > 0; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			left -= n
		}
	})
}
