package schedule

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// Warnings lists what is valid but probably a mistake, for a trigger that is first loaded now.
func (s *Spec) Warnings(now time.Time) []Problem {
	var ws problems
	var cronWarnings []cron.Problem
	if s.cronWarnings != nil {
		cronWarnings = *s.cronWarnings
	}
	for _, warning := range cronWarnings {
		ws.add("cron", 0, &Problem{Cause: warning.Cause, Remedy: warning.Remedy})
	}
	bound := s.Bind(now)
	t := toMillis(now)
	switch {
	case bound.next(t, wall.End) != wall.Never:
	case bound.nextNominal(t) == wall.Never:
		s.warnOfNoTimesLeft(&ws, t)
		return ws
	case s.calendar != nil && !s.Blocked(now):
		ws.addf("exclude", "remove the trigger if its work is done", "calendar %q excludes all of the trigger's remaining times", s.calendar.name)
	}
	s.warnOfSkippedBounds(&ws)
	s.warnOfSkippedTime(&ws, bound, t)
	if s.calendar != nil {
		s.calendar.warnOfExpiredDates(&ws, wall.FromInstant(s.zone, t))
	}
	return ws
}

// Blocked reports whether a trigger that is first loaded now has future nominal times, and its
// calendar excludes all of them.
//
// It is false for a startup trigger, and for one that has had times and is near its end. Those
// only get a warning, so that a valid file does not become invalid as time passes.
func (s *Spec) Blocked(now time.Time) bool {
	if s.calendar == nil || s.Startup() {
		return false
	}
	bound := s.Bind(now)
	t := toMillis(now)
	if bound.nextNominal(t) == wall.Never || bound.next(t, wall.End) != wall.Never {
		return false
	}
	endless := bound.nextNominal(t+searchHorizon) != wall.Never
	return endless || bound.next(t-searchHorizon, t) == wall.Never
}

// ruleKey returns the YAML key that holds a repeating schedule.
func (s *Spec) ruleKey() string {
	if strings.HasPrefix(s.label, "every ") {
		return "every"
	}
	return "cron"
}

// warnOfNoTimesLeft adds a warning that explains why a schedule has no times left.
func (s *Spec) warnOfNoTimesLeft(ws *problems, now int64) {
	const remedy = "correct it, or remove the trigger if its work is done"
	switch {
	case s.kind == kindOnce:
		ws.addf("at", remedy, "%s is in the past", s.describeTime(s.start.resolve(now, s.zone)))
	case s.end.isSet() && s.end.resolve(now, s.zone) < now:
		ws.addf("end", remedy, "the trigger ended on %s", s.describeTime(s.end.resolve(now, s.zone)))
	case s.end.isSet():
		ws.addf("end", remedy, "no time is left before the end, on %s", s.describeTime(s.end.resolve(now, s.zone)))
	case s.times > 0 && s.start.isSet():
		ws.addf("times", remedy, "counting from start, all of its times are in the past")
	default:
		ws.addf(s.ruleKey(), remedy, "the schedule has no future times")
	}
}

func (s *Spec) warnOfSkippedBounds(ws *problems) {
	startKey := "start"
	if s.kind == kindOnce {
		startKey = "at"
	}
	for _, b := range [...]struct {
		key string
		instant
	}{{startKey, s.start}, {"end", s.end}} {
		if b.skipped {
			ws.addf(b.key, "write a time that exists on that day", "daylight saving skips this time, so it is read as %s", s.describeTime(b.ms))
		}
	}
}

// warnOfSkippedTime warns if daylight saving skips a nominal time in the next year. It does not
// warn if the schedule also fires in the hour before.
func (s *Spec) warnOfSkippedTime(ws *problems, bound *Schedule, now int64) {
	if !bound.usesWallTime {
		return
	}
	for period := wall.ZonePeriodAt(s.zone, now); period.Until < now+366*wall.Day; {
		next := wall.ZonePeriodAt(s.zone, period.Until)
		gap := span{period.Until + period.Offset, period.Until + next.Offset}
		if w := bound.nextPoint(gap.from); w < gap.until && bound.nextPoint(w-wall.Hour) >= gap.from {
			ws.addf(s.ruleKey(), "choose a time outside that gap, or timezone: UTC, if this matters",
				"daylight saving skips %s on %s, so that day it fires at %s",
				words.Clock(w-wall.Midnight(w)), toTime(w).Format("2 January 2006"), words.Clock(gap.until-wall.Midnight(gap.until)))
			return
		}
		period = next
	}
}

// warnOfExpiredDates warns of each calendar whose dates or entries are all before the wall time now.
func (c *Calendar) warnOfExpiredDates(ws *problems, now int64) {
	today := wall.Midnight(now)
	for _, l := range c.layers {
		if n := len(l.dates); n > 0 && l.dates[n-1].until <= today {
			ws.addf("exclude", "add future dates, or remove the old ones", "the dates of calendar %q ran out on %s",
				l.name, toTime(l.dates[n-1].until-1).Format(time.DateOnly))
		}
		for _, source := range l.sources {
			if last, ends := source.Last(); ends && wall.FromDate(last.Date()) < today {
				ws.addf("exclude", "add future entries", "the entries of calendar %q ran out on %s", l.name, last.Format(time.DateOnly))
			}
		}
	}
}
