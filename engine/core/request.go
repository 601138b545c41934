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

const maxKey = 1024

// knownRequests are the records that a step's commands name, as they stand.
type knownRequests struct {
	byID  map[event.RunID]model.Run
	byKey map[[2]string]event.RunID
}

func newKnownRequests(found []model.Run) *knownRequests {
	k := new(knownRequests)
	for _, record := range found {
		k.note(record)
	}
	return k
}

func (k *knownRequests) note(record model.Run) {
	if k.byID == nil {
		k.byID = map[event.RunID]model.Run{}
		k.byKey = map[[2]string]event.RunID{}
	}
	k.byID[record.ID] = record
	if record.Key != "" {
		name := [2]string{record.Job, record.Key}
		k.byKey[name] = max(k.byKey[name], record.ID)
	}
}

func (k *knownRequests) withKey(job, key string) (model.Run, bool) {
	record, ok := k.byID[k.byKey[[2]string{job, key}]]
	return record, ok
}

// newestWithKey looks under the job's former keys too.
func (k *knownRequests) newestWithKey(j *job, key string) (model.Run, bool) {
	newest, found := k.withKey(j.Key, key)
	for _, former := range j.formerKeys {
		if record, ok := k.withKey(former, key); ok && record.ID > newest.ID {
			newest, found = record, true
		}
	}
	return newest, found
}

// freeKey lets the request's key be used again.
func (s *State) freeKey(record *model.Run) {
	if record.Key != "" {
		s.out.Changes.FreedKeys = append(s.out.Changes.FreedKeys, model.RequestKey{Job: record.Job, Key: record.Key, Run: record.ID})
	}
}

func checkRequest(j *job, c *model.Command) error {
	switch {
	case j.listener:
		return model.Refuse(model.Invalid, "%s is a listener, which only events run; `sidereal try` tries one", j.Key)
	case j.OnlyWatches:
		return needsFile(j.Key)
	case len(c.Key) > maxKey || !utf8.ValidString(c.Key) || strings.ContainsRune(c.Key, 0):
		return model.Refuse(model.Invalid, "a key must be text of at most %d bytes", maxKey)
	case !c.At.IsZero() && (c.At.Year() < 1971 || c.At.Year() > 9998):
		return model.Refuse(model.Invalid, "a timer's year must be from 1971 to 9998")
	}
	return j.def.CheckInputs(c.Inputs)
}

func needsFile(name string) error {
	return model.Refuse(model.Invalid, "%s runs only for a watched file; touch one to run it again, or use `sidereal try --file`", name)
}

// chooseTrigger returns the label of the trigger that a request runs as, or "" for none.
func chooseTrigger(j *job, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	labels := j.def.TriggersToChoose()
	switch len(labels) {
	case 0:
		return "", nil
	case 1:
		return labels[0], nil
	}
	return "", model.Refuse(model.Invalid, "each trigger of %s has its own data, so name one, as in %q; its triggers are %s",
		j.Key, j.Key+":"+labels[0], model.ListLabels(labels))
}

// requestDetail returns what a run by hand takes from its job and from the trigger with that label.
func requestDetail(j *job, label string, inputs map[string]string) (*model.Detail, error) {
	if label == "" {
		return &model.Detail{Inputs: inputs, Priority: j.def.Priority}, nil
	}
	if t := j.trigger(label); t != nil {
		if t.Added != nil && len(t.Added.Inputs) > 0 {
			given := inputs
			inputs = maps.Clone(t.Added.Inputs)
			maps.Copy(inputs, given)
		}
		return &model.Detail{Inputs: inputs, Data: t.def.Own, Priority: t.def.Priority}, nil
	}
	cause := causeOf(j.def, label)
	switch {
	case cause == nil:
		return nil, model.UnknownTrigger(j.Key, label, j.labels())
	case slices.ContainsFunc(j.def.Watches, func(w *config.WatchTrigger) bool { return w.Label == label }):
		return nil, needsFile(j.Key + ":" + label)
	}
	return &model.Detail{Inputs: inputs, Data: cause.Own, Priority: cause.Priority}, nil
}

func (s *State) triggerByHand(j *job, c *model.Command, known *knownRequests) (model.Reply, error) {
	if err := checkRequest(j, c); err != nil {
		return model.Reply{}, err
	}
	old, used := known.newestWithKey(j, c.Key)
	used = used && !old.CancelledBeforeStart()
	if used && old.Status != model.Queued {
		return model.Reply{Runs: []event.RunID{old.ID}}, nil
	}
	label, err := chooseTrigger(j, c.Trigger)
	if err != nil {
		return model.Reply{}, err
	}
	detail, err := requestDetail(j, label, c.Inputs)
	if err != nil {
		return model.Reply{}, err
	}
	record := s.request(j, cmp.Or(label, model.LabelManual), s.now, detail)
	record.Key = c.Key
	if !c.At.IsZero() {
		at := model.FromMillis(c.At.Add(time.Millisecond - 1).UnixMilli())
		record.Trigger = cmp.Or(label, model.LabelTimer)
		record.ScheduledAt, record.LastAt, record.DueAt = at, at, at
		detail.RequestedAt = time.Time{}
	} else if j.Paused {
		record.DueAt = forcedDue()
		detail.Forced = true
	}
	if used {
		s.pull(s.job(old.Job), &old)
		if old.Job != j.Key {
			s.freeKey(&old)
		}
		record.ID = old.ID
	}
	s.push(j, record)
	known.note(record)
	return model.Reply{Changed: true, Moved: used, Runs: []event.RunID{record.ID}}, nil
}

