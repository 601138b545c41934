package worker

import (
	"context"
	"strings"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// maxEventLineBytes limits each line of an event's output, so that one long line does not displace the others.
const maxEventLineBytes = 2 << 10

// outputTail returns the last lines of stored output as plain, masked text, for an event.
func (w *Worker) outputTail(stored []byte) string {
	lines := output.Last(stored, event.MaxOutputLines)
	texts := make([]string, len(lines))
	for i, line := range lines {
		// The line is masked already, but dropping escape sequences may have joined a secret's parts.
		texts[i] = event.KeepStart(w.opts.Secrets.Mask(plainText(line.Text)), maxEventLineBytes)
	}
	return event.KeepEnd(strings.Join(texts, "\n"), event.MaxOutputBytes)
}

// plainText returns a line without its escape sequences and control characters. Of a progress bar that carriage
// returns have redrawn, it keeps the last version.
func plainText(line string) string {
	if strings.Contains(line, "\x1b") {
		line = escapeSequence.ReplaceAllString(line, "")
	}
	line = strings.TrimRight(line, "\r")
	line = line[strings.LastIndexByte(line, '\r')+1:]
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\t' {
			return -1
		}
		return c
	}, line)
}

// listenerEvent returns the JSON that a listener gets for an event, or nil if there is no event.
func (w *Worker) listenerEvent(ctx context.Context, stored *event.Event) []byte {
	if stored == nil {
		return nil
	}
	e := *stored
	w.addStoredDetails(ctx, &e)
	w.opts.Secrets.MaskEvent(&e)
	e.Shorten()
	return eventJSON(&e)
}

// addStoredDetails reads a run's output and inputs from the store, if an event about a problem lacks them. The core has
// no output for a run that is stuck or whose node died, and does not keep output or inputs for a reminder. If the store
// cannot be read, the listener gets the event as it is.
func (w *Worker) addStoredDetails(ctx context.Context, e *event.Event) {
	if w.opts.Outputs == nil || e.Run == 0 || e.Level() == event.LevelInfo || e.Kind == event.FireMissed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeReadTimeout)
	defer cancel()
	if e.Output == "" {
		if stored, err := w.opts.Outputs.Output(ctx, e.Run); err == nil {
			e.Output = w.outputTail(stored)
		}
	}
	if e.Inputs != nil {
		return
	}
	record, err := w.opts.Outputs.Run(ctx, e.Run)
	if err != nil {
		return
	}
	if record.Detail != nil {
		e.Inputs = record.Detail.Inputs
	}
	if e.Kind == event.JobFailing && e.Reason == "" {
		// The core made this event from the job's stored health, which has little more than the run's id.
		e.Trigger = record.Trigger
		e.ScheduledAt = record.ScheduledAt
		e.Attempt = record.Attempt
		e.Node = record.Node
		e.Key = record.CallerKey()
		e.Reason = record.Reason
		e.Error = record.Error
	}
}
