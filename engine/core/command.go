package core

import (
	"errors"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func refusalOf(err error) *model.Refusal {
	if refusal, ok := errors.AsType[*model.Refusal](err); ok || err == nil {
		return refusal
	}
	return &model.Refusal{Kind: model.Invalid, Message: err.Error()}
}

func (s *State) obey(commands []model.Command, known *knownRequests) {
	for _, c := range commands {
		if c.Accepted {
			c.Job = s.currentKey(c.Job)
		}
		reply, err := s.do(&c, known)
		if err != nil {
			reply = model.Reply{Refusal: refusalOf(err)}
			s.recordRefused(&c, reply.Refusal)
		}
		s.out.Replies = append(s.out.Replies, reply)
	}
}

func (s *State) do(c *model.Command, known *knownRequests) (model.Reply, error) {
	switch c.Verb {
	case model.DoStandby, model.DoStart:
		return model.Reply{Changed: s.standBy(c.Verb == model.DoStandby, c.Note)}, nil
	case model.DoPause, model.DoResume:
		return s.pauseMatching(c)
	case model.DoCancel:
		return s.cancelAsked(c, known)
	case model.DoAddJob:
		return s.addJob(c.NewJob)
	case model.DoRemoveJob:
		return s.removeAddedJob(c.Job)
	case model.DoRemoveTrigger:
		return s.removeAddedTrigger(c.Job, c.Trigger)
	case model.DoRemoveOrphans:
		return s.removeOrphanedTriggers(c.Job)
	}
	j, err := s.liveJob(c.Job)
	if err != nil {
		return model.Reply{}, err
	}
	switch c.Verb {
	case model.DoTrigger:
		return s.triggerByHand(j, c, known)
	case model.DoBackfill:
		return s.backfill(j, c)
	case model.DoFiles:
		return s.sawFiles(j, c)
	case model.DoRecordAlert:
		return s.recordAlert(j, c, known)
	case model.DoAddTrigger:
		return s.addTrigger(j, c.NewTrigger)
	case model.DoResetState:
		changed := j.data != nil
		s.setData(j, nil)
		return model.Reply{Changed: changed}, nil
	}
	return model.Reply{}, model.Refuse(model.Invalid, "unknown command %q", c.Verb)
}

// liveJob returns a job that is in force.
func (s *State) liveJob(key string) (*job, error) {
	if j := s.jobs[key]; j != nil && j.def != nil {
		return j, nil
	}
	if current := s.currentKey(key); current != key {
		return nil, model.Refuse(model.NotFound, "the job %q was renamed to %q", key, current)
	}
	if near, ok := data.Nearest(key, s.sortedKeys()); ok && s.jobs[near].def != nil {
		return nil, model.Refuse(model.NotFound, "no job named %q; did you mean %q?", key, near)
	}
	return nil, model.Refuse(model.NotFound, "no job named %q; `sidereal jobs` lists them", key)
}
