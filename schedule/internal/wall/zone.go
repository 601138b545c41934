package wall

import "time"

// maxOffset is longer than any zone's offset, and than any clock change.
const maxOffset = Day + Hour

// A ZonePeriod is a range of instants in which a zone has one offset. The next period may have the same offset.
type ZonePeriod struct {
	From, Until int64
	Offset      int64 // wall time minus instant
}

// ZonePeriodAt returns the period that contains the instant t.
func ZonePeriodAt(zone *time.Location, t int64) ZonePeriod {
	period := ZonePeriod{From: -Never, Until: Never}
	if zone == time.UTC {
		return period
	}
	local := time.UnixMilli(t).In(zone)
	_, offset := local.Zone()
	period.Offset = int64(offset) * Second
	from, until := local.ZoneBounds()
	if !from.IsZero() {
		period.From = from.UnixMilli()
	}
	if !until.IsZero() {
		period.Until = until.UnixMilli()
	}
	// Past a zone's listed changes, ZoneBounds ends a leap year a day early.
	if period.Until <= t {
		period.Until = Midnight(t) + Day
	}
	return period
}

// FromInstant returns the wall time at the instant t.
func FromInstant(zone *time.Location, t int64) int64 {
	_, offset := time.UnixMilli(t).In(zone).Zone()
	return t + int64(offset)*Second
}

// ToInstant returns the instant at which the clock first reaches w. That is the end of the gap for
// a skipped wall time, and the first occurrence of a repeated one.
func ToInstant(zone *time.Location, w int64) int64 {
	period := periodReaching(zone, w)
	return max(w-period.Offset, period.From)
}

func periodReaching(zone *time.Location, w int64) ZonePeriod {
	period := ZonePeriodAt(zone, w-maxOffset)
	for w-period.Offset >= period.Until {
		period = ZonePeriodAt(zone, period.Until)
	}
	return period
}

// FirstUnreached returns the earliest wall time that the clock has not reached before the instant
// t, which must be in the period. That is normally the wall time at t. It is earlier at the end of
// a gap, and later during the second occurrence of repeated times.
func (p ZonePeriod) FirstUnreached(zone *time.Location, t int64) int64 {
	if t-p.From > maxOffset {
		return t + p.Offset
	}
	before := FromInstant(zone, p.From-1) + 1
	if t == p.From {
		return before
	}
	return max(before, t+p.Offset)
}

// An Occurrence says when the clock shows a wall time.
type Occurrence struct {
	At       int64 // the result of [ToInstant]
	RepeatAt int64 // the second occurrence, or Never
	Skipped  bool  // the wall time lies in a gap, which ends at At
	ValidFor int64 // for how long the following wall times are skipped, repeated or normal in the same way
}

// Locate returns when the wall time w occurs.
func Locate(zone *time.Location, w int64) Occurrence {
	period := periodReaching(zone, w)
	t := w - period.Offset
	if t < period.From {
		return Occurrence{At: period.From, RepeatAt: Never, Skipped: true, ValidFor: period.From - t}
	}
	occurrence := Occurrence{At: t, RepeatAt: Never, ValidFor: min(period.Until-t, Day)}
	if period.Until-t > Day+maxOffset {
		return occurrence
	}
	if again := w - ZonePeriodAt(zone, period.Until).Offset; again >= period.Until {
		occurrence.RepeatAt = again
	} else {
		occurrence.ValidFor = min(occurrence.ValidFor, period.Until-again)
	}
	return occurrence
}
