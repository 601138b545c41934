package schedule

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// Warnings lists what is legal but seldom meant, for a trigger first loaded now.
func (s *Spec) Warnings(now time.Time) []Problem {
	var ws problems
	for _, doubt := range s.doubts {
		ws.add("cron", 0, &Problem{Cause: doubt.Cause, Remedy: doubt.Remedy})
	}
	bound, t := s.Bind(now), toMillis(now)
	switch {
	case bound.next(t, wall.End) != wall.Never:
	case bound.nextNominal(t) == wall.Never:
		s.warnOver(&ws, t)
		return ws
	case s.calendar != nil && !s.Blocked(now):
		ws.addf("exclude", "remove the trigger if its work is done", "calendar %q leaves the trigger no time to come", s.calendar.name)
	}
	s.warnBounds(&ws)
	s.warnGap(&ws, bound, t)
	if s.calendar != nil {
		s.calendar.warnRunOut(&ws, wall.Reading(s.zone, t))
	}
	return ws
}

// Blocked reports whether a trigger first loaded now has nominal times to come,
// of which its calendar leaves none.
//
// So that a good file does not turn bad one day, that is only a warning for a
// startup trigger, and for one that has had times and is near its end.
func (s *Spec) Blocked(now time.Time) bool {
	if s.calendar == nil || s.Startup() {
		return false
	}
	bound, t := s.Bind(now), toMillis(now)
	if bound.nextNominal(t) == wall.Never || bound.next(t, wall.End) != wall.Never {
		return false
	}
	endless := bound.nextNominal(t+horizon) != wall.Never
	return endless || bound.next(t-horizon, t) == wall.Never
}

// ruleKey is the YAML key that holds a repeating schedule.
func (s *Spec) ruleKey() string {
	if strings.HasPrefix(s.label, "every ") {
		return "every"
	}
	return "cron"
}

// warnOver says why a schedule has no times left.
func (s *Spec) warnOver(ws *problems, now int64) {
	const remedy = "correct it, or remove the trigger if its work is done"
	switch {
	case s.kind == kindOnce:
		ws.addf("at", remedy, "%s is in the past", s.describeTime(s.start.resolve(now, s.zone)))
	case s.end.given() && s.end.resolve(now, s.zone) < now:
		ws.addf("end", remedy, "the trigger ended on %s", s.describeTime(s.end.resolve(now, s.zone)))
	case s.end.given():
		ws.addf("end", remedy, "no time is left before the end, on %s", s.describeTime(s.end.resolve(now, s.zone)))
	case s.times > 0 && s.start.given():
		ws.addf("times", remedy, "counted from start, the last of its times is in the past")
	default:
		ws.addf(s.ruleKey(), remedy, "the schedule has no times to come")
	}
}

func (s *Spec) warnBounds(ws *problems) {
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

// warnGap looks through the coming year for a nominal time that the clocks skip.
// A schedule with another time in the hour before is too dense for it to matter.
func (s *Spec) warnGap(ws *problems, bound *Schedule, now int64) {
	if !bound.onWall {
		return
	}
	for era := wall.EraAt(s.zone, now); era.Until < now+366*wall.Day; {
		next := wall.EraAt(s.zone, era.Until)
		gap := span{era.Until + era.Offset, era.Until + next.Offset}
		if w := bound.nextPoint(gap.from); w < gap.until && bound.nextPoint(w-wall.Hour) >= gap.from {
			ws.addf(s.ruleKey(), "choose a time outside that gap, or timezone: UTC, if this matters",
				"daylight saving skips %s on %s, so that day it fires at %s",
				words.Clock(w-wall.Midnight(w)), toTime(w).Format("2 January 2006"), words.Clock(gap.until-wall.Midnight(gap.until)))
			return
		}
		era = next
	}
}

// warnRunOut names the calendars whose dates or entries all lie before the reading now.
func (c *Calendar) warnRunOut(ws *problems, now int64) {
	today := wall.Midnight(now)
	for _, l := range c.layers {
		if n := len(l.dates); n > 0 && l.dates[n-1].until <= today {
			ws.addf("exclude", "add the coming ones, or remove them", "the dates of calendar %q ran out on %s",
				l.name, toTime(l.dates[n-1].until-1).Format(time.DateOnly))
		}
		for _, source := range l.sources {
			if last, ends := source.Last(); ends && wall.Of(last.Date()) < today {
				ws.addf("exclude", "give it the coming ones", "the entries of calendar %q ran out on %s", l.name, last.Format(time.DateOnly))
			}
		}
	}
}
