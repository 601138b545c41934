package core

import "github.com/sidereal-scheduler/sidereal/engine/model"

// noteTriggerOutcome stores whether an accepted change to a trigger was refused, because its caller gets no reply.
// Removing a trigger that does not exist counts as a success, so the reply may be changed.
func (cs *commands) noteTriggerOutcome(c *model.Command, reply *model.Reply) {
	if !c.Accepted || c.Verb != model.DoAddTrigger && c.Verb != model.DoRemoveTrigger {
		return
	}
	if c.Verb == model.DoRemoveTrigger && reply.Refusal != nil && reply.Refusal.Kind == model.NotFound {
		reply.Refusal = nil
	}
	outcome := model.TriggerOutcome{TriggerName: model.TriggerName{Job: c.Job, Name: triggerNameOf(c)}}
	if reply.Refusal != nil {
		outcome.Spec = c.NewTrigger
		outcome.Error = reply.Refusal.Message
	}
	cs.batch.Changes.TriggerOutcomes = append(cs.batch.Changes.TriggerOutcomes, outcome)
}
