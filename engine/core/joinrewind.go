package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// withdrawSkippedJoin is called after the clock has jumped back to rewoundTo. It removes any later scheduled times from a
// join's skipped record, because its parents will have those times again.
func (c *clockWatcher) withdrawSkippedJoin(record *model.Run, rewoundTo time.Time) {
	switch {
	case record.Reason != event.ReasonUpstream || !record.LastAt.After(rewoundTo):
	case record.ScheduledAt.After(rewoundTo):
		c.batch.Changes.Withdrawn = append(c.batch.Changes.Withdrawn, record.ID)
	default:
		shortened := *record
		shortened.Job = c.jobs.currentKey(record.Job) // This step may have moved the record.
		shortened.Count = 1
		shortened.LastAt = record.ScheduledAt
		if times := c.scheduleOfRange(record); times != nil {
			shortened.Count, shortened.LastAt = times.Span(cursor.JustBefore(record.ScheduledAt), rewoundTo)
		}
		c.writeRecord(&shortened)
	}
}

// scheduleOfRange returns the schedule, among those of the job's ancestors, that has exactly the record's times, or nil.
func (c *clockWatcher) scheduleOfRange(record *model.Run) *schedule.Schedule {
	keys := []string{c.jobs.currentKey(record.Job)}
	for i, key := range growing(&keys) {
		if i == maxAncestorsVisited {
			break
		}
		j := c.jobs.byKey[key]
		if j == nil || !j.active() {
			continue
		}
		for _, parent := range j.def.Parents() {
			keys = append(keys, parent.Job)
		}
		if len(j.fanOut()) > 0 {
			j = j.fanOut()[0]
		}
		for t := range j.triggers.all() {
			if t.Spec == nil {
				continue
			}
			if count, last := t.AllTimes().Span(cursor.JustBefore(record.ScheduledAt), record.LastAt); count == record.Count && last.Equal(record.LastAt) {
				return t.AllTimes()
			}
		}
	}
	return nil
}
