package eventlog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// A reader counts as stalled when it falls maxStall behind a rate of healthyRate bytes
	// per second. A very slow reader therefore delays jobs no longer than a stopped one.
	maxStall    = time.Second
	healthyRate = 1 << 20
	// chunkSize is about how many bytes are written between checks of the reader's speed.
	chunkSize = 64 << 10
	// batchDelay is the minimum pause between writes, so that a burst of lines needs few of them.
	batchDelay = 2 * time.Millisecond
	// A buffer larger than this is released when the burst that grew it is over.
	maxIdleBuffer = 1 << 20
)

// writer is the only goroutine that writes to the io.Writer.
type writer struct {
	log *Log
	out io.Writer
	// allowance is how long the next write may take before the reader counts as stalled.
	allowance time.Duration
	// lost counts the dropped lines that have not been reported yet.
	lost int64
	// midLine is true if the last write ended in the middle of a line.
	midLine bool
	sigpipe chan os.Signal
}

func newWriter(log *Log, out io.Writer) *writer {
	w := &writer{log: log, out: out, allowance: maxStall}
	if _, ok := out.(*os.File); ok {
		// Go ends a program whose stdout is a closed pipe, unless it asks for
		// SIGPIPE. Ignoring the signal instead would be inherited by every job.
		w.sigpipe = make(chan os.Signal, 1)
		signal.Notify(w.sigpipe, syscall.SIGPIPE)
	}
	return w
}

func (w *writer) run() {
	defer close(w.log.done)
	if w.sigpipe != nil {
		defer signal.Stop(w.sigpipe)
	}
	var spare []byte
	for {
		lines, dropped, closed := w.log.take(spare)
		w.lost += dropped
		if w.writeLines(lines) && w.lost > 0 && (len(lines) > 0 || closed) {
			w.reportLost()
		}
		if closed {
			return
		}
		spare = lines[:0]
		if cap(lines) > maxIdleBuffer && len(lines) < cap(lines)/16 {
			spare = nil
		}
		w.waitForLines()
	}
}

// waitForLines adds the time that it waits to the allowance.
func (w *writer) waitForLines() {
	start := time.Now()
	time.Sleep(batchDelay)
	<-w.log.wake
	w.addAllowance(time.Since(start))
}

func (w *writer) addAllowance(d time.Duration) {
	w.allowance = min(max(w.allowance+d, 0), maxStall)
}

// writeLines counts the lines that it cannot write as lost. Later writes are still tried, because a full disk may recover.
func (w *writer) writeLines(lines []byte) bool {
	for len(lines) > 0 {
		end := min(len(lines), chunkSize) - 1
		n, err := w.write(lines[:end+bytes.IndexByte(lines[end:], '\n')+1])
		lines = lines[n:]
		if err != nil {
			w.lost += int64(bytes.Count(lines, []byte("\n")))
			return false
		}
	}
	return true
}

func (w *writer) reportLost() {
	problem := fmt.Sprintf("the log dropped %d of its lines, because its reader stalled or a write failed", w.lost)
	e := event.Event{Time: time.Now(), Kind: event.SchedulerError, Count: w.lost, Error: problem, Note: problem}
	if _, err := w.write(w.log.format(nil, &e)); err == nil {
		w.lost = 0
	}
}

func (w *writer) write(chunk []byte) (int, error) {
	defer w.watchWrite(len(chunk))()
	if w.midLine {
		if _, err := w.out.Write([]byte("\n")); err != nil {
			return 0, err
		}
	}
	n, err := w.out.Write(chunk)
	w.midLine = n > 0 && chunk[n-1] != '\n'
	return n, err
}

// watchWrite marks the reader as stalled if a write of size bytes takes longer than
// the allowance. Call the returned function when the write ends.
func (w *writer) watchWrite(size int) (ended func()) {
	start := time.Now()
	expected := time.Duration(size) * time.Second / healthyRate
	marked := make(chan struct{})
	timer := time.AfterFunc(w.allowance, func() {
		w.log.setStalled(true)
		close(marked)
	})
	return func() {
		if !timer.Stop() {
			<-marked
			w.log.setStalled(false)
		}
		w.addAllowance(expected - time.Since(start))
	}
}
