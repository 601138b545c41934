package service

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// maxRepairs bounds model.Rerun.Repairs.
const maxRepairs = 10

// work is what one run did, or would have done. Several records can be about the
// same work, such as a missed time, a backfill of it, and a rerun of that backfill.
type work struct {
	// source is the record to repeat, and at is one of its scheduled times.
	source model.Run
	at     time.Time
	// unsuccessful are the work's newest records that have not succeeded.
	unsuccessful []event.RunID
	// leftOut is empty if the work is to run. cause explains client.LeftOutRefused.
	leftOut client.LeftOutReason
	cause   string
	// run is the new run, or the run because of which the work is left out.
	run event.RunID
}

func (w *work) refuse(cause string) {
	w.leftOut = client.LeftOutRefused
	w.cause = cause
}

// apply updates the work from one of its records. The records must come newest first.
func (w *work) apply(record *model.Run, again bool) {
	if !record.CountsAsSuccess() && len(w.unsuccessful) < maxRepairs {
		w.unsuccessful = append(w.unsuccessful, record.ID)
	}
	switch {
	case again || w.leftOut != "":
	case !record.Status.Final():
		w.leftOut = client.LeftOutUnfinished
		w.run = record.ID
	case record.CountsAsSuccess() && (record.ID >= w.source.ID || record.FinishedAt.After(w.source.FinishedAt)):
		w.leftOut = client.LeftOutSucceeded
		w.run = record.ID
	}
}

// workKey is equal for the records of the same work.
type workKey struct {
	at        int64
	partition string
	triggerID model.TriggerID
	label     string
	// content is the watched file's path, what an alert is about, or a hash of the inputs that an after trigger passed on.
	content string
	// original identifies a manual run, a timer, or an event that is not an alert. Two of those are separate work even
	// if they look the same.
	original event.RunID
}

// triggerIndex finds a job's active triggers.
type triggerIndex struct {
	byID    map[model.TriggerID]*model.TriggerView
	byLabel map[string]*model.TriggerView
}

func indexTriggers(job *model.JobView) triggerIndex {
	index := triggerIndex{map[model.TriggerID]*model.TriggerView{}, map[string]*model.TriggerView{}}
	for i := range job.Triggers {
		t := &job.Triggers[i]
		if !t.RemovedAt.IsZero() {
			continue
		}
		if t.HasSchedule {
			index.byID[t.ID] = t
		}
		index.byLabel[t.Label] = cmp.Or(index.byLabel[t.Label], t)
	}
	return index
}

// keyOf returns the key of the work that a record did for one of its scheduled times.
func (x triggerIndex) keyOf(record *model.Run, at time.Time) workKey {
	key := workKey{at: at.UnixMilli(), partition: record.Partition}
	detail := cmp.Or(record.Detail, &model.Detail{})
	t := cmp.Or(x.byID[record.ScheduledBy()], x.byLabel[record.Trigger])
	scheduled := record.ScheduledBy() != 0 || why.IsBackfill(record)
	switch {
	case detail.File != nil:
		key.content = string(detail.File)
		key.label = record.Trigger
	case detail.Event != nil && detail.Event.Kind.IsAlert():
		// An undelivered alert is sent again in a new run, which has the same event time.
		e := detail.Event
		key.content = fmt.Sprintf("%q %q %q %q %q %d", e.Job, e.HealthKey, e.Plugin, e.Node, e.Note, e.Run)
		key.label = record.Trigger
	case t != nil && t.Follows != "":
		key.content = model.InputsDigest(detail.Inputs)
		key.label = record.Trigger
	case scheduled && t != nil:
		key.triggerID = t.ID
	case scheduled:
		key.label = record.Trigger
	default:
		key.original = originalOf(record)
	}
	return key
}

// originalOf returns the first record in the chain of reruns that ends with the given record.
func originalOf(record *model.Run) event.RunID {
	if record.RerunOf() != 0 {
		return record.Rerun().Original
	}
	return record.ID
}
