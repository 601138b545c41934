package schedule

import (
	"slices"
	"sort"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// A Source supplies a calendar with excluded periods, such as public holidays.
// It must be safe for concurrent use, and cache what is slow to work out.
type Source interface {
	// Periods returns the excluded periods that overlap that calendar year in
	// zone: sorted, merged and clipped to the year. All-day and zoneless entries
	// are read in zone. The caller must not change the slice.
	Periods(year int, zone *time.Location) []Period
	// Last is the day on which its entries run out, if they do.
	Last() (time.Time, bool)
	// Digest changes with its content.
	Digest() uint64
}

// A Period is a stretch of time. Until is exclusive.
type Period struct{ From, Until time.Time }

// A Calendar is a set of excluded times. It is immutable, and safe for concurrent use.
type Calendar struct {
	name   string
	digest uint64
	layers []layer // its own rules, and those of all that it includes
}

// Name is the name that the calendar was given.
func (c *Calendar) Name() string { return c.name }

// Digest changes with what the calendar, its sources and the calendars that it
// includes exclude, but not with their names. It is 0 for nil.
func (c *Calendar) Digest() uint64 {
	if c == nil {
		return 0
	}
	return c.digest
}

// HasSources reports whether it, or a calendar that it includes, has a [Source].
func (c *Calendar) HasSources() bool {
	return slices.ContainsFunc(c.layers, func(l layer) bool { return len(l.sources) > 0 })
}

// A layer is the rules of one calendar with the zone in which they are read.
type layer struct {
	*rules
	zone *time.Location // nil: the trigger's
}

type rules struct {
	name      string
	dates     spans      // of readings
	annual    [13]uint32 // by month, a bit for each day
	monthdays uint32     // bit 0 is the last day
	weekdays  uint8      // bit 0 is Sunday
	hours     spans      // since midnight
	crons     []cron.Expr
	sources   []Source

	cronDescriptions []string
}

// excludes reports whether the instant t is excluded, and a later instant until
// which the answer stays the same. zone is the trigger's.
func (c *Calendar) excludes(t int64, zone *time.Location) (excluded bool, until int64) {
	v := verdict{until: wall.Never}
	for _, l := range c.layers {
		if l.zone != nil {
			v.add(l.excludes(t, l.zone))
		} else {
			v.add(l.excludes(t, zone))
		}
	}
	return v.excluded, v.until
}

// allowed is the first instant at or after t that is not excluded, or Never.
func (c *Calendar) allowed(t int64, zone *time.Location) int64 {
	for search := newSearch(t, 0); t < wall.End && search.goesOn(t); {
		excluded, until := c.excludes(t, zone)
		if !excluded {
			return t
		}
		t = until
	}
	return wall.Never
}

// A verdict is the union of several rules' answers for one moment.
type verdict struct {
	excluded bool
	until    int64
}

func (v *verdict) add(excluded bool, until int64) {
	switch {
	case excluded && v.excluded:
		v.until = max(v.until, until)
	case excluded:
		*v = verdict{true, until}
	case !v.excluded:
		v.until = min(v.until, until)
	}
}

func (r *rules) excludes(t int64, zone *time.Location) (excluded bool, until int64) {
	era := wall.EraAt(zone, t)
	w := t + era.Offset
	midnight := wall.Midnight(w)
	dayEnd := min(midnight+wall.Day-era.Offset, era.Until)
	year, month, day := wall.Date(w)
	if r.excludesDay(w, year, month, day) {
		return true, dayEnd
	}
	v := verdict{until: dayEnd}
	if covered, end := r.hours.covers(w - midnight); end != wall.Never {
		v.add(covered, min(midnight+end-era.Offset, dayEnd))
	}
	for i := range r.crons {
		covered, end := r.crons[i].Covers(w)
		v.add(covered, min(end-era.Offset, dayEnd))
	}
	for _, source := range r.sources {
		v.add(periodsCover(source.Periods(year, zone), t))
	}
	return v.excluded, v.until
}

func (r *rules) excludesDay(w int64, year int, month time.Month, day int) bool {
	listed, _ := r.dates.covers(w)
	return listed || r.weekdays>>wall.Weekday(w)&1 != 0 || (r.annual[month]|r.monthdays)>>day&1 != 0 ||
		r.monthdays&1 != 0 && day == wall.DaysIn(year, month)
}

func periodsCover(periods []Period, t int64) (covered bool, until int64) {
	i := sort.Search(len(periods), func(i int) bool { return periods[i].Until.UnixMilli() > t })
	if i == len(periods) {
		return false, wall.Never
	}
	if from := periods[i].From.UnixMilli(); from > t {
		return false, from
	}
	return true, periods[i].Until.UnixMilli()
}
