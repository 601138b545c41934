package importer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// calendarEvent is the value of OnCalendar. Each list has the values that match, in ascending order.
// A time must match all of them, unlike in a crontab, where either the day or the weekday is enough.
type calendarEvent struct {
	// weekdays counts from Monday, which is 0.
	weekdays                                     []int
	years, months, days, hours, minutes, seconds []int
	// fromEnd makes days count from the end of the month, whose last day is 1.
	fromEnd     bool
	zone        string
	hadFraction bool
}

// The ranges of the parts of an event.
var (
	weekdayBounds = bounds{0, 6}
	yearBounds    = bounds{1970, 2199}
	monthBounds   = bounds{1, 12}
	dayBounds     = bounds{1, 31}
	fromEndBounds = bounds{1, 28}
	hourBounds    = bounds{0, 23}
	minuteBounds  = bounds{0, 59}
)

var weekdayNames = []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}

func expandShorthand(text string) string {
	switch strings.ToLower(text) {
	case "minutely":
		return "*:*"
	case "hourly":
		return "*:00"
	case "daily":
		return "00:00"
	case "weekly":
		return "Mon"
	case "monthly":
		return "*-01"
	case "quarterly":
		return "01,04,07,10-01"
	case "semiannually", "semi-annually", "biannually", "bi-annually":
		return "01,07-01"
	case "yearly", "annually", "anually": // systemd accepts this misspelling.
		return "01-01"
	}
	return text
}

var (
	eventParts = lazyRegexp(`^(?:([A-Za-z][A-Za-z,.-]*)(?: |$))?` + // The weekdays.
		`(?:(?:([\d*,./]+)-)?([\d*,./]+)([-~])([\d*,./]+)(?: |$))?` + // The date.
		`(?:([\d*,./]+):([\d*,./]+)(?::([\d*,./]+))?)?$`) // The time.
	eventItem      = lazyRegexp(`^(\d{1,9})(?:\.\.(\d{1,9}))?(?:/(\d{1,9}))?$`)
	secondFraction = lazyRegexp(`(\d)\.(\d+)`)
	zeroStep       = lazyRegexp(`/0+\.0*[1-9]\d*`)
)

func parseCalendarEvent(text string) (*calendarEvent, error) {
	e := new(calendarEvent)
	words := strings.Fields(text)
	if last := len(words) - 1; last > 0 && unicode.IsLetter(rune(words[last][0])) { // Looking up a name that is no zone is slow.
		if strings.EqualFold(words[last], "UTC") {
			words[last] = "UTC"
		}
		if _, err := schedule.LoadZone(words[last]); err == nil {
			e.zone = words[last]
			words = words[:last]
		}
	}
	text = expandShorthand(strings.Join(words, " "))
	if seconds, err := strconv.ParseUint(strings.TrimPrefix(text, "@"), 10, 40); err == nil && text[0] == '@' {
		text = time.Unix(int64(seconds), 0).UTC().Format(time.DateTime)
		e.zone = "UTC"
	}
	parts := eventParts().FindStringSubmatch(text)
	if parts == nil || text == "" {
		return nil, fmt.Errorf("%.80q is not a calendar event with a known time zone", text)
	}
	e.fromEnd = parts[4] == "~" && parts[5] != "*"
	days := dayBounds
	if e.fromEnd {
		days = fromEndBounds
	}
	seconds := secondFraction().ReplaceAllStringFunc(zeroStep().ReplaceAllString(parts[8], "/1.1"), func(match string) string {
		e.hadFraction = e.hadFraction || strings.Trim(match[len("0."):], "0") != ""
		return match[:1]
	})
	var err error
	e.weekdays, err = parseWeekdays(parts[1])
	for _, part := range []struct {
		into          *[]int
		text, omitted string
		bounds
	}{
		{&e.years, parts[2], "*", yearBounds}, {&e.months, parts[3], "*", monthBounds}, {&e.days, parts[5], "*", days},
		{&e.hours, parts[6], "0", hourBounds}, {&e.minutes, parts[7], "0", minuteBounds}, {&e.seconds, seconds, "0", minuteBounds},
	} {
		if part.text == "" {
			part.text = part.omitted
		}
		if err == nil {
			*part.into, err = part.parseValues(part.text)
		}
	}
	return e, err
}

func (b bounds) all() []int { return steps(b.low, b.high, 1) }

func (b bounds) size() int { return b.high - b.low + 1 }

func steps(from, to, step int) (values []int) {
	for v := from; v <= to; v += step {
		values = append(values, v)
	}
	return values
}

// parseValues parses *, or a list of items such as 5, 1..5, 0/15 and 8..18/2.
func (b bounds) parseValues(text string) (values []int, _ error) {
	if text == "*" {
		return b.all(), nil
	}
	for item := range strings.SplitSeq(text, ",") {
		found := eventItem().FindStringSubmatch(item)
		if found == nil {
			return nil, fmt.Errorf("%.80q is not a number, a range such as 1..5, or a repetition such as 0/15", item)
		}
		from := b.number(found[1])
		to := from
		step := 1
		if found[3] != "" {
			step, _ = strconv.Atoi(found[3]) // The pattern matches only numbers.
		}
		switch {
		case found[2] != "":
			to = b.number(found[2])
		case found[3] != "" && b == fromEndBounds && step > 0: // The repetition moves towards the end of the month.
			from = (to-1)%step + 1
		case found[3] != "":
			to = b.high
		}
		if from < b.low || to > b.high || from > to || step == 0 {
			return nil, fmt.Errorf("%.80q is not within %d..%d in ascending order, or repeats by 0", item, b.low, b.high)
		}
		values = append(values, steps(from, to, step)...)
		slices.Sort(values)
		values = slices.Compact(values)
	}
	return values, nil
}

