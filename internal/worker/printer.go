package worker

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// maxBatch bounds the events published at once, and so how long others wait for the log.
const maxBatch = 128

// printer turns the chunks of one stream into masked run.output events. It masks
// before it cuts lines, so that no cut can fall inside a secret.
type printer struct {
	secrets *secret.Keeper
	events  event.Sink
	// like is each event, less its line.
	like event.Event
	// kept, if set, gets each line too.
	kept *output.Kept

	masker secret.Stream
	lines  output.Splitter
	batch  []event.Event
	recent recent
}

func (p *printer) write(chunk []byte) {
	p.secrets.Refresh()
	p.like.Time = time.Now()
	p.lines.Write(p.masker.Write(p.secrets, chunk), p.add)
	p.publish()
}

// endLine publishes the line that is still open.
func (p *printer) endLine() {
	p.lines.Flush(p.add)
	p.publish()
}

// finish ends the stream.
func (p *printer) finish() {
	p.like.Time = time.Now()
	p.lines.Write(p.masker.Flush(p.secrets), p.add)
	p.endLine()
}

func (p *printer) add(line []byte) {
	if p.kept != nil {
		p.kept.Add(p.like.Stream, line)
	}
	p.like.Line = string(line)
	p.recent.add(p.like.Line)
	p.batch = append(p.batch, p.like)
	if len(p.batch) == maxBatch {
		p.publish()
	}
}

func (p *printer) publish() {
	if len(p.batch) > 0 {
		p.events.Publish(p.batch...)
		clear(p.batch)
		p.batch = p.batch[:0]
	}
}
