package schedule

import (
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// Describe returns English descriptions of what the calendar excludes, such as "all day on Sunday"
// and "22:00 to 06:00 on every day". A time is excluded if any item covers it.
func (c *Calendar) Describe() []string {
	var items []string
	for _, l := range c.layers {
		for _, item := range l.describe() {
			if l.zone != nil {
				item += " (" + l.zone.String() + ")"
			}
			if !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	return items
}

func (r *rules) empty() bool { return len(r.describe()) == 0 }

func (r *rules) describe() []string {
	var items []string
	addDays := func(days []string, suffix string) {
		if len(days) > 0 {
			items = append(items, "all day on "+words.List(days)+suffix)
		}
	}
	if r.weekdays != 0 {
		addDays([]string{words.Weekdays(r.weekdays)}, "")
	}
	addDays(r.describeDates(), "")
	addDays(r.describeAnnual(), " of every year")
	addDays(r.describeMonthdays(), " of every month")
	if len(r.hours) > 0 {
		items = append(items, words.List(r.describeHours())+" on every day")
	}
	items = append(items, r.describePeriods()...)
	items = append(items, r.cronDescriptions...)
	for _, source := range r.sources {
		items = append(items, describeSource(source))
	}
	return items
}

func (r *rules) describeDates() []string {
	const layout = "2 January 2006"
	var dates []string
	for _, s := range r.dates {
		text := toTime(s.from).Format(layout)
		if s.until-s.from > wall.Day {
			text += " to " + toTime(s.until-1).Format(layout)
		}
		dates = append(dates, text)
	}
	return dates
}

func (r *rules) describeAnnual() []string {
	var dates []string
	for month, days := range r.annual {
		dates = append(dates, words.Ranges(words.Members(uint64(days)), func(day int) string {
			return time.Date(2000, time.Month(month), day, 0, 0, 0, 0, time.UTC).Format("2 January")
		})...)
	}
	return dates
}

func (r *rules) describeMonthdays() []string {
	days := words.Ranges(words.Members(uint64(r.monthdays&^1)), func(day int) string { return "the " + words.Ordinal(day) })
	if r.monthdays&1 != 0 {
		days = append(days, "the last day")
	}
	return days
}

func (r *rules) describeHours() []string {
	hours := slices.Clone(r.hours)
	// A range that crosses midnight is stored as two.
	if last := len(hours) - 1; last > 0 && hours[0].from == 0 && hours[last].until == wall.Day {
		hours[last].until = hours[0].until
		hours = hours[1:]
	}
	var ranges []string
	for _, s := range hours {
		ranges = append(ranges, words.Clock(s.from)+" to "+words.Clock(s.until))
	}
	return ranges
}

// describeCron describes a calendar's cron expression. With five fields, it covers whole minutes.
func describeCron(text, description string) string {
	unit := "minute"
	if len(strings.Fields(text)) > 5 {
		unit = "second"
	}
	return "each " + unit + " that " + words.Quote(text) + " matches (" + description + ")"
}

// Described attaches to a source the text that [Calendar.Describe] uses for it.
func Described(source Source, description string) Source { return describedSource{source, description} }

type describedSource struct {
	Source
	description string
}

// CheckYear forwards to the source if that is a [LimitedSource].
func (d describedSource) CheckYear(year int) error {
	if limited, ok := d.Source.(LimitedSource); ok {
		return limited.CheckYear(year)
	}
	return nil
}

func describeSource(source Source) string {
	if described, ok := source.(describedSource); ok {
		return described.description
	}
	return "the periods of a source"
}
