package worker

import (
	"bytes"
	"cmp"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// New output is saved after saveDelay. Each save rewrites all of the kept output, so
// the delay grows to limit a run's writes to saveRate bytes a second.
const (
	saveDelay = time.Second
	saveRate  = 64 << 10
)

// recorder logs a run's output, and keeps it for history.
type recorder struct {
	run event.RunID
	// reporter is nil if the output is not saved while the run is in progress.
	reporter engine.Reporter

	mu                  sync.Mutex
	stdout, stderr, log printer
	kept                output.Kept
	// separator is the line between an earlier attempt's output and this one's.
	separator string
	hasOutput bool
	// pinned is a log line that every save includes, even if later output has displaced it.
	pinned string
	// saveTimer is set while there is unsaved output.
	saveTimer *time.Timer
	delay     time.Duration
}

func newRecorder(secrets *secret.Keeper, events event.Sink, reporter engine.Reporter, template event.Event) *recorder {
	r := &recorder{run: template.Run, reporter: reporter, delay: saveDelay}
	newPrinter := func(stream event.Stream) printer {
		template.Kind = event.RunOutput
		template.Stream = stream
		return printer{secrets: secrets, events: events, template: template, kept: &r.kept}
	}
	r.stdout = newPrinter(event.Stdout)
	r.stderr = newPrinter(event.Stderr)
	r.log = newPrinter(event.Log)
	return r
}

func (r *recorder) printers() [3]*printer { return [3]*printer{&r.stdout, &r.stderr, &r.log} }

func (r *recorder) write(stream proto.Output_Stream, chunk []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.hasOutput && r.separator != "" {
		r.kept.Add(event.Log, []byte(r.separator))
	}
	r.hasOutput = true
	if r.saveTimer == nil && r.reporter != nil {
		r.saveTimer = time.AfterFunc(r.delay, r.save)
	}
	switch stream {
	case proto.Output_STDOUT:
		r.stdout.write(chunk)
	case proto.Output_STDERR:
		r.stderr.write(chunk)
	default:
		r.log.write(chunk)
	}
}

// save reports the output while it holds the lock, so that no report can follow the run's result.
func (r *recorder) save() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saveTimer == nil {
		return
	}
	r.saveTimer = nil
	if kept := r.encode(); kept != nil {
		r.delay = max(saveDelay, time.Duration(len(kept))*time.Second/saveRate)
		r.reporter.Progress(model.Output{Run: r.run, Data: kept})
	}
}

// snapshot returns the kept output so far.
func (r *recorder) snapshot() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.encode()
}

func (r *recorder) encode() []byte {
	var open []output.Line
	for _, p := range r.printers() {
		p.lines.Peek(func(line []byte) { open = append(open, output.Line{Stream: p.template.Stream, Text: string(line)}) })
	}
	kept := r.kept.Encode(open...)
	if r.pinned != "" && !bytes.Contains(kept, []byte(r.pinned)) {
		return r.kept.Encode(append(open, output.Line{Stream: event.Log, Text: r.pinned})...)
	}
	return kept
}

func (r *recorder) pin(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pinned = line
}

// lastText returns the last line of text on standard error, or else on standard output. Call it after finish.
func (r *recorder) lastText() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.stderr.recent.lastText(), r.stdout.recent.lastText())
}

// finish returns the kept output, or nil if there is nothing new. No save follows it.
func (r *recorder) finish() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saveTimer != nil {
		r.saveTimer.Stop()
		r.saveTimer = nil
	}
	defer r.kept.Release()
	if !r.hasOutput {
		return nil
	}
	for _, p := range r.printers() {
		p.finish()
	}
	return r.kept.Encode()
}
