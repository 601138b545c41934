package worker

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// maxBatch limits the events that are published at once, so that other runs do not wait long for the log.
const maxBatch = 128

// printer turns the chunks of one stream into masked run.output events. It masks
// before it splits lines, so that a secret is never split.
type printer struct {
	secrets *secret.Keeper
	events  event.Sink
	// template has the fields that all its events share.
	template event.Event
	// kept, if set, gets each line too.
	kept *output.Kept

	masker secret.Stream
	lines  output.Splitter
	batch  []event.Event
	recent recentLines
}

func (p *printer) write(chunk []byte) {
	p.secrets.Refresh()
	p.template.Time = time.Now()
	p.lines.Write(p.masker.Write(p.secrets, chunk), p.add)
	p.publish()
}

// endLine publishes a last line that has no newline.
func (p *printer) endLine() {
	p.lines.Flush(p.add)
	p.publish()
}

// finish ends the stream.
func (p *printer) finish() {
	p.template.Time = time.Now()
	p.lines.Write(p.masker.Flush(p.secrets), p.add)
	p.endLine()
}

func (p *printer) add(line []byte) {
	if p.kept != nil {
		p.kept.Add(p.template.Stream, line)
	}
	p.template.Line = string(line)
	p.recent.add(p.template.Line)
	p.batch = append(p.batch, p.template)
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
