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
	// A record from before the jump can be in the future too. Its parent may have run, so it is kept.
	predatesJump := record.Count == 1 && record.FinishedAt.Sub(rewoundTo) < cursor.ClockJump
	if record.Reason != event.ReasonUpstream || !record.LastAt.After(rewoundTo) || predatesJump {
		return
	}
	shortened, remains := c.truncateRecord(record, rewoundTo, func() *schedule.Schedule { return c.jobs.scheduleOfRange(record) })
	if remains {
		// The record also stands for the outcomes of other schedules in its range, so the range must still include them.
		shortened.LastAt = truncateToMillis(rewoundTo)
		c.writeRecord(&shortened)
	}
}

// rewind updates a row that was stored before the clock jumped back. The parameter is the current trusted time.
func (row *joinRow) rewind(trusted time.Time) {
	row.CheckedAt = cursor.Earlier(row.CheckedAt, trusted)
	// If the wrong clock had become trusted, the row cannot tell which of its times were in the future.
	if !row.Open && (!row.Ran || row.UpdatedAt.After(trusted)) {
		// The follower's record may have been withdrawn.
		row.Range = nil
		row.Skipped = false
	}
	if !row.Open && !row.Ran {
		row.Failures = nil // The parent may have this time again.
	}
	if row.At.After(row.UpdatedAt) {
		row.Skipped = false // The follower's skipped record was in the future, and has been withdrawn.
	}
	if r := row.Range; r != nil && r.Recorded && r.LastAt.After(row.UpdatedAt) {
		row.Range = nil // Its record has been shortened, so it no longer covers later outcomes.
	}
}

// scheduleOfRange returns the schedule, among those of the job's ancestors, that has exactly the record's times, or nil.
func (t *jobTable) scheduleOfRange(record *model.Run) *schedule.Schedule {
	keys := []string{t.currentKey(record.Job)}
	for i, key := range growing(&keys) {
		if i == maxAncestorsVisited {
			break
		}
		j := t.byKey[key]
		if j == nil || !j.active() {
			continue
		}
		for _, parent := range j.def.Parents() {
			keys = append(keys, parent.Job)
		}
		if len(j.fanOut()) > 0 {
			j = j.fanOut()[0]
		}
		for trigger := range j.triggers.all() {
			if trigger.Spec == nil {
				continue
			}
			times := trigger.TimesOfRange(record.ScheduledAt)
			first, _ := times.Next(cursor.JustBefore(record.ScheduledAt))
			count, last := times.Span(cursor.JustBefore(record.ScheduledAt), record.LastAt)
			if first.Equal(record.ScheduledAt) && count == record.Count && last.Equal(record.LastAt) {
				return times
			}
		}
	}
	return nil
}
