package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Alert is the event that says that the store is down, and what became of it at one listener.
type Alert struct {
	Event event.Event `json:"event"`
	// Attempt is the attempt that delivered it. If none did, it is zero, and so are the fields below.
	Attempt    int       `json:"attempt,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Output     []byte    `json:"output,omitempty"`
}

func (s *State) recordAlert(j *job, c *Command, known *knownRequests) (Reply, error) {
	alert := c.Alert
	if alert == nil || !j.listener {
		return Reply{}, refuse(Invalid, "%s is not a listener that was sent an alert", j.Key)
	}
	if _, recorded := known.newestWithKey(j, c.Key); recorded {
		return Reply{}, nil
	}
	e := &alert.Event
	record := s.request(j, string(e.Kind), instant(e.Time.UnixMilli()), &Detail{Event: e, Priority: j.def.Priority})
	record.Key = c.Key
	known.note(record)
	switch {
	case alert.Attempt > 0:
		s.recordDelivered(j, record, alert)
	case j.Queued >= int64(j.def.Listener.Backlog):
		s.drop(j, e)
	default:
		s.push(j, record)
	}
	return Reply{Changed: true}, nil
}

func (s *State) recordDelivered(j *job, record Run, alert *Alert) {
	record.Attempt = alert.Attempt
	record.Node = alert.Event.Node
	record.StartedAt = instant(alert.StartedAt.UnixMilli())
	r := s.track(j, record)
	r.began = record.StartedAt
	s.conclude(r, &Result{Status: Succeeded, FinishedAt: instant(alert.FinishedAt.UnixMilli())})
	if alert.Output != nil {
		s.out.Changes.Outputs = append(s.out.Changes.Outputs, Output{Run: record.ID, Data: alert.Output})
	}
}

// ErrorListenersPausedByHand lists the listeners of scheduler.error that a command has paused.
func (s *State) ErrorListenersPausedByHand() (keys []string) {
	for _, j := range s.listeners[event.SchedulerError] {
		if j.PausedByHand {
			keys = append(keys, j.Key)
		}
	}
	return keys
}
