package core

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func (s *State) recordAlert(j *job, c *model.Command, known *knownRequests) (model.Reply, error) {
	alert := c.Alert
	if alert == nil || !j.listener {
		return model.Reply{}, model.Refuse(model.Invalid, "%s is not a listener that was sent an alert", j.Key)
	}
	if _, recorded := known.newestWithKey(j, c.Key); recorded {
		return model.Reply{}, nil
	}
	e := &alert.Event
	record := s.request(j, string(e.Kind), model.FromMillis(e.Time.UnixMilli()), &model.Detail{Event: e, Priority: j.def.Priority})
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
	return model.Reply{Changed: true}, nil
}

func (s *State) recordDelivered(j *job, record model.Run, alert *model.Alert) {
	record.Attempt = alert.Attempt
	record.Node = alert.Event.Node
	record.StartedAt = model.FromMillis(alert.StartedAt.UnixMilli())
	r := s.track(j, record)
	r.began = record.StartedAt
	s.conclude(r, &model.Result{Status: model.Succeeded, FinishedAt: model.FromMillis(alert.FinishedAt.UnixMilli())})
	if alert.Output != nil {
		s.out.Changes.Outputs = append(s.out.Changes.Outputs, model.Output{Run: record.ID, Data: alert.Output})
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
