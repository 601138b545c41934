package schedule

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// Describe returns an English description of when the trigger fires, such as "at 10:18 on the
// third Friday of every month (Europe/Berlin)".
func (s *Spec) Describe() string {
	// The stored digest of a job with a calendar covers this text, so rewording it would make
	// an upgrade report such jobs as edited.
	text := s.describeRule()
	if s.start.isSet() && s.kind != kindOnce {
		text += ", starting " + s.describeInstant(s.start)
	}
	if s.end.isSet() {
		text += ", ending " + s.describeInstant(s.end)
	}
	if s.times > 0 {
		text += ", " + words.Count(s.times, "time") + " in all"
	}
	if s.zoneMatters() || s.start.kind == absolute || s.end.kind == absolute {
		text += " (" + s.zoneName() + ")"
	}
	if s.calendar == nil {
		return text
	}
	text += ", except on " + s.calendar.name
	switch s.onExcluded {
	case earlier:
		text += ", moved to the nearest earlier day"
	case later:
		text += ", moved to the nearest later day"
	case skip:
	}
	return text
}

func (s *Spec) zoneName() string {
	switch {
	case s.zone == UnknownZone:
		return "unknown time zone"
	case s.zone.String() == "Local":
		return "local time"
	}
	return s.zone.String()
}

func (s *Spec) describeRule() string {
	switch s.kind {
	case kindCron:
		return s.expr.Describe()
	case kindElapsed:
		if s.fromFinish {
			return describeElapsed(s.step) + " after each run ends"
		}
		return everyElapsed(s.step)
	case kindWindow:
		return s.window.describe()
	case kindDays, kindMonths:
		return s.describeCalendarInterval()
	default:
		if s.Startup() {
			return "once each time the scheduler starts"
		}
		return "once, " + s.describeInstant(s.start)
	}
}

func everyElapsed(ms int64) string {
	length := describeElapsed(ms)
	if strings.Count(length, " ") == 1 {
		length = strings.TrimPrefix(length, "1 ")
	}
	return "every " + length
}

func (w *window) describe() string {
	text := everyElapsed(w.step)
	if w.opens == 0 && w.closes == lastSecond {
		text += " from midnight"
	} else {
		text += " from " + words.Clock(w.opens) + " to " + words.Clock(w.closes%wall.Day)
	}
	if w.closes > wall.Day {
		text += " the next day"
	}
	if w.days == everyWeekday {
		return text + ", every day"
	}
	return text + ", on " + words.Weekdays(w.days)
}

func (s *Spec) describeCalendarInterval() string {
	start := toTime(s.start.ms).In(s.zone)
	var text, on string
	switch {
	case s.kind == kindDays && s.step%7 == 0:
		text = words.Every(s.step/7, "week")
		on = " on " + start.Weekday().String()
	case s.kind == kindDays:
		text = words.Every(s.step, "day")
	case s.step%12 == 0:
		text = words.Every(s.step/12, "year")
		on = start.Format(" on 2 January")
	default:
		text = words.Every(s.step, "month")
		on = " on the " + words.Ordinal(start.Day())
	}
	if s.start.kind != absolute {
		return text
	}
	if s.kind == kindMonths && start.Day() > 28 && (s.step%12 != 0 || start.Month() == time.February) {
		on += " (or the last day of a shorter month)"
	}
	return text + on + " at " + clockOf(start)
}

func clockOf(t time.Time) string {
	if t.Second() == 0 && t.Nanosecond() == 0 {
		return t.Format("15:04")
	}
	return t.Format("15:04:05.999")
}

func (s *Spec) describeInstant(i instant) string {
	switch {
	case i.kind == absolute:
		return "on " + s.describeTime(i.ms)
	case i.kind == nextMinute:
		return "at the first full minute after it is first loaded"
	case i.kind == nextHour:
		return "at the first full hour after it is first loaded"
	case i.ms > 0:
		return describeElapsed(i.ms) + " after it is first loaded"
	case i.ms < 0:
		return describeElapsed(-i.ms) + " before it is first loaded"
	}
	return "when it is first loaded"
}

func (s *Spec) describeTime(ms int64) string {
	t := toTime(ms).In(s.zone)
	return t.Format("2 January 2006 at ") + clockOf(t)
}