// recordRefused records as failed a request that its caller takes for accepted.
func (s *State) recordRefused(c *model.Command, refusal *model.Refusal) {
	j := s.jobs[c.Job]
	if !c.Accepted || c.Verb != model.DoTrigger || j == nil {
		return
	}
	at := s.now
	if !c.At.IsZero() {
		at = model.FromMillis(c.At.UnixMilli())
	}
	r := s.track(j, model.Run{
		ID: s.newRunID(), Job: j.Key, Trigger: model.LabelTimer, ScheduledAt: at, LastAt: at, Count: 1,
		Detail: &model.Detail{Inputs: c.Inputs},
	})
	s.conclude(r, &model.Result{Status: model.Failed, Reason: event.ReasonError, Error: refusal.Message, FinishedAt: s.now})
}

func (s *State) backfill(j *job, c *model.Command) (model.Reply, error) {
	t := j.trigger(c.Trigger)
	switch {
	case t == nil:
		return model.Reply{}, model.Refuse(model.NotFound, "%s has no trigger %q", j.Key, c.Trigger)
	case c.At.After(s.now) || !t.Next.IsZero() && !c.At.Before(t.Next):
		return model.Reply{}, model.Refuse(model.Conflict, "%s is still to run %s by itself", j.Key, event.FormatTime(c.At))
	}
	if c.Backfill != "" {
		if j.LastBackfill != c.Backfill && j.LastBackfill != c.PreviousBackfill {
			return model.Reply{}, &model.Refusal{Kind: model.Conflict, Stale: true, Message: "another backfill of " + j.Key + " was queued at the same time; try again"}
		}
		j.LastBackfill = c.Backfill
	}
	at := model.FromMillis(c.At.UnixMilli())
	d := &model.Detail{Data: t.def.Own, Priority: t.def.Priority, Backfill: true, PreviousAt: t.timeBefore(at)}
	d.NextAt, _ = t.grid().Next(at)
	if t.Added != nil {
		d.Inputs = t.Added.Inputs
	}
	record := s.request(j, t.label(), at, d)
	s.push(j, record)
	return model.Reply{Changed: true, Runs: []event.RunID{record.ID}}, nil
}

func (s *State) sawFiles(j *job, c *model.Command) (model.Reply, error) {
	cause := causeOf(j.def, c.Trigger)
	if cause == nil {
		return model.Reply{}, model.Refuse(model.NotFound, "%s has no trigger %q", j.Key, c.Trigger)
	}
	if len(s.movingFrom(j)) > 0 {
		return model.Reply{}, model.Refuse(model.Conflict, "%s was renamed, and its seen files are still being moved", j.Key)
	}
	if len(c.Files) > 0 && slices.Contains(j.PausedTriggers, cause.Label) {
		return model.Reply{}, model.Refuse(model.Conflict, "%s:%s is paused", j.Key, cause.Label)
	}
	for _, file := range c.Files {
		file.Job = j.Key
		if file.Stamp != "" {
			s.queueFile(j, cause, &file)
		}
		file.PresentSince = time.Time{}
		s.out.Changes.Files = append(s.out.Changes.Files, file)
	}
	return model.Reply{Changed: true}, nil
}

func (s *State) queueFile(j *job, cause *config.RequestTrigger, file *model.SeenFile) {
	record := s.request(j, cause.Label, s.now, &model.Detail{File: file.Path, Stamp: file.Stamp, Data: cause.Own, Priority: cause.Priority})
	if !s.skipsRestoredFile(file) {
		s.push(j, record)
		return
	}
	record.End(model.Skipped, event.ReasonRestored, s.now)
	s.write(&record)
	s.emitRun(event.FireSkipped, &record).Count = 1
}

func (s *State) cancelAsked(c *model.Command, known *knownRequests) (model.Reply, error) {
	if c.Run != 0 {
		record, ok := known.byID[c.Run]
		if !ok {
			return model.Reply{}, model.Refuse(model.NotFound, "no run %s", c.Run)
		}
		return s.cancelRecord(record, known), nil
	}
	j := s.jobs[c.Job]
	if j == nil || j.RenamedTo != "" {
		_, err := s.liveJob(c.Job)
		return model.Reply{}, err
	}
	if c.Key != "" {
		record, ok := known.newestWithKey(j, c.Key)
		if !ok {
			return model.Reply{}, model.Refuse(model.NotFound, "%s has no request with the key %q", j.Key, c.Key)
		}
		return s.cancelRecord(record, known), nil
	}
	reply := model.Reply{Changed: len(j.runs) > 0}
	for _, r := range slices.Clone(j.runs) {
		s.cancel(r, event.ReasonOperator)
		reply.Runs = append(reply.Runs, r.record.ID)
	}
	return reply, nil
}

func (s *State) cancelRecord(record model.Run, known *knownRequests) model.Reply {
	reply := model.Reply{Changed: true, Runs: []event.RunID{record.ID}}
	if r := s.runs[record.ID]; r != nil {
		s.cancel(r, event.ReasonOperator)
	} else if reply.Changed = record.Status == model.Queued; reply.Changed {
		record = s.dismiss(s.job(record.Job), record, model.Cancelled, event.ReasonOperator)
		s.freeKey(&record)
		s.emitRun(event.RunCancelled, &record)
		known.note(record)
	}
	return reply
}
