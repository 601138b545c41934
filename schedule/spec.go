package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

type kind uint8

const (
	kindOnce    kind = iota // at
	kindCron                // cron
	kindElapsed             // every, in hours or less
	kindWindow              // the same, with between or days
	kindDays                // every, in days or weeks
	kindMonths              // every, in months or years
)

// A direction is the step, in days, by which on_excluded moves a time.
type direction int8

const (
	earlier direction = -1
	skip    direction = 0
	later   direction = 1
)

// A Spec is a validated trigger. It is immutable, and safe for concurrent use.
type Spec struct {
	key, label   string
	zone         *time.Location
	calendar     *Calendar
	expr         cron.Expr // set for kindCron
	window       *window
	cronWarnings *[]cron.Problem // nil for most expressions; a pointer keeps the Spec small
	step         int64           // the interval of every, in milliseconds, days or months depending on kind
	start, end   instant         // for kindOnce, start holds the time
	times        int64
	kind         kind
	onExcluded   direction
	fromFinish   bool
}

// String returns a short label, as typed: "0 3 * * *", "every 2s", "at next-minute".
func (s *Spec) String() string { return s.label }

// Zone returns the zone that its times are read in.
func (s *Spec) Zone() *time.Location { return s.zone }

// Calendar returns the calendar whose times are excluded, or nil.
func (s *Spec) Calendar() *Calendar { return s.calendar }

// Elapsed returns the interval of an "every" in hours or less that has no between or days. Otherwise it returns 0.
func (s *Spec) Elapsed() time.Duration {
	if s.kind != kindElapsed {
		return 0
	}
	return toDuration(s.step)
}

// Times returns the total number of nominal times that was asked for, or 0 for no limit.
func (s *Spec) Times() int64 { return s.times }

// Startup reports whether this is `at: startup` or @reboot, which binds like `at: now`.
func (s *Spec) Startup() bool { return s.start.kind == atStartup }

// Relative reports whether the times depend on when the trigger was first loaded.
func (s *Spec) Relative() bool {
	if s.start.relative() || s.end.relative() {
		return true
	}
	anchored := s.kind == kindCron || s.kind == kindWindow
	return !s.start.isSet() && (s.times > 0 || !anchored)
}

// MinGap returns the shortest gap between two nominal times, ignoring clock changes. It returns 0
// if there is only one time.
func (s *Spec) MinGap() time.Duration {
	if s.times == 1 {
		return 0
	}
	var gap int64
	switch s.kind {
	case kindCron:
		gap = s.expr.MinGap()
	case kindElapsed:
		gap = s.step
	case kindWindow:
		gap = s.window.minGap()
	case kindDays:
		gap = s.step * wall.Day
	case kindMonths:
		gap = wall.Never
		for month := time.January; month <= time.December; month++ {
			for year := 2001; year <= 2004; year++ {
				gap = min(gap, wall.FromDate(year, month+time.Month(s.step), 1)-wall.FromDate(year, month, 1))
			}
		}
	case kindOnce:
	}
	return toDuration(gap)
}
