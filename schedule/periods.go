package schedule

import (
	"sort"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

const periodRemedy = `write START/END, as in "2027-03-01 02:00/2027-03-01 04:00"`

// readPeriod adds a dated period. One with UTC offsets is a range of instants, and any other is a range of wall times.
func (r *rules) readPeriod(text string) *Problem {
	start, end, problem := parsePeriodBounds(text)
	if problem != nil {
		return problem
	}
	switch {
	case start.local != end.local:
		return invalid(text, "has a UTC offset on only one side", "give both times an offset, or neither")
	case end.dateOnly && !start.dateOnly:
		return invalid(text, "ends with a date alone, so it is unclear whether that day is included", "give the end a time of day")
	case end.dateOnly:
		end.ms += wall.Day
	}
	switch period := (span{start.ms, end.ms}); {
	case period.until <= period.from:
		return invalid(text, "does not end after it starts", "put the earlier time first")
	case start.local:
		r.localPeriods = append(r.localPeriods, period)
	default:
		r.fixedPeriods = append(r.fixedPeriods, period)
	}
	return nil
}

// parsePeriodBounds reads local times in UTC, so that they are wall times. A date may itself contain slashes, so the
// separator is the middle one.
func parsePeriodBounds(text string) (start, end instant, problem *Problem) {
	parts := strings.Split(text, "/")
	if len(parts)%2 != 0 {
		return start, end, invalid(text, "is not a period", periodRemedy)
	}
	start, problem = parsePeriodBound(strings.Join(parts[:len(parts)/2], "/"))
	if problem != nil {
		return start, end, problem
	}
	end, problem = parsePeriodBound(strings.Join(parts[len(parts)/2:], "/"))
	return start, end, problem
}

func parsePeriodBound(text string) (instant, *Problem) {
	text = strings.TrimSpace(text)
	if !LooksLikeDate(text) {
		return instant{}, invalid(text, "has no date, and a period needs one on each side", periodRemedy)
	}
	return parseDateTime(text, time.UTC)
}

// localPeriodCovers reports whether a local period holds the instant t, and when the answer may next change.
func (r *rules) localPeriodCovers(t int64, zone *time.Location) (covered bool, until int64) {
	periods := r.localPeriods
	i := sort.Search(len(periods), func(i int) bool { return periodEnd(zone, periods[i].until) > t })
	if i == len(periods) {
		return false, wall.Never
	}
	if from := wall.ToInstant(zone, periods[i].from); from > t {
		return false, from
	}
	return true, periodEnd(zone, periods[i].until)
}

// periodEnd returns the instant from which the clock never again shows a time before the wall time w. So a period that
// ends in a repeated hour lasts until the second occurrence of its end.
func periodEnd(zone *time.Location, w int64) int64 {
	switch last := wall.Locate(zone, w-1); {
	case last.Skipped:
		return last.At
	case last.RepeatAt != wall.Never:
		return last.RepeatAt + 1
	default:
		return last.At + 1
	}
}

func (r *rules) describePeriods() (items []string) {
	describe := func(ms int64) string { return toTime(ms).Format("2 January 2006 at ") + clockOf(toTime(ms)) }
	for _, p := range r.localPeriods {
		items = append(items, "from "+describe(p.from)+" until "+describe(p.until))
	}
	for _, p := range r.fixedPeriods {
		items = append(items, "from "+describe(p.from)+" UTC until "+describe(p.until)+" UTC")
	}
	return items
}
