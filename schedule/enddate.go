package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// AmbiguousEnd returns a problem if end is a date with no time of day, and the trigger has future
// times on that day. It is unclear whether the user wants them to run. The Spec ends at the start
// of that day.
func (s *Spec) AmbiguousEnd(now time.Time) *Problem {
	if !s.end.dateOnly {
		return nil
	}
	dayEnd := wall.ToInstant(s.zone, wall.Midnight(wall.FromInstant(s.zone, s.end.ms))+wall.Day)
	first := max(s.end.ms, toMillis(now)) + 1
	// A relative schedule counts from its first load, which is not known here, so it may have any time.
	if !s.Relative() {
		endless := *s
		endless.end = instant{}
		first = endless.Bind(now).nextNominal(first)
	}
	if first >= dayEnd {
		return nil
	}
	date := toTime(s.end.ms).In(s.zone).Format(time.DateOnly)
	return &Problem{
		Key:    "end",
		Cause:  "end has no time of day, so it is unclear whether the times on " + date + " should run",
		Remedy: "write " + date + " 23:59:59 to include that day, or " + date + " 00:00 to stop at its start",
	}
}
