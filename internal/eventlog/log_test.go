package eventlog

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// reader takes rate bytes a second, once open is closed.
type reader struct {
	rate  time.Duration
	open  chan struct{}
	mu    sync.Mutex
	lines map[string]int64 // By job, with the counts of dropped lines under "dropped".
}

func newReader(rate time.Duration) *reader {
	r := &reader{rate: rate, open: make(chan struct{}), lines: map[string]int64{}}
	close(r.open)
	return r
}

func (r *reader) Write(p []byte) (int, error) {
	<-r.open
	time.Sleep(time.Duration(len(p)) * time.Second / r.rate)
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range bytes.Lines(p) {
		if _, rest, ok := bytes.Cut(line, []byte(`"job":"`)); ok {
			r.lines[string(rest[:bytes.IndexByte(rest, '"')])]++
			continue
		}
		var report struct {
			Event event.Kind
			Count int64
		}
		if json.Unmarshal(line, &report) == nil && report.Event == event.SchedulerError {
			r.lines["dropped"] += report.Count
		}
	}
	return len(p), nil
}

func flood(to event.Sink, lines int) {
	e := event.Event{Kind: event.RunOutput, Job: "flood", Line: strings.Repeat("x", 10_000)}
	for range lines {
		to.Publish(e)
	}
}

func mustClose(t *testing.T, l *Log) {
	t.Helper()
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestAHealthyReaderLosesNoneOfAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(5 << 20)
		l := New(r, Options{})
		flood(l.Output(), 3000)
		mustClose(t, l)
		if r.lines["flood"] != 3000 || r.lines["dropped"] != 0 {
			t.Error(r.lines)
		}
	})
}

func TestAStalledReaderCostsOnlyTheFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(1 << 30)
		r.open = make(chan struct{})
		l, start := New(r, Options{}), time.Now()
		for range 3 {
			flood(l.Output(), 1000)
			l.Output().Publish(event.Event{Kind: event.RunOutput, Job: "quiet"})
		}
		for range 20_000 {
			l.Publish(*finished())
		}
		if waited := time.Since(start); waited > maxStall {
			t.Errorf("jobs were held up for %v", waited)
		}
		close(r.open)
		time.Sleep(time.Minute)
		r.mu.Lock()
		if n := r.lines; n["quiet"] != 3 || n["backup"] != 20_000 || n["dropped"] == 0 || n["flood"]+n["dropped"] != 3000 {
			t.Error(n)
		}
		clear(r.lines)
		r.mu.Unlock()

		flood(l.Output(), 1000)
		mustClose(t, l)
		if r.lines["flood"] != 1000 {
			t.Errorf("once the reader is back: %v", r.lines)
		}
	})
}

func TestATricklingReaderHoldsUpAJobForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, start := New(newReader(200<<10), Options{}), time.Now()
		flood(l.Output(), 10_000)
		if waited := time.Since(start); waited > 2*maxStall {
			t.Errorf("held up for %v", waited)
		}
		time.Sleep(time.Minute)
		mustClose(t, l)
	})
}

func TestPublishNeverWaitsAndCloseGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(1 << 30)
		r.open = make(chan struct{})
		defer time.Sleep(time.Minute)
		defer close(r.open)
		l, start := New(r, Options{}), time.Now()
		flood(l, 1000)
		big := event.Event{Kind: event.SchedulerWarning, Note: strings.Repeat("x", 1<<20)}
		for range 40 {
			l.Publish(big)
		}
		if _, dropped, _ := l.take(nil); dropped == 0 || time.Since(start) != 0 {
			t.Errorf("dropped %d lines in %v", dropped, time.Since(start))
		}
		l.Publish(big)
		if err := l.Close(); err == nil || time.Since(start) != closeTimeout {
			t.Errorf("Close returned %v after %v", err, time.Since(start))
		}
	})
}

// The test uses a virtual clock, so that Close cannot time out on a busy machine.
func TestQueuedEventsAndOutputStayInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got bytes.Buffer
		var want []byte
		l := New(&got, Options{})
		for i := range 100 {
			// The larger batches do not fit in the queue.
			batch := slices.Repeat([]event.Event{{Kind: event.RunStarted, Attempt: i}}, 1+i%3*maxQueuedBytes/eventOverhead/2)
			sink := event.Sink(l)
			if i%5 == 4 {
				batch = []event.Event{{Kind: event.RunOutput, Attempt: i}}
				sink = l.Output()
			}
			for j := range batch {
				want = AppendJSON(want, &batch[j])
			}
			sink.Publish(batch...)
			clear(batch)
		}
		mustClose(t, l)
		if !bytes.Equal(got.Bytes(), want) {
			t.Errorf("the log has %d bytes, which differ from the %d of the events in order", got.Len(), len(want))
		}
	})
}

// fullDisk takes half of its first write, and then recovers.
type fullDisk struct{ bytes.Buffer }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.Len() == 0 {
		n, _ := d.Buffer.Write(p[:len(p)/2])
		return n, syscall.ENOSPC
	}
	return d.Buffer.Write(p)
}

func TestTheLogCarriesOnAfterAFailedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var disk fullDisk
		l := New(&disk, Options{Format: FormatText})
		l.Publish(*finished())
		synctest.Wait()
		l.Publish(*finished())
		mustClose(t, l)
		lines := strings.SplitAfter(disk.String(), "\n")
		if len(lines) != 4 || lines[1] != string(Text{}.Append(nil, finished())) || !strings.Contains(lines[2], "dropped 1 of its lines") {
			t.Errorf("%q", lines)
		}
	})
}

func TestAClosedPipeDoesNotEndTheProcess(t *testing.T) {
	const child, survived = "EVENTLOG_TEST_CHILD", 7
	if os.Getenv(child) != "" {
		l := New(os.Stdout, Options{})
		l.Publish(*finished())
		mustClose(t, l)
		os.Exit(survived)
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	r.Close()
	defer w.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout = append(os.Environ(), child+"=1"), w
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != survived {
		t.Error(err)
	}
}
