package core

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxKeyBytes bounds the key that a caller gives its request.
const maxKeyBytes = 1024

// queueManualRuns carries out DoTrigger.
func (cs *commands) queueManualRuns(j *job, c *model.Command, found *foundRecords) (reply model.Reply, err error) {
	if err := checkManualRun(j, c); err != nil {
		return reply, err
	}
	if old, used := found.newestWithKey(j, c.Key); used && !old.CancelledBeforeStart() && old.Status != model.Queued {
		return model.Reply{Runs: []event.RunID{old.ID}}, nil
	}
	label, detail, err := planManualRun(j, c)
	if err != nil {
		return reply, err
	}
	targets, err := cs.targetsOf(j, c.Partition, detail)
	for _, target := range targets {
		cs.queueManualRun(target, c, label, target.detailFor(detail), found, &reply)
	}
	return reply, err
}

// planManualRun returns the trigger label and the detail of a DoTrigger's request.
func planManualRun(j *job, c *model.Command) (label string, detail *model.Detail, err error) {
	label, err = chooseTrigger(j, c.Trigger)
	if err != nil {
		return "", nil, err
	}
	detail, err = manualRunDetail(j, label, c.Inputs)
	if err != nil {
		return "", nil, err
	}
	if err := j.def.CheckManualRun(detail.Data); err != nil {
		return "", nil, model.Refuse(model.Invalid, "%s", err)
	}
	return label, detail, checkCompleteInputs(j.def, c.Partition, detail.Inputs)
}

// queueManualRun queues the request of a DoTrigger in one job or partition, and adds it to the reply.
func (cs *commands) queueManualRun(j *job, c *model.Command, label string, detail *model.Detail, found *foundRecords, reply *model.Reply) {
	key := j.requestKey(c.Key)
	old, keyInUse := found.newestWithKey(j, key)
	keyInUse = keyInUse && !old.CancelledBeforeStart()
	if keyInUse && old.Status != model.Queued {
		reply.Runs = append(reply.Runs, old.ID)
		return
	}
	record := cs.requests.newRequest(j, cmp.Or(label, model.LabelManual), cs.Now, detail)
	record.Key = key
	if isTimer := !c.At.IsZero(); isTimer {
		at := roundUpToMillis(c.At)
		record.Trigger = cmp.Or(label, model.LabelTimer)
		record.ScheduledAt = at
		record.LastAt = at
		record.DueAt = at
		detail.RequestedAt = time.Time{}
	} else if j.Paused && !c.WaitIfPaused {
		record.DueAt = pauseOverrideDueAt()
		detail.Forced = true
	}
	if keyInUse {
		// The new request replaces the queued one, and keeps its id.
		cs.requests.remove(cs.jobs.getOrAdd(old.PartitionKey()), &old)
		if old.Job != record.Job {
			cs.freeKey(&old)
		}
		record.ID = old.ID
	}
	cs.requests.push(j, record)
	found.put(record)
	reply.Changed = true
	reply.Moved = reply.Moved || keyInUse
	reply.Runs = append(reply.Runs, record.ID)
}

func checkManualRun(j *job, c *model.Command) error {
	switch {
	case j.IsListener:
		return model.Refuse(model.Invalid, "%s is a listener, which runs only for events; use `sidereal try` to test it", j.Key)
	case j.OnlyWatches:
		return errNeedsFile(j.Key)
	case !c.At.IsZero() && (c.At.Year() < 1971 || c.At.Year() > 9998):
		return model.Refuse(model.Invalid, "a timer's year must be from 1971 to 9998")
	}
	return cmp.Or(checkKey(c.Key), j.def.CheckGivenInputs(c.Inputs))
}

// checkCompleteInputs checks a request's inputs together with those that its trigger and its partition supply.
func checkCompleteInputs(def *config.Job, partition string, inputs map[string]string) error {
	if partition == "" || def.PartitionBy == "" {
		return def.CheckRequiredInputs(inputs)
	}
	return def.CheckInputs(withPartitionInput(def, partition, inputs))
}

func checkKey(key string) error {
	if len(key) > maxKeyBytes || !utf8.ValidString(key) || strings.ContainsRune(key, 0) {
		return model.Refuse(model.Invalid, "a key must be text of at most %d bytes", maxKeyBytes)
	}
	return nil
}

func errNeedsFile(name string) error {
	return model.Refuse(model.Invalid, "%s runs only for a watched file; touch one to run it again, or use `sidereal try --file`", name)
}

// chooseTrigger returns the label of the trigger whose data a manual run uses, or "" if it uses only the job's data.
func chooseTrigger(j *job, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	if labels := j.extra().NeedsTrigger; len(labels) > 0 {
		return "", model.Refuse(model.Invalid, "each trigger of %s has its own data, so name one, as in %q; its triggers are %s",
			j.Key, j.Key+":"+labels[0], model.ListLabels(labels))
	}
	if labels := j.def.TriggerChoices(); len(labels) == 1 {
		return labels[0], nil
	}
	return "", nil
}

