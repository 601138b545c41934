package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A parent can report a range of missed or skipped times after another parent has failed for a time within that range.
// The follower already has a record of that time. This file splits the follower's record of the range around it.

// maxSplitTimes is the most times that a range may have in order to be split. Each time needs its own read of the store.
const maxSplitTimes = 100

// laterTimesToRead returns the times after the first of an arrival's range, so that the rows for those times are read.
// The parameter instances is the number of joins and partitions that the arrival applies to.
func (js *joins) laterTimesToRead(row *model.JoinRow, instances int) []time.Time {
	arrival := row.Arrival
	// No other parent had an outcome while the scheduler was down.
	if arrival == nil || arrival.Count < 2 || arrival.Count*int64(instances) > maxSplitTimes || arrival.Reason == event.ReasonDown {
		return nil
	}
	times := js.timesOfRange(&model.Run{Job: arrival.Job, ScheduledAt: row.At, LastAt: arrival.LastAt, Count: arrival.Count})
	return times[min(len(times), 1):]
}

// timesOfRange lists a record's scheduled times. It returns nil if there are too many, or if their schedule is unknown.
func (js *joins) timesOfRange(record *model.Run) (times []time.Time) {
	if record.Count > maxSplitTimes {
		return nil
	}
	schedule := js.jobs.scheduleOfRange(record)
	if schedule == nil {
		return nil
	}
	at := cursor.JustBefore(record.ScheduledAt)
	for range record.Count {
		at, _ = schedule.Next(at)
		times = append(times, at)
	}
	return times
}

// withoutRecordedTimes splits a new record for the checked row's Range, so that it leaves out the times that the
// follower has a skipped record for. It adds the intervals that no record then covers to Range.Uncovered.
func (p *joinPass) withoutRecordedTimes(c *joinCheck, record model.Run) (parts []model.Run) {
	if record.Count == 0 {
		return nil
	}
	var times []time.Time
	if p.hasLaterRowInRange(c) {
		times = p.timesOfRange(&record)
	}
	if times == nil {
		return []model.Run{record}
	}
	var previous, previousRecordEnd time.Time
	for _, at := range times {
		recordEnd := p.laterRowsRecordedThrough(c, at)
		isRecorded := !recordEnd.IsZero()
		followsUnrecorded := !previous.IsZero() && previousRecordEnd.IsZero()
		if !isRecorded && followsUnrecorded {
			parts[len(parts)-1].LastAt = at
			parts[len(parts)-1].Count++
			previous = at
			continue
		}
		if !isRecorded {
			record.ScheduledAt = at
			record.LastAt = at
			record.Count = 1
			parts = append(parts, record)
		}
		if !previous.IsZero() && previousRecordEnd.Before(at) {
			between := model.Stride{First: previous.UnixMilli() + 1, Last: at.UnixMilli() - 1, Step: 1}
			c.row.Range.Uncovered = append(slices.Clip(c.row.Range.Uncovered), between)
		}
		previous = at
		previousRecordEnd = recordEnd
	}
	return parts
}

// hasLaterRowInRange reports whether any parent has a row for a later time within the checked row's Range.
func (p *joinPass) hasLaterRowInRange(c *joinCheck) bool {
	for i := range c.after.Parents {
		_, later := p.nearest(c.key(&c.after.Parents[i], c.row.At))
		if later != nil && !later.At.After(c.row.Range.LastAt) {
			return true
		}
	}
	return false
}

// laterRowsRecordedThrough returns the last time of a skipped record that covers the given time, or zero if there is
// none. It considers only the records of rows that are later than the checked row.
func (p *joinPass) laterRowsRecordedThrough(c *joinCheck, at time.Time) (last time.Time) {
	for i := range c.after.Parents {
		row, _ := p.nearest(c.key(&c.after.Parents[i], at))
		if row != nil && row.At.After(c.row.At) && !row.leavesUncovered(at) && !row.GroupedAt.After(row.At) {
			last = cursor.Later(last, row.recordedThrough())
		}
	}
	if last.Before(at) {
		return time.Time{}
	}
	return last
}

// skipEndsOfShorterRanges records the last time of each shorter range of the checked row, if no record covers that time.
// That can happen if the shorter range is from another of the parent's schedules.
func (p *joinPass) skipEndsOfShorterRanges(c *joinCheck) {
	for _, shorter := range c.row.shorterRanges {
		at := shorter.LastAt
		if !c.row.leavesUncovered(at) {
			continue
		}
		var uncovered model.TimeSet
		for _, part := range c.row.Range.Uncovered {
			before := model.Stride{First: part.First, Last: min(part.Last, at.UnixMilli()-1), Step: 1}
			after := model.Stride{First: max(part.First, at.UnixMilli()+1), Last: part.Last, Step: 1}
			uncovered = append(uncovered, before, after)
		}
		c.row.Range.Uncovered = slices.DeleteFunc(uncovered, func(part model.Stride) bool { return part.First > part.Last })
		message := c.record.Parents[c.row.Index] + " " + shorter.Outcome
		p.writeSkippedJoin(c.joinInstance, model.Run{ScheduledAt: at, LastAt: at, Count: 1, Reason: event.ReasonUpstream, Error: message})
	}
}
