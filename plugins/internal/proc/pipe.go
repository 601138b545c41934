package proc

import (
	"errors"
	"io"
	"os"
	"sync"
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

	ours    *os.File
	to      io.Writer
	copying sync.WaitGroup
}

// NewPipe returns a pipe to w. It ignores w's errors, so as never to block the child.
func NewPipe(w io.Writer) (*Pipe, error) {
	ours, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return &Pipe{Child: child, ours: ours, to: w}, nil
}

// Begin starts copying. Call it once the child has started.
func (p *Pipe) Begin() { p.copying.Go(p.copy) }

// Finish returns once all that is in the pipe now has reached the writer, and closes it.
func (p *Pipe) Finish() {
	p.Child.Close()
	_ = p.ours.SetReadDeadline(time.Unix(0, 1)) // Pipes take deadlines.
	p.copying.Wait()
	p.ours.Close()
}

func (p *Pipe) copy() {
	buf := make([]byte, firstBuffer)
	for {
		n, err := p.ours.Read(buf)
		if n > 0 {
			_, _ = p.to.Write(buf[:n])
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

// copyRest reads without waiting. It is bounded, as a stray process may write for ever.
func (p *Pipe) copyRest(buf []byte) {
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
			_, _ = p.to.Write(buf[:n])
			left -= n
		}
	})
}
