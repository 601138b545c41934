package core

import (
	"errors"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// commands applies the changes that are requested at run time.
type commands struct {
	*editor
	listeners  *listeners
	lifecycle  *lifecycle
	dispatcher *dispatcher
	loader     *rowLoader
}

// applyAll applies the commands in order, and adds a reply to the batch for each.
func (cs *commands) applyAll(commands []model.Command, found *foundRecords) {
	for _, c := range commands {
		if c.Accepted {
			c.Job = cs.jobs.currentKey(c.Job)
		}
		reply, err := cs.apply(&c, found)
		if err != nil {
			reply = model.Reply{Refusal: refusalOf(err)}
			cs.recordRefused(&c, reply.Refusal)
		}
		cs.noteTriggerOutcome(&c, &reply)
		if c.Job == "" && c.Run != 0 {
			c.Job = found.byID[c.Run].Job
		}
		if c.Verb != model.DoEditTriggers { // It records each of its edits.
			cs.auditCommand(&c, &reply)
		}
		cs.loader.activate()
		cs.batch.Replies = append(cs.batch.Replies, reply)
	}
}

func (cs *commands) apply(c *model.Command, found *foundRecords) (model.Reply, error) {
	switch c.Verb {
	case model.DoStandby:
		return cs.dispatcher.enterStandby(c), nil
	case model.DoStart:
		return model.Reply{Changed: cs.dispatcher.leaveStandby(c.Note)}, nil
	case model.DoEndUntimedStandby:
		return model.Reply{Changed: cs.dispatcher.endUntimedStandby(c.Note)}, nil
	case model.DoPause, model.DoResume:
		return cs.pauseOrResume(c)
	case model.DoRecordReload, model.DoRecordStop:
		return model.Reply{Changed: true}, nil
	case model.DoCheckpoint:
		return model.Reply{}, cs.saveCheckpoint(c)
	case model.DoReportProgress:
		return model.Reply{}, cs.saveProgress(c)
	case model.DoCancel:
		return cs.cancel(c, found)
	case model.DoAddJob:
		return cs.addJobWithTriggers(c)
	case model.DoRemoveJob:
		return cs.deleteAddedJob(c.Job)
	case model.DoRemoveTrigger:
		return cs.deleteAddedTrigger(c.Job, c.Trigger)
	case model.DoEditTriggers:
		return cs.editTriggers(c)
	case model.DoRemoveOrphans:
		return cs.deleteOrphans(c.Job)
	}

	// The other commands need an active job.
	j, err := cs.jobs.getActive(c.Job)
	if err != nil {
		return model.Reply{}, err
	}
	switch c.Verb {
	case model.DoTrigger:
		return cs.queueManualRuns(j, c, found)
	case model.DoBackfill:
		return cs.queueBackfill(j, c)
	case model.DoRerun:
		return cs.queueRerun(j, c, found)
	case model.DoReportFiles:
		return cs.queueFiles(j, c)
	case model.DoRecordAlert:
		return cs.recordAlert(j, c, found)
	case model.DoAddTrigger:
		return cs.addTrigger(j, c)
	case model.DoResetState:
		return cs.resetState(j, c)
	}
	return model.Reply{}, model.Refuse(model.Invalid, "unknown command %q", c.Verb)
}

// resetState carries out DoResetState.
func (cs *commands) resetState(j *job, c *model.Command) (model.Reply, error) {
	if c.Partition == "" && len(j.fanOut()) > 0 {
		return model.Reply{}, model.Refuse(model.Invalid, "each partition of %s has its own state, so name one; its partitions are %s",
			j.Key, model.ListLabels(j.rows.names))
	}
	j, err := cs.subjectOf(j, c)
	if err != nil {
		return model.Reply{}, err
	}
	changed := j.extra().userState != nil
	j.editExtra().StateVersion++
	cs.saveUserState(j, nil)
	return model.Reply{Changed: changed}, nil
}

// refusalOf returns the Refusal in err's chain. If there is none, it returns a new Refusal of kind Invalid with err's
// message. It returns nil if err is nil.
func refusalOf(err error) *model.Refusal {
	if refusal, ok := errors.AsType[*model.Refusal](err); ok || err == nil {
		return refusal
	}
	return &model.Refusal{Kind: model.Invalid, Message: err.Error()}
}

// recordRefused records a refused DoTrigger as a failed run, if the caller was already told that the command was
// accepted. That caller gets no reply, and can see the refusal only in the history.
func (cs *commands) recordRefused(c *model.Command, refusal *model.Refusal) {
	j := cs.jobs.named(c.Job)
	if !c.Accepted || c.Verb != model.DoTrigger || j == nil {
		return
	}
	at := cs.Now
	if !c.At.IsZero() {
		at = truncateToMillis(c.At)
	}
	r := cs.runs.add(j, &model.Run{
		ID: cs.NewRunID(), Job: j.Key, Trigger: model.LabelTimer, ScheduledAt: at, LastAt: at, Count: 1,
		Detail: &model.Detail{Inputs: c.Inputs},
	})
	cs.lifecycle.finish(r, &model.Result{Status: model.Failed, Reason: event.ReasonError, Error: refusal.Message, FinishedAt: cs.Now})
}

func (cs *commands) cancel(c *model.Command, found *foundRecords) (model.Reply, error) {
	if c.Run != 0 {
		record, ok := found.byID[c.Run]
		if !ok {
			return model.Reply{}, model.Refuse(model.NotFound, "no run %s", c.Run)
		}
		return cs.cancelRecord(record, found), nil
	}
	j := cs.jobs.named(c.Job)
	if j == nil || j.extra().RenamedTo != "" {
		return model.Reply{}, cs.jobs.notFound(c.Job)
	}
	if c.Key != "" {
		return cs.cancelByKey(j, c, found)
	}
	var runs []*run
	if c.Partition == "" {
		runs = slices.Clone(j.runs)
		for p := range j.partitionsInMemory() {
			runs = append(runs, p.runs...)
		}
	} else if p := cs.jobs.byKey[model.PartitionKey(j.Key, c.Partition)]; p != nil {
		runs = slices.Clone(p.runs)
	}
	reply := model.Reply{Changed: len(runs) > 0}
	for _, r := range runs {
		cs.lifecycle.cancel(r, event.ReasonOperator)
		reply.Runs = append(reply.Runs, r.record.ID)
	}
	return reply, nil
}

// cancelByKey cancels the request with the command's key. In a job that fans out, each partition can have one.
func (cs *commands) cancelByKey(j *job, c *model.Command, found *foundRecords) (reply model.Reply, err error) {
	keys := []string{c.Key}
	for _, name := range j.rowsOrEmpty().names {
		if c.Partition == "" || c.Partition == name {
			keys = append(keys, model.FanOutKey(c.Key, name))
		}
	}
	for _, key := range keys {
		if record, ok := found.newestWithKey(j, key); ok {
			reply.Changed = cs.cancelRecord(record, found).Changed || reply.Changed
			reply.Runs = append(reply.Runs, record.ID)
		}
	}
	if reply.Runs == nil {
		return reply, model.Refuse(model.NotFound, "%s has no request with the key %q", j.Key, c.Key)
	}
	return reply, nil
}

func (cs *commands) cancelRecord(record model.Run, found *foundRecords) model.Reply {
	reply := model.Reply{Changed: true, Runs: []event.RunID{record.ID}}
	switch r := cs.runs.byID[record.ID]; {
	case r != nil:
		cs.lifecycle.cancel(r, event.ReasonOperator)
	case record.Status == model.Queued:
		record = cs.requests.endRequest(cs.jobs.getOrAdd(record.PartitionKey()), record, model.Cancelled, event.ReasonOperator)
		cs.freeKey(&record)
		cs.emitRun(event.RunCancelled, &record)
		found.put(record)
	default:
		reply.Changed = false
	}
	return reply
}

// recordAlert records a listener's run for an alert that was raised while the store was down. If the alert was
// delivered, the run is recorded as succeeded. Otherwise a request is queued to deliver it.
func (cs *commands) recordAlert(j *job, c *model.Command, found *foundRecords) (model.Reply, error) {
	alert := c.Alert
	if alert == nil || !j.IsListener {
		return model.Reply{}, model.Refuse(model.Invalid, "%s is not a listener that was sent an alert", j.Key)
	}
	if _, recorded := found.newestWithKey(j, c.Key); recorded {
		return model.Reply{}, nil
	}
	record := cs.listeners.newRequest(j, &alert.Event)
	record.Key = c.Key
	found.put(record)
	switch {
	case alert.Attempt > 0:
		record.Attempt = alert.Attempt
		record.Node = alert.Event.Node
		record.StartedAt = truncateToMillis(alert.StartedAt)
		r := cs.runs.add(j, &record)
		r.assignedAt = record.StartedAt
		cs.lifecycle.finish(r, &model.Result{Status: model.Succeeded, FinishedAt: truncateToMillis(alert.FinishedAt)})
		cs.writeOutput(record.ID, alert.Output)
	case backlogFull(j):
		cs.listeners.drop(j, &alert.Event)
	default:
		cs.requests.push(j, record)
	}
	return model.Reply{Changed: true}, nil
}
