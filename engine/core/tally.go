package core

import "github.com/sidereal-scheduler/sidereal/engine/event"

// manyChanges is how many events of one kind a load logs singly.
const manyChanges = 25

// tally collects a load's events, so that a large one can log counts instead.
type tally struct {
	events []event.Event
	counts map[event.Kind]int64
}

// add notes a change to a job or, if t is not nil, to its trigger.
func (y *tally) add(kind event.Kind, job string, t *trigger) {
	if y.counts == nil {
		y.counts = make(map[event.Kind]int64)
	}
	y.counts[kind]++
	if y.counts[kind] > manyChanges {
		return
	}
	e := event.Event{Kind: kind, Job: job}
	if t != nil {
		e.Trigger = t.label()
	}
	switch kind {
	case event.TriggerAdded:
		e.Note = job + " runs " + t.spec.Describe()
	case event.TriggerFinished:
		e.Note = job + ":" + e.Trigger + " will not run: its times are all past"
	}
	y.events = append(y.events, e)
}

// addNote notes a change to a job that has its own summary.
func (y *tally) addNote(kind event.Kind, job, note string) {
	y.add(kind, job, nil)
	if y.counts[kind] <= manyChanges {
		y.events[len(y.events)-1].Note = note
	}
}

func (y *tally) flush(s *State) {
	counted := make(map[event.Kind]bool)
	for _, e := range y.events {
		if count := y.counts[e.Kind]; count <= manyChanges {
			s.emit(e.Kind, e.Job, e.Trigger).Note = e.Note
		} else if !counted[e.Kind] {
			counted[e.Kind] = true
			s.emit(e.Kind, "", "").Count = count
		}
	}
}
