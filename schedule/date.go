package schedule

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

const dateRemedy = "write year-month-day, as in 2027-12-24"

var (
	// dateField matches a number, which may be an ordinal, or a word.
	dateField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(\d{1,8})(?:st|nd|rd|th)?|[a-z]+`)
	})
	// dateShape matches text that has only fields and separators.
	dateShape = regexp.MustCompile(`(?i)^[a-z\d][a-z\d ,./–-]*$`)
)

// dateFields is a date as typed, before the order of its numbers is known.
type dateFields struct {
	numbers []string
	month   time.Month // Zero unless it is given by name.
	weekday string     // The name of a weekday that comes first, or empty.
}

func splitDate(text string) (f dateFields, ok bool) {
	if !dateShape.MatchString(text) {
		return f, false
	}
	for i, match := range dateField().FindAllStringSubmatch(text, -1) {
		month, isMonth := words.Month(match[0])
		weekday, isWeekday := words.Weekday(match[0])
		switch {
		case match[1] != "":
			f.numbers = append(f.numbers, match[1])
		case isMonth && f.month == 0:
			f.month = month
		case isWeekday && i == 0:
			f.weekday = weekday.String()
		default:
			return f, false
		}
	}
	if f.month == 0 && len(f.numbers) == 1 && len(f.numbers[0]) == 8 {
		digits := f.numbers[0]
		f.numbers = []string{digits[:4], digits[4:6], digits[6:]}
	}
	return f, true
}

// count returns how many of year, month and day are given.
func (f dateFields) count() int {
	if f.month != 0 {
		return len(f.numbers) + 1
	}
	return len(f.numbers)
}

// IsDate reports whether text is a date with no time of day.
func IsDate(text string) bool {
	_, problem := parseDate(collapseSpaces(text))
	return problem == nil
}

// LooksLikeDate reports whether text starts like a date, even one that [ParseTime] rejects.
func LooksLikeDate(text string) bool {
	date, _, _ := splitDateTime(collapseSpaces(text))
	f, ok := splitDate(date)
	return ok && (f.count() == 2 || f.count() == 3)
}

// parseDate parses a date in any common order, and returns the wall time of its midnight. It
// rejects an ambiguous date.
func parseDate(text string) (int64, *Problem) {
	f, ok := splitDate(text)
	if !ok {
		return 0, invalid(text, "is not a date", dateRemedy)
	}
	n := f.numbers
	yearFirst := len(n) > 0 && len(n[0]) == 4
	yearLast := len(n) > 0 && len(n[len(n)-1]) == 4
	switch {
	case f.count() == 1 && yearFirst:
		return 0, invalid(text, "is only a year", "give the whole date, in quotes if it has a comma")
	case f.count() == 2 && !yearFirst && !yearLast:
		return 0, invalid(text, "has no year", dateRemedy)
	case f.count() != 3:
		return 0, invalid(text, "is not a date", dateRemedy)
	case !yearFirst && !yearLast:
		return 0, invalid(text, "has no four-digit year", dateRemedy)
	}
	year := atoi(n[0])
	rest := n[1:]
	if !yearFirst {
		year = atoi(n[len(n)-1])
		rest = n[:len(n)-1]
	}
	month := f.month
	day := atoi(rest[len(rest)-1])
	switch first := atoi(rest[0]); {
	case month != 0:
	case yearFirst || day > 12 || day == first:
		month = time.Month(first)
	case first > 12 || min(first, day) == 0:
		month = time.Month(day)
		day = first
	default:
		return 0, invalid(text, fmt.Sprintf("is ambiguous: it could be %d %s or %d %s", first, time.Month(day), day, time.Month(first)),
			fmt.Sprintf("write %04d-%02d-%02d or %04[1]d-%02[3]d-%02[2]d", year, day, first))
	}
	if !dateExists(year, month, day) {
		return 0, invalid(text, "is not a valid date", dateRemedy)
	}
	midnight := wall.FromDate(year, month, day)
	if actual := wall.Weekday(midnight).String(); f.weekday != "" && f.weekday != actual {
		return 0, invalid(text, "is a "+actual+", not a "+f.weekday, "correct the date or the weekday")
	}
	return midnight, nil
}

// parseAnnualDate reads month-day, or a day with the name of its month.
func parseAnnualDate(text string) (time.Month, int, *Problem) {
	const leapYear = 2000
	f, ok := splitDate(text)
	var month time.Month
	var day int
	switch n := f.numbers; {
	case !ok || f.weekday != "":
	case f.month != 0 && len(n) == 1:
		month = f.month
		day = atoi(n[0])
	case f.month != 0 || len(n) != 2:
	case text == n[0]+"-"+n[1]:
		month = time.Month(atoi(n[0]))
		day = atoi(n[1])
	default: // With another separator, either number can be the month.
		a, b := atoi(n[0]), atoi(n[1])
		month = time.Month(min(a, b))
		day = max(a, b)
		if a != b && month > 0 && day <= 12 {
			return 0, 0, invalid(text, fmt.Sprintf("is ambiguous: it could be %d %s or %d %s", a, time.Month(b), b, time.Month(a)),
				fmt.Sprintf("write month-day: %02d-%02d or %02[2]d-%02[1]d", b, a))
		}
	}
	if !dateExists(leapYear, month, day) {
		return 0, 0, invalid(text, "is not a day of the year", "write month-day, as in 12-24")
	}
	return month, day, nil
}

func dateExists(year int, month time.Month, day int) bool {
	return month >= time.January && month <= time.December && day >= 1 && day <= wall.DaysIn(year, month)
}

// atoi reads digits that a pattern has matched.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// dateTime captures a date, a time of day, and an offset.
var dateTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(.*?\d)(?:T|,? (?:at )?)(\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?| ?[ap]m)) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
})

// compactTime matches the start of 20270301T090000, whose time has no colons.
var compactTime = regexp.MustCompile(`^(\d{8}T\d\d)(\d\d)(\d\d)`)

// splitDateTime returns all of text as the date if it has no time of day.
func splitDateTime(text string) (date, clock, offset string) {
	parts := dateTime().FindStringSubmatch(compactTime.ReplaceAllString(text, "$1:$2:$3"))
	if parts == nil {
		return text, "", ""
	}
	return parts[1], strings.ToUpper(strings.ReplaceAll(parts[2], " ", "")), parts[3]
}
