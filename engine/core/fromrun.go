package core

import (
	"cmp"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This file applies the requests that are part of a run's result: to queue runs, and to stop its own triggers.

// checkQueuedRun validates a DoTrigger that a run has sent. It changes nothing.
func checkQueuedRun(j *job, c *model.Command) error {
	if err := checkManualRun(j, c); err != nil {
		return err
	}
	_, detail, err := planManualRun(j, c)
	if err != nil {
		return err
	}
	if name := j.def.PartitionOf(detail.Inputs); name != "" {
		return checkPartition(j, name)
	}
	return nil
}

// queueFromRun applies a DoTrigger that checkQueuedRun has accepted, and that has the job's current key.
func (cs *commands) queueFromRun(c *model.Command, sender *run, found *foundRecords) model.Reply {
	j := cs.jobs.byKey[c.Job]
	if sender.job.root() == j && j.def.FansOut() && j.def.PartitionOf(c.Inputs) == "" {
		// Otherwise the run of each partition would queue a run in every partition.
		c.Partition = sender.record.Partition
	}
	if sender.maybeHandled && !c.At.After(cs.Ledger.RestoredAt) {
		// A lost commit may have queued the same request, and it may have run.
		record := cs.requests.newRequest(j, cmp.Or(c.Trigger, model.LabelManual), cs.Now, &model.Detail{Inputs: c.Inputs})
		partitions := []string{c.Partition}
		if c.Partition == "" && len(j.rowsOrEmpty().names) > 0 {
			partitions = j.rows.names
		}
		cs.writeSkippedInPartitions(j, record, partitions, event.ReasonRestored)
		return model.Reply{}
	}
	reply, err := cs.queueManualRuns(j, c, found)
	if err != nil {
		// This happens if the same result has removed the trigger that the request names.
		c.Accepted = true
		cs.recordRefused(c, refusalOf(err))
	}
	cs.loader.activate()
	return reply
}

// unschedule stops the triggers that a failed run has asked to stop.
func (cs *commands) unschedule(r *run, which model.Unschedule) {
	j := r.job
	if r.detail.Backfill || !j.active() {
		return
	}
	c := model.Command{Job: j.root().Key, Partition: r.record.Partition, Actor: model.JobActorPrefix + j.root().Key}
	var reply model.Reply
	switch which {
	case model.UnscheduleAll:
		c.Verb = model.DoPause
		c.Reason = "run " + r.record.ID.String() + " failed and stopped all triggers"
		cs.pauseNote = describePause(reply.Until, c.Reason)
		cs.setJobPaused(j, &c, &reply)
		cs.endEdit()
	case model.UnscheduleTrigger:
		// The label alone is not enough, because the trigger may have been replaced during the run.
		t := j.activeTrigger(r.record.Trigger)
		if t == nil || t.ID != r.record.TriggerID {
			return
		}
		c.Verb = model.DoRemoveTrigger
		c.Trigger = r.record.Trigger
		if t.Added() == nil {
			reply.Changed = cs.applyFromRun(&c, j)
		} else {
			cs.removeTriggerKeepingHealth(t) // The run's failure must still be reported.
			cs.endEdit()
			reply.Changed = true
		}
	}
	cs.auditCommand(&c, &reply)
}
