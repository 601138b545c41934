package app

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// publish publishes an event that does not come from the engine.
func (a *app) publish(e event.Event) {
	e.Time = time.Now()
	a.events.Publish(e)
}

// multiSink passes each event to several sinks.
type multiSink []event.Sink

func (s multiSink) Publish(events ...event.Event) {
	for _, sink := range s {
		sink.Publish(events...)
	}
}

// errorReporter reports the errors of a periodic operation. It reports consecutive identical errors only once.
type errorReporter struct{ last string }

// report publishes err, unless err is nil or has the same text as the previous call's error.
func (r *errorReporter) report(publish func(event.Event), err error, note string) {
	var text string
	if err != nil {
		text = err.Error()
	}
	if text != "" && text != r.last {
		publish(event.Event{Kind: event.SchedulerError, Note: note, Error: text})
	}
	r.last = text
}
