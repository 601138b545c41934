package wall

import "time"

// reach is longer than any zone's offset, and than any clock change.
const reach = Day + Hour

// An Era is a stretch of instants through which a zone keeps one offset. The
// next era may have the same offset.
type Era struct {
	From, Until int64
	Offset      int64 // reading minus instant
}

// EraAt is the era that holds the instant t.
func EraAt(zone *time.Location, t int64) Era {
	era := Era{From: -Never, Until: Never}
	if zone == time.UTC {
		return era
	}
	local := time.UnixMilli(t).In(zone)
	_, offset := local.Zone()
	era.Offset = int64(offset) * Second
	from, until := local.ZoneBounds()
	if !from.IsZero() {
		era.From = from.UnixMilli()
	}
	if !until.IsZero() {
		era.Until = until.UnixMilli()
	}
	// Past a zone's listed changes, ZoneBounds ends a leap year a day early.
	if era.Until <= t {
		era.Until = Midnight(t) + Day
	}
	return era
}

// Reading is what the clock shows at the instant t.
func Reading(zone *time.Location, t int64) int64 {
	_, offset := time.UnixMilli(t).In(zone).Zone()
	return t + int64(offset)*Second
}

// Instant is when the clock first reaches the reading w: the end of the gap for
// a reading that is skipped, the first occurrence of one that is repeated.
func Instant(zone *time.Location, w int64) int64 {
	era := eraReaching(zone, w)
	return max(w-era.Offset, era.From)
}

func eraReaching(zone *time.Location, w int64) Era {
	era := EraAt(zone, w-reach)
	for w-era.Offset >= era.Until {
		era = EraAt(zone, era.Until)
	}
	return era
}

// Unreached is the lowest reading that the clock has not reached before the
// instant t, which lies in the era. That is the reading at t, except at the end
// of a gap, where it is lower, and in the second copy of a repeat.
func (e Era) Unreached(zone *time.Location, t int64) int64 {
	if t-e.From > reach {
		return t + e.Offset
	}
	before := Reading(zone, e.From-1) + 1
	if t == e.From {
		return before
	}
	return max(before, t+e.Offset)
}

// A Place says when the clock shows a reading.
type Place struct {
	At      int64 // as [Instant] gives it
	Again   int64 // the second occurrence, or Never
	Skipped bool  // the reading lies in a gap, which ends at At
	Holds   int64 // for this long, the readings that follow are of the same kind
}

// Locate finds the reading w in real time.
func Locate(zone *time.Location, w int64) Place {
	era := eraReaching(zone, w)
	t := w - era.Offset
	if t < era.From {
		return Place{At: era.From, Again: Never, Skipped: true, Holds: era.From - t}
	}
	place := Place{At: t, Again: Never, Holds: min(era.Until-t, Day)}
	if era.Until-t > Day+reach {
		return place
	}
	if again := w - EraAt(zone, era.Until).Offset; again >= era.Until {
		place.Again = again
	} else {
		place.Holds = min(place.Holds, era.Until-again)
	}
	return place
}