// manualRunDetail returns a manual run's inputs, data and priority. They come from the trigger with the given label.
// If the label is empty, the run has no trigger data and gets the job's priority.
func manualRunDetail(j *job, label string, inputs map[string]string) (*model.Detail, error) {
	if label == "" {
		return &model.Detail{Inputs: inputs, Priority: j.def.Priority}, nil
	}
	if t := j.activeTrigger(label); t != nil {
		if len(t.ownInputs()) > 0 {
			merged := maps.Clone(t.ownInputs())
			maps.Copy(merged, inputs)
			inputs = merged
		}
		return &model.Detail{Inputs: inputs, Data: t.Def.Own, Priority: t.Def.Priority}, nil
	}
	t := j.requestTrigger(label)
	switch {
	case t == nil:
		return nil, model.UnknownTrigger(j.Key, label, j.triggerLabels())
	case slices.ContainsFunc(j.def.Watches, func(w *config.WatchTrigger) bool { return w.Label == label }):
		return nil, errNeedsFile(j.Key + ":" + label)
	}
	return &model.Detail{Inputs: inputs, Data: t.Own, Priority: t.Priority}, nil
}

// queueBackfill carries out DoBackfill.
func (cs *commands) queueBackfill(j *job, c *model.Command) (reply model.Reply, err error) {
	t := j.activeTrigger(c.Trigger)
	switch {
	case t == nil:
		return reply, noSuchTrigger(j.Key, c.Trigger)
	case t.Spec.FromFinish():
		return reply, model.NoPastTimes(j.Key, c.Trigger)
	}
	at := truncateToMillis(c.At)
	detail := &model.Detail{Data: t.Def.Own, Priority: t.Def.Priority, Backfill: true, PreviousAt: t.TimeBefore(at)}
	detail.NextAt, _ = t.AllTimes().Next(at)
	detail.Inputs = t.ownInputs()
	targets, err := cs.targetsOf(j, c.Partition, detail)
	if err != nil {
		return reply, err
	}
	for _, target := range targets {
		if t := cmp.Or(target.activeTrigger(c.Trigger), t); c.At.After(cs.Now) || !t.Finished() && !c.At.Before(t.Next) {
			return reply, model.Refuse(model.Conflict, "%s has not reached %s yet, so that time cannot be backfilled", j.Key, event.FormatTime(c.At))
		}
	}
	if err := cs.acceptPlan(j, c); err != nil {
		return reply, err
	}
	for _, target := range targets {
		record := cs.requests.newRequest(target, t.Label(), at, target.detailFor(detail))
		cs.requests.push(target, record)
		reply.Runs = append(reply.Runs, record.ID)
	}
	reply.Changed = true
	return reply, nil
}

// acceptPlan makes the command's backfill or rerun the job's latest. It refuses
// the command if another has been queued since the command was planned.
func (s *step) acceptPlan(j *job, c *model.Command) error {
	if c.Backfill != "" && j.extra().LastBackfill != c.Backfill && j.extra().LastBackfill != c.PreviousBackfill {
		message := "another backfill or rerun of " + j.Key + " was queued at the same time; try again"
		return &model.Refusal{Kind: model.Conflict, Stale: true, Message: message}
	}
	if c.Backfill != "" {
		j.editExtra().LastBackfill = c.Backfill
	}
	s.saveJob(j)
	return nil
}

// queueFiles carries out DoReportFiles.
func (cs *commands) queueFiles(j *job, c *model.Command) (model.Reply, error) {
	watch := j.requestTrigger(c.Trigger)
	switch {
	case watch == nil:
		return model.Reply{}, noSuchTrigger(j.Key, c.Trigger)
	case len(cs.jobs.movingFrom(j)) > 0:
		return model.Reply{}, model.Refuse(model.Conflict, "%s was renamed, and its seen files are still being moved", j.Key)
	case len(c.Files) > 0 && j.extra().pausedTriggers[watch.Label]:
		return model.Reply{}, model.Refuse(model.Conflict, "%s:%s is paused", j.Key, watch.Label)
	}
	for _, file := range c.Files {
		if file.Stamp != "" {
			cs.queueFile(j, watch, &file)
		}
		cs.batch.Changes.Files = append(cs.batch.Changes.Files, model.SeenFile{Job: j.Key, Path: file.Path, Stamp: file.Stamp})
	}
	return model.Reply{Changed: true}, nil
}

func (cs *commands) queueFile(j *job, watch *config.RequestTrigger, file *model.SeenFile) {
	detail := &model.Detail{File: file.Path, Stamp: file.Stamp, Data: watch.Own, Priority: watch.Priority}
	record := cs.requests.newRequest(j, watch.Label, cs.Now, detail)
	// If the file existed before the store was last restored, the job may already have run for it.
	if !file.PresentSince.IsZero() && file.PresentSince.Before(cs.Ledger.RestoredAt) {
		cs.writeSkipped(&record, event.ReasonRestored)
	} else {
		cs.requests.push(j, record)
	}
}
