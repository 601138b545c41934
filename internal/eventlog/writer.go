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
	// A reader has stalled once it is maxPatience behind one that takes
	// healthyRate bytes a second. So a trickle holds up jobs no more than a halt.
	maxPatience = time.Second
	healthyRate = 1 << 20
	// pieceSize is about how much is written between looks at the reader's pace.
	pieceSize = 64 << 10
	// gatherTime is the least pause between writes, so that a burst's lines share them.
	gatherTime = 2 * time.Millisecond
	// A buffer larger than this is let go once the burst that grew it is over.
	idleBuffer = 1 << 20
)

// writer is the one goroutine that touches the io.Writer.
type writer struct {
	log *Log
	out io.Writer
	// patience is how long the next write may take before the reader has stalled.
	patience time.Duration
	// lost counts the dropped lines that are yet to be reported.
	lost int64
	// torn is set while the last line written has no end.
	torn    bool
	sigpipe chan os.Signal
}

func newWriter(log *Log, out io.Writer) *writer {
	w := &writer{log: log, out: out, patience: maxPatience}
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
		if cap(lines) > idleBuffer && len(lines) < cap(lines)/16 {
			spare = nil
		}
		w.rest()
	}
}

// rest waits for more lines. Time spent with nothing to write restores patience.
func (w *writer) rest() {
	start := time.Now()
	time.Sleep(gatherTime)
	<-w.log.wake
	w.earn(time.Since(start))
}

func (w *writer) earn(d time.Duration) {
	w.patience = min(max(w.patience+d, 0), maxPatience)
}

// writeLines counts what it cannot write as lost: a full disk may recover.
func (w *writer) writeLines(lines []byte) bool {
	for len(lines) > 0 {
		end := min(len(lines), pieceSize) - 1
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
	problem := fmt.Sprintf("the log dropped %d of its lines, as its reader stalled or a write failed", w.lost)
	e := event.Event{Time: time.Now(), Kind: event.SchedulerError, Count: w.lost, Error: problem, Note: problem}
	if _, err := w.write(w.log.format(nil, &e)); err == nil {
		w.lost = 0
	}
}

func (w *writer) write(piece []byte) (int, error) {
	defer w.watch(len(piece))()
	if w.torn {
		if _, err := w.out.Write([]byte("\n")); err != nil {
			return 0, err
		}
	}
	n, err := w.out.Write(piece)
	w.torn = n > 0 && piece[n-1] != '\n'
	return n, err
}

// watch declares the reader stalled if a write of size bytes outlasts the
// writer's patience. Call what it returns when the write ends.
func (w *writer) watch(size int) (ended func()) {
	start, fair := time.Now(), time.Duration(size)*time.Second/healthyRate
	declared := make(chan struct{})
	alarm := time.AfterFunc(w.patience, func() {
		w.log.setStalled(true)
		close(declared)
	})
	return func() {
		if !alarm.Stop() {
			<-declared
			w.log.setStalled(false)
		}
		w.earn(fair - time.Since(start))
	}
}
