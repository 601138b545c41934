package proc

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
)

// mergeBufferSize is the default capacity of a pipe, so that one read empties it.
const mergeBufferSize = 64 << 10

var mergeBuffers = sync.Pool{New: func() any { return new([mergeBufferSize]byte) }}

// merger forwards the output of several pipes in the order in which it was written, as far as that can be known.
//
// If each pipe were copied separately, an error message would overtake the thousands of lines that wait in the other
// pipe. So whichever pipe's goroutine wakes up reads all the pipes that have data, the oldest data first. The order is
// wrong only if the child writes to one pipe, to the other and to the first again before any goroutine wakes up.
type merger struct {
	// readMu guards the fields below. It is never held while a writer is called.
	readMu sync.Mutex
	// pipes are the pipes that are being copied. arrivals is nil while there are none.
	pipes    []*Pipe
	arrivals *arrivals
	queue    []chunk

	// writeMu keeps the chunks in order while they are written. It guards each Pipe's err.
	writeMu sync.Mutex
}

// chunk is data that was read from a pipe and not yet written. Its buffer comes from mergeBuffers.
type chunk struct {
	pipe   *Pipe
	buffer *[mergeBufferSize]byte
	size   int
}

// Merge makes the pipes keep the order of their output. A writer that blocks then delays all the pipes.
// Call Merge before the child starts, and call Finish or Detach on each pipe in any case.
func Merge(pipes []*Pipe) {
	if len(pipes) < 2 {
		return
	}
	m := &merger{pipes: slices.Clone(pipes), arrivals: watchArrivals(pipes)}
	for _, p := range pipes {
		p.merger = m
	}
}

// copy replaces Pipe.copy.
func (m *merger) copy(p *Pipe) {
	raw, err := p.readEnd.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = raw.Read(func(uintptr) bool {
			var queued bool
			queued, ended = m.collect(p)
			return queued || ended
		})
		ended = m.flush(p) != nil || ended
	}
	if err != nil { // Copying was interrupted, so the pipes may still have data.
		m.collect(p)
	}
	m.remove(p)
	if m.flush(p) == nil && errors.Is(err, os.ErrDeadlineExceeded) {
		buffer := mergeBuffers.Get().(*[mergeBufferSize]byte)
		defer mergeBuffers.Put(buffer)
		p.copyBuffered(buffer[:])
	}
}

// collect queues what the pipes hold. It reports whether it queued anything, and whether own has ended.
func (m *merger) collect(own *Pipe) (queued, ended bool) {
	m.readMu.Lock()
	defer m.readMu.Unlock()
	ready := m.arrivals.oldestFirst(m.pipes)
	if !slices.Contains(ready, own) {
		ready = append(ready, own)
	}
	for _, p := range ready {
		buffer := mergeBuffers.Get().(*[mergeBufferSize]byte)
		n, err := p.readWithoutWaiting(buffer[:])
		if n > 0 {
			m.queue = append(m.queue, chunk{p, buffer, n})
			queued = true
			continue
		}
		mergeBuffers.Put(buffer)
		if p == own && !errors.Is(err, syscall.EAGAIN) {
			ended = true
		}
	}
	return queued, ended
}

// flush writes the chunks that are queued now, and returns the error of own's writer.
func (m *merger) flush(own *Pipe) error {
	m.writeMu.Lock()
	defer m.writeMu.Unlock()
	m.readMu.Lock()
	queue := m.queue
	m.queue = nil
	m.readMu.Unlock()
	for _, c := range queue {
		if c.pipe.err == nil {
			_, c.pipe.err = c.pipe.to.Write(c.buffer[:c.size])
		}
		mergeBuffers.Put(c.buffer)
	}
	return own.err
}

// remove keeps the other pipes' goroutines from reading p. It may be called more than once.
func (m *merger) remove(p *Pipe) {
	m.readMu.Lock()
	defer m.readMu.Unlock()
	m.pipes = slices.DeleteFunc(m.pipes, func(other *Pipe) bool { return other == p })
	if len(m.pipes) == 0 && m.arrivals != nil {
		m.arrivals.close()
		m.arrivals = nil
	}
}

func (p *Pipe) readWithoutWaiting(buf []byte) (n int, err error) {
	controlErr := p.withDescriptor(func(fd int) { n, err = syscall.Read(fd, buf) })
	return n, errors.Join(controlErr, err)
}

// withDescriptor calls use with the read end's descriptor. File.Fd could make it blocking.
func (p *Pipe) withDescriptor(use func(fd int)) error {
	raw, err := p.readEnd.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}
