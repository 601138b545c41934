package schedule

import (
	"iter"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// FromFinish reports whether the interval counts from the end of the previous run. A [Schedule] does not know of runs,
// so its times are those that the trigger has if runs take no time. Call [Schedule.Restart] when a run ends.
//
// If the calendar excludes a time of such an interval, the time is postponed until the calendar allows it, and the
// interval counts from there. Dropping the time could end the schedule, for example if a 24h interval reached an
// excluded hour.
func (s *Spec) FromFinish() bool { return s.fromFinish }

func (p *parser) readFrom() {
	s := p.spec
	switch from := strings.ToLower(collapseSpaces(p.From)); {
	case from == "":
	case from != "finish" && from != "schedule":
		p.add("from", 0, invalid(p.From, "is not a valid value for from", "write finish or schedule"))
	case p.kindUnknown:
	case s.kind == kindCron || s.kind == kindOnce:
		p.addf("from", "use every, or remove from", "from needs an interval, such as every: 5s")
	case from == "schedule":
	case p.Between != "" || len(p.Days) > 0:
		p.addf("from", "use exclude with a calendar that has hours or weekdays", "from: finish cannot be used with between or days, which give fixed times of day")
	case s.kind != kindElapsed:
		p.addf("from", "write every in hours or less, such as 24h", "from: finish counts elapsed time, so it cannot be used with days, weeks or months")
	case p.Times == 1:
		p.addf("from", "remove it, or raise times", "from: finish has no meaning for a single time")
	case s.onExcluded != skip:
		p.addf("on_excluded", "remove it", "on_excluded cannot be used with from: finish, where an excluded time waits until the calendar allows it")
	default:
		s.fromFinish = true
		s.label += " from finish"
	}
}

// postponedTimes yields the times before until, for an interval that counts from the finish and has a calendar. Each
// item is a series of evenly spaced times, and their number.
func (s *Schedule) postponedTimes(until int64) iter.Seq2[steps, int64] {
	return func(yield func(steps, int64) bool) {
		left := s.times
		if left == 0 {
			left = wall.Never
		}
		for t := s.grid.next(wall.First); left > 0; {
			series := steps{s.spec.calendar.allowed(t, s.spec.zone), s.spec.step}
			if series.first >= until {
				return
			}
			_, allowedUntil := s.excludes(series.first)
			n := min(series.before(min(allowedUntil, until)), left)
			if !yield(series, n) {
				return
			}
			left -= n
			t = series.first + n*series.step
		}
	}
}

// nextPostponed returns the first of postponedTimes in [from, until), or Never.
func (s *Schedule) nextPostponed(from, until int64) int64 {
	for series, n := range s.postponedTimes(until) {
		if series.before(from) < n {
			return series.next(from)
		}
	}
	return wall.Never
}

// spanPostponed returns the number of postponedTimes in [from, until), and the last of them if there are any.
func (s *Schedule) spanPostponed(from, until int64) (count, last int64) {
	for series, n := range s.postponedTimes(min(until, s.end)) {
		count += max(n-series.before(from), 0)
		last = series.first + (n-1)*series.step
	}
	return count, last
}

func (s *Schedule) postpones() bool { return s.spec.fromFinish && s.spec.calendar != nil }
