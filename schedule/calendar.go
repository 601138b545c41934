package schedule

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// A Source supplies a calendar with excluded periods, such as public holidays. It must be safe for
// concurrent use, and should cache expensive results.
type Source interface {
	// Periods returns the excluded periods that overlap that calendar year in
	// zone: sorted, merged and clipped to the year. All-day and zoneless entries
	// are read in zone. The caller must not change the slice.
	Periods(year int, zone *time.Location) []Period
	// Last returns the day of the last entry, or false if the entries never end.
	Last() (time.Time, bool)
	// Digest changes when the source's content changes.
	Digest() uint64
}

// A Period is a range of time. Until is exclusive.
type Period struct{ From, Until time.Time }

// A Calendar is a set of excluded times. It is immutable, and safe for concurrent use.
type Calendar struct {
	name   string
	digest uint64
	layers []layer // its own rules, and those of the calendars that it includes
}

// Name returns the name that the calendar was given.
func (c *Calendar) Name() string { return c.name }

// Digest changes when the excluded times change, including those of sources and included
// calendars. Names do not affect it. It is 0 for a nil calendar.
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

// A layer is one calendar's rules, and the zone in which they apply.
type layer struct {
	*rules
	zone *time.Location // nil means the trigger's zone
}

type rules struct {
	name      string
	dates     spans      // wall times
	annual    [13]uint32 // by month, a bit for each day
	monthdays uint32     // bit 0 is the last day
	weekdays  uint8      // bit 0 is Sunday
	hours     spans      // since midnight
	crons     []cron.Expr
	sources   []Source

	localPeriods spans // wall times
	fixedPeriods spans // instants

	cronDescriptions []string
}

// excludes reports whether the instant t is excluded. The answer stays the same at least until the
// returned instant. zone is the trigger's zone.
func (c *Calendar) excludes(t int64, zone *time.Location) (excluded bool, until int64) {
	v := exclusionResult{until: wall.Never}
	for _, l := range c.layers {
		v.add(l.excludes(t, cmp.Or(l.zone, zone)))
	}
	return v.excluded, v.until
}

// allowed returns the first instant at or after t that is not excluded, or Never.
func (c *Calendar) allowed(t int64, zone *time.Location) int64 {
	for limit := newSearchLimit(t, 0); t < wall.End && limit.allowsStep(t); {
		excluded, until := c.excludes(t, zone)
		if !excluded {
			return t
		}
		t = until
	}
	return wall.Never
}

// An exclusionResult combines the answers of several rules for one instant.
type exclusionResult struct {
	excluded bool
	until    int64
}

func (v *exclusionResult) add(excluded bool, until int64) {
	switch {
	case excluded && v.excluded:
		v.until = max(v.until, until)
	case excluded:
		*v = exclusionResult{true, until}
	case !v.excluded:
		v.until = min(v.until, until)
	}
}

func (r *rules) excludes(t int64, zone *time.Location) (excluded bool, until int64) {
	period := wall.ZonePeriodAt(zone, t)
	w := t + period.Offset
	midnight := wall.Midnight(w)
	dayEnd := min(midnight+wall.Day-period.Offset, period.Until)
	year, month, day := wall.Date(w)
	if r.excludesDay(w, year, month, day) {
		return true, dayEnd
	}
	v := exclusionResult{until: dayEnd}
	if covered, end := r.hours.covers(w - midnight); end != wall.Never {
		v.add(covered, min(midnight+end-period.Offset, dayEnd))
	}
	for i := range r.crons {
		covered, end := r.crons[i].Covers(w)
		v.add(covered, min(end-period.Offset, dayEnd))
	}
	if len(r.localPeriods)+len(r.fixedPeriods) > 0 {
		v.add(r.localPeriodCovers(t, zone))
		v.add(r.fixedPeriods.covers(t))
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
