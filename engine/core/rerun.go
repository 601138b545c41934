package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A rerun is a request that repeats the work of an earlier record. The caller reads that record and decides
// whether the work is still needed. The core decides whether the active config can repeat it.

// queueRerun carries out DoRerun.
func (cs *commands) queueRerun(j *job, c *model.Command, found *foundRecords) (reply model.Reply, err error) {
	if err := checkKey(c.Key); err != nil {
		return reply, err
	}
	key, partition := c.Key, c.Partition
	if !j.def.IsPartitioned() || j.def.PartitionBy != "" && c.Work != nil && j.def.PartitionOf(c.Work.Inputs) != "" {
		partition = "" // An edit may have changed the job's partitions since the record was written.
	}
	if j.def.FansOut() {
		key = model.FanOutKey(key, partition)
	}
	if old, keyInUse := found.newestWithKey(j, key); keyInUse && !old.CancelledBeforeStart() {
		if pruned := old.Status == ""; !pruned && (old.RerunOf() == 0 || !old.ScheduledAt.Equal(c.At)) {
			return reply, model.Refuse(model.Conflict, "run %s has used that key for other work; choose another key", old.ID)
		}
		return model.Reply{Runs: []event.RunID{old.ID}}, nil
	}
	label, detail, err := rerunRequest(j, c, cs.Now)
	if err != nil {
		return reply, err
	}
	targets, err := cs.targetsOf(j, partition, detail)
	if err != nil {
		return reply, err
	}
	if err := cs.acceptPlan(j, c); err != nil {
		return reply, err
	}
	for _, target := range targets {
		own := target.detailFor(detail)
		record := cs.requests.newRequest(target, label, truncateToMillis(c.At), own)
		record.Key = key
		key = "" // The first request is enough to recognize a repeated command.
		if target.Paused {
			record.DueAt = pauseOverrideDueAt()
			own.Forced = true
		}
		cs.requests.push(target, record)
		found.put(record)
		reply.Runs = append(reply.Runs, record.ID)
	}
	reply.Changed = true
	return reply, nil
}

// checkRerun returns an error if the active config cannot repeat the work of a DoRerun.
func (r *reader) checkRerun(c *model.Command) error {
	j, err := r.jobs.getActive(c.Job)
	if err == nil {
		_, _, err = rerunRequest(j, c, r.Now)
	}
	return err
}

// rerunRequest returns the trigger label and the detail of a rerun's request. As for a retry, the
// trigger's data comes from the active config, so that the rerun picks up corrections to the file.
func rerunRequest(j *job, c *model.Command, now time.Time) (label string, detail *model.Detail, err error) {
	if c.Work == nil || c.Work.Rerun == nil {
		return "", nil, model.Refuse(model.Invalid, "the command does not say what to repeat")
	}
	label = c.Trigger
	detail = new(*c.Work)
	detail.Priority = j.def.Priority
	scheduled := cmp.Or(j.partitionInFanOut(c.Partition), j).definedTrigger(detail.Rerun.TriggerID, label)
	requested := j.requestTrigger(label)
	isWatch := slices.ContainsFunc(j.def.Watches, func(w *config.WatchTrigger) bool { return w.Label == label })
	switch {
	case c.At.After(now):
		err = model.Refuse(model.Conflict, "its time, %s, is still to come; request it again with `sidereal trigger --at`", event.FormatTime(c.At))
	case j.IsListener && detail.Event == nil:
		err = model.Refuse(model.Conflict, "%s is a listener, and the record has no event", j.Key)
	case j.IsListener && !j.def.Listener.Veto:
	case detail.Event != nil:
		err = model.Refuse(model.Conflict, "%s no longer listens to events", j.Key)
	case isWatch != (detail.File != nil):
		err = errTriggerGone(j, label)
	case scheduled != nil:
		label = scheduled.Label()
		useSchedule(detail, scheduled, c.At)
	case requested != nil:
		detail.Data = requested.Own
		detail.Priority = requested.Priority
	case label != model.LabelManual && label != model.LabelTimer:
		err = errTriggerGone(j, label)
	case j.OnlyWatches || len(j.extra().NeedsTrigger) > 0:
		err = model.Refuse(model.Conflict, "it had no trigger, and each run of %s now needs one", j.Key)
	}
	if err != nil {
		return "", nil, err
	}
	detail.Inputs, err = j.def.ConvertInputs(detail.Inputs)
	if err != nil {
		return "", nil, model.Refuse(model.Conflict, "%s", err)
	}
	return label, detail, nil
}

func errTriggerGone(j *job, label string) error {
	return model.Refuse(model.Conflict, "%s no longer has the trigger %q; restore it, or start a new run with `sidereal trigger`", j.Key, label)
}

// useSchedule gives a rerun its trigger's data. It also fills in the
// values that a record may lack, as a record of missed times does.
func useSchedule(detail *model.Detail, t *trigger, at time.Time) {
	detail.Data = t.Def.Own
	detail.Priority = t.Def.Priority
	if detail.Rerun.TriggerID == 0 && !detail.Backfill {
		return // The work was a manual run with this trigger's data.
	}
	if detail.Inputs == nil {
		detail.Inputs = t.ownInputs()
	}
	if detail.PreviousAt.IsZero() && detail.NextAt.IsZero() {
		detail.PreviousAt = t.TimeBefore(at)
		detail.NextAt, _ = t.AllTimes().Next(at)
	}
}

// repairs reports whether a success of the run ends the given failure. A
// run that was requested for other work in the past says nothing about it.
func (r *run) repairs(failure model.Outcome) bool {
	rerun := r.detail.Rerun
	switch {
	case rerun != nil && rerun.Of != 0:
		return slices.Contains(rerun.Repairs, failure.Run)
	case rerun == nil && !r.detail.Backfill:
		return true
	case r.record.ScheduledAt.Equal(failure.ScheduledAt):
		return model.InputsDigest(r.detail.Inputs) == failure.InputsDigest
	}
	return r.record.ScheduledAt.After(failure.ScheduledAt)
}

// cannotRepair reports whether the run's job or trigger is failing, and would stay so if the run succeeded.
func (r *run) cannotRepair() bool {
	j := r.job
	if len(j.health().TriggerHealth) == 0 {
		return j.Failing && !r.repairs(j.lastOutcome())
	}
	entry := &j.health().TriggerHealth[r.healthIndex()]
	return entry.Failing && !r.repairs(entry.Last)
}

// replacesSuccess reports whether a success of the run becomes the last success, in place of the given one.
func (r *run) replacesSuccess(last time.Time) bool {
	return !r.detail.Backfill && (r.detail.Rerun == nil || r.record.ScheduledAt.After(last))
}