// number parses digits. A year can have two.
func (b bounds) number(digits string) int {
	n, _ := strconv.Atoi(digits) // The pattern matches only numbers.
	switch {
	case b != yearBounds || n >= 100:
		return n
	case n < 70:
		return 2000 + n
	}
	return 1900 + n
}

func parseWeekdays(text string) (days []int, _ error) {
	if text == "" {
		return weekdayBounds.all(), nil
	}
	index := func(name string) int {
		return slices.IndexFunc(weekdayBounds.all(), func(day int) bool {
			return strings.EqualFold(name, weekdayNames[day]) || strings.EqualFold(name, time.Weekday((day+1)%7).String())
		})
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		first, last, isRange := strings.Cut(strings.Replace(item, "..", "-", 1), "-")
		if !isRange {
			last = first
		}
		if index(first) < 0 || index(last) < 0 {
			return nil, fmt.Errorf("%.80q is not a weekday or a name such as daily", item)
		}
		if index(first) > index(last) {
			return nil, errors.New("a range of weekdays cannot continue past Sunday")
		}
		days = append(days, steps(index(first), index(last), 1)...)
	}
	slices.Sort(days)
	return slices.Compact(days), nil
}

// occursFrom reports whether any day from start on matches.
func (e *calendarEvent) occursFrom(start time.Time) bool {
	start = start.Truncate(24 * time.Hour)
	first, _ := slices.BinarySearch(e.years, start.Year())
	for _, year := range e.years[first:] {
		for _, month := range e.months {
			for _, day := range e.days {
				date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
				if e.fromEnd {
					date = time.Date(year, time.Month(month+1), 1-day, 0, 0, 0, 0, time.UTC)
				}
				if int(date.Month()) == month && !date.Before(start) && slices.Contains(e.weekdays, (int(date.Weekday())+6)%7) {
					return true
				}
			}
		}
	}
	return false
}

// crons returns the expressions that together have the event's times from start on. If
// needsCalendar is set, they ignore the weekdays, because no expression can require both a day
// and a weekday.
func (e *calendarEvent) crons(start time.Time) (crons []string, needsCalendar bool) {
	anyWeekday := len(e.weekdays) == weekdayBounds.size()
	isOneWeek := len(e.days) == 7 && e.days[0]%7 == 1 && e.days[6] == e.days[0]+6
	switch {
	case !anyWeekday && len(e.days) == dayBounds.size():
		return []string{e.cron("*", formatRanges(e.weekdays, func(day int) string { return weekdayNames[day] }))}, false
	case !anyWeekday && isOneWeek && (!e.fromEnd || e.days[0] == 1):
		week := "#" + strconv.Itoa(e.days[0]/7+1)
		if e.fromEnd {
			week = "L"
		}
		for _, day := range e.weekdays {
			crons = append(crons, e.cron("*", strings.ToUpper(weekdayNames[day])+week))
		}
		return crons, false
	case e.fromEnd:
		for _, day := range e.days {
			single := *e
			single.days = []int{day}
			if single.occursFrom(start) { // A trigger whose times are all excluded is an error.
				crons = append(crons, e.cron(strings.TrimSuffix("L-"+strconv.Itoa(day-1), "-0"), "*"))
			}
		}
		return crons, !anyWeekday
	}
	return []string{e.cron(dayBounds.format(e.days), "*")}, !anyWeekday
}

// cron returns five fields, or Quartz's six or seven if the event has seconds or years. day or weekday must be *.
func (e *calendarEvent) cron(day, weekday string) string {
	fields := []string{minuteBounds.format(e.minutes), hourBounds.format(e.hours), day, monthBounds.format(e.months), weekday}
	anyYear := len(e.years) == yearBounds.size()
	if anyYear && slices.Equal(e.seconds, []int{0}) {
		return strings.Join(fields, " ")
	}
	if weekday == "*" {
		fields[weekdayField] = "?"
	} else {
		fields[dayField] = "?"
	}
	fields = slices.Insert(fields, 0, minuteBounds.format(e.seconds))
	if !anyYear {
		fields = append(fields, yearBounds.format(e.years))
	}
	return strings.Join(fields, " ")
}

// format writes values as a cron field.
func (b bounds) format(values []int) string {
	first, last := values[0], values[len(values)-1]
	if len(values) == b.size() {
		return "*"
	}
	if len(values) > 3 {
		switch step := values[1] - first; {
		case step == 1 || !slices.Equal(values, steps(first, last, step)):
		case first == b.low && last+step == b.high+1:
			return fmt.Sprintf("*/%d", step)
		default:
			return fmt.Sprintf("%d-%d/%d", first, last, step)
		}
	}
	return formatRanges(values, strconv.Itoa)
}

// formatRanges writes a list in which three or more consecutive values are a range.
func formatRanges(values []int, name func(int) string) string {
	var items []string
	for len(values) > 0 {
		length := 1
		for length < len(values) && values[length] == values[0]+length {
			length++
		}
		if length < 3 {
			length = 1
			items = append(items, name(values[0]))
		} else {
			items = append(items, name(values[0])+"-"+name(values[length-1]))
		}
		values = values[length:]
	}
	return strings.Join(items, ",")
}
