package core

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxSingleEvents is how many events of one kind an edit raises individually. If there are more, a single event with a
// count replaces them all.
const maxSingleEvents = 25

// changeLog collects the events of one edit.
type changeLog struct {
	events []event.Event
	counts map[event.Kind]int64
}

// add records a change. It returns the event for the caller to complete, or nil if there are too many events of that
// kind.
func (c *changeLog) add(kind event.Kind, job, trigger string) *event.Event {
	if _, partition := model.SplitPartitionKey(job); partition != "" {
		return nil // The job's own event covers its partitions.
	}
	if c.counts == nil {
		c.counts = map[event.Kind]int64{}
	}
	c.counts[kind]++
	if c.counts[kind] > maxSingleEvents {
		return nil
	}
	c.events = append(c.events, event.Event{Kind: kind, Job: job, Trigger: trigger})
	return &c.events[len(c.events)-1]
}

func (c *changeLog) addTriggerAdded(t *trigger) {
	if e := c.add(event.TriggerAdded, t.Job, t.Label()); e != nil {
		e.Note = t.Job + " runs " + t.Spec.Describe()
	}
}

// addNewTrigger records trigger.added for a new trigger. If the trigger will never run, it also records
// trigger.finished.
func (c *changeLog) addNewTrigger(t *trigger) {
	c.addTriggerAdded(t)
	if !t.Ended() || t.Spec.Startup() {
		return
	}
	if e := c.add(event.TriggerFinished, t.Job, t.Label()); e != nil {
		e.Note = t.Job + ":" + t.Label() + " will not run: all its scheduled times have passed"
	}
}

// emitTo adds the collected events to the step.
func (c *changeLog) emitTo(s *step) {
	summarized := map[event.Kind]bool{}
	for _, e := range c.events {
		switch count := c.counts[e.Kind]; {
		case count <= maxSingleEvents:
			s.emit(e.Kind, e.Job, e.Trigger).Note = e.Note
		case !summarized[e.Kind]:
			summarized[e.Kind] = true
			s.emit(e.Kind, "", "").Count = count
		}
	}
}
