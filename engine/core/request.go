package core

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// The labels of the runs that are asked for by hand.
const (
	LabelManual = config.ManualTrigger
	LabelTimer  = "timer"
)

const maxKey = 1024

// knownRequests are the records that a step's commands name, as they stand.
type knownRequests struct {
	byID  map[event.RunID]Run
	byKey map[[2]string]event.RunID
}

func newKnownRequests(found []Run) *knownRequests {
	k := &knownRequests{map[event.RunID]Run{}, map[[2]string]event.RunID{}}
	for _, record := range found {
		k.note(record)
	}
	return k
}

func (k *knownRequests) note(record Run) {
	k.byID[record.ID] = record
	if record.Key != "" {
		k.byKey[[2]string{record.Job, record.Key}] = record.ID
	}
}

func (k *knownRequests) withKey(job, key string) (Run, bool) {
	record, ok := k.byID[k.byKey[[2]string{job, key}]]
	return record, ok
}

func (s *State) triggerByHand(j *job, c *Command, known *knownRequests) (Reply, error) {
	switch err := j.def.CheckInputs(c.Inputs); {
	case err != nil:
		return Reply{}, err
	case j.listener:
		return Reply{}, refuse(Invalid, "%s is a listener, which only events run; `sidereal try` tries one", j.Key)
	case j.OnlyWatches:
		return Reply{}, refuse(Invalid, "%s runs only for a watched file; touch one to run it again, or use `sidereal try --file`", j.Key)
	case len(c.Key) > maxKey || !utf8.ValidString(c.Key) || strings.ContainsRune(c.Key, 0):
		return Reply{}, refuse(Invalid, "a key must be text of at most %d bytes", maxKey)
	case !c.At.IsZero() && (c.At.Year() < 1971 || c.At.Year() > 9998):
		return Reply{}, refuse(Invalid, "a timer's year must be from 1971 to 9998")
	}
	old, used := known.withKey(j.Key, c.Key)
	if used && old.Status != Queued {
		return Reply{Runs: []event.RunID{old.ID}}, nil
	}
	record := s.request(j, LabelManual, s.now, &Detail{Inputs: c.Inputs, Priority: j.def.Priority})
	if !c.At.IsZero() {
		at := instant(c.At.Add(time.Millisecond - 1).UnixMilli())
		record.Trigger, record.ScheduledAt, record.LastAt, record.DueAt = LabelTimer, at, at, at
		record.Detail.Asked = time.Time{}
	} else if j.Paused {
		record.DueAt, record.Detail.Forced = forcedDue(), true
	}
	if record.Key = c.Key; used {
		s.pull(j, &old)
		record.ID = old.ID
	}
	s.push(j, record)
	known.note(record)
	return Reply{Changed: true, Moved: used, Runs: []event.RunID{record.ID}}, nil
}

func (s *State) backfill(j *job, c *Command) (Reply, error) {
	t := j.trigger(c.Trigger)
	switch {
	case t == nil:
		return Reply{}, refuse(NotFound, "%s has no trigger %q", j.Key, c.Trigger)
	case c.At.After(s.now) || !t.Next.IsZero() && !c.At.Before(t.Next):
		return Reply{}, refuse(Conflict, "%s is still to run %s by itself", j.Key, event.FormatTime(c.At))
	}
	at := instant(c.At.UnixMilli())
	d := &Detail{Data: t.def.Own, Priority: t.def.Priority, Backfill: true, PreviousAt: t.timeBefore(at)}
	if d.NextAt, _ = t.grid().Next(at); t.Added != nil {
		d.Inputs = t.Added.Inputs
	}
	record := s.request(j, t.label(), at, d)
	s.push(j, record)
	return Reply{Changed: true, Runs: []event.RunID{record.ID}}, nil
}

func (s *State) sawFiles(j *job, c *Command) (Reply, error) {
	cause := causeOf(j.def, c.Trigger)
	if cause == nil {
		return Reply{}, refuse(NotFound, "%s has no trigger %q", j.Key, c.Trigger)
	}
	if slices.Contains(j.PausedTriggers, cause.Label) {
		return Reply{}, refuse(Conflict, "%s:%s is paused", j.Key, cause.Label)
	}
	for _, file := range c.Files {
		if file.Job = j.Key; file.Stamp != "" {
			s.push(j, s.request(j, cause.Label, s.now, &Detail{File: file.Path, Data: cause.Own, Priority: cause.Priority}))
		}
		s.out.Changes.Files = append(s.out.Changes.Files, file)
	}
	return Reply{Changed: true}, nil
}

func (s *State) cancelAsked(c *Command, known *knownRequests) (Reply, error) {
	if c.Run != 0 {
		record, ok := known.byID[c.Run]
		if !ok {
			return Reply{}, refuse(NotFound, "no run %s", c.Run)
		}
		return s.cancelRecord(record, known), nil
	}
	j := s.jobs[c.Job]
	if j == nil {
		_, err := s.liveJob(c.Job)
		return Reply{}, err
	}
	if c.Key != "" {
		record, ok := known.withKey(j.Key, c.Key)
		if !ok {
			return Reply{}, refuse(NotFound, "%s has no request with the key %q", j.Key, c.Key)
		}
		return s.cancelRecord(record, known), nil
	}
	reply := Reply{Changed: len(j.runs) > 0}
	for _, r := range slices.Clone(j.runs) {
		s.cancel(r, event.ReasonOperator)
		reply.Runs = append(reply.Runs, r.record.ID)
	}
	return reply, nil
}

func (s *State) cancelRecord(record Run, known *knownRequests) Reply {
	reply := Reply{Changed: true, Runs: []event.RunID{record.ID}}
	if r := s.runs[record.ID]; r != nil {
		s.cancel(r, event.ReasonOperator)
	} else if reply.Changed = record.Status == Queued; reply.Changed {
		record = s.dismiss(s.job(record.Job), record, Cancelled, event.ReasonOperator)
		s.emitRun(event.RunCancelled, &record)
		known.note(record)
	}
	return reply
}
