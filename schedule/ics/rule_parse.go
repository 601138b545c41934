package ics

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These limits bound the cost of expanding one year and of reading a file.
const (
	maxRules       = 10_000 // A rule that repeats within a day counts once for each time of day.
	maxTimesOfDay  = 96
	maxSearchSteps = 20_000_000
)

// ruleParser parses one RRULE. It keeps only the first error.
type ruleParser struct {
	property property
	parts    map[string]string // The parts that have not been read yet.
	err      error
}

// rule reads the RRULE of something that first occurs at start.
func (rd *reader) rule(p property, start timestamp) (*rule, error) {
	parser := newRuleParser(p)
	r := &rule{
		start:     start.wall,
		frequency: parser.frequency(),
		interval:  parser.count("INTERVAL", 1),
		last:      parser.until(start),
		times:     parser.times(start),
		weekStart: parser.weekStart(),
		weekdays:  parser.weekdays(),
		months:    parser.numbers("BYMONTH", 1, 12),
		weeks:     parser.numbers("BYWEEKNO", -53, 53),
		yearDays:  parser.numbers("BYYEARDAY", -366, 366),
		monthDays: parser.numbers("BYMONTHDAY", -31, 31),
		positions: parser.numbers("BYSETPOS", -366, 366),
	}
	count := parser.count("COUNT", 0)
	for _, name := range slices.Sorted(maps.Keys(parser.parts)) {
		parser.fail(fmt.Sprintf("has the unknown part %.40q", name), "correct or remove it")
	}
	for w := range r.weekdays {
		if w.nth != 0 && r.frequency < everyMonth {
			parser.fail("numbers a weekday, but is not monthly or yearly", "remove the number from BYDAY")
		}
	}
	rd.rules += len(r.times)
	if rd.rules > maxRules {
		parser.fail(fmt.Sprintf("exceeds the limit of %d repeating events", maxRules), "export a shorter range of dates")
	}
	if parser.err != nil {
		return nil, parser.err
	}
	r.takeDaysFromStart()
	if count == 0 {
		return r, nil
	}
	return r, rd.endAfter(r, count, p)
}

// takeDaysFromStart completes a rule that names no days.
func (r *rule) takeDaysFromStart() {
	if len(r.yearDays)+len(r.monthDays)+len(r.weekdays) > 0 {
		return
	}
	_, month, dayOfMonth := r.start.utc().Date()
	switch {
	case r.frequency == everyWeek || len(r.weeks) > 0:
		r.weekdays = map[nthWeekday]bool{{0, r.start.weekday()}: true}
	case r.frequency == everyYear && len(r.months) == 0:
		r.months = numbers{int(month): true}
		fallthrough
	case r.frequency != everyDay:
		r.monthDays = numbers{dayOfMonth: true}
	}
}

// endAfter turns a COUNT, which includes the start, into the rule's last time.
func (rd *reader) endAfter(r *rule, count int, p property) error {
	count--
	if count == 0 {
		r.last = r.start
	}
	for year := r.start.utc().Year(); count > 0 && dateOf(year, time.January, 1) <= r.last; year++ {
		times, err := rd.expandYear(r, year, p)
		if err != nil {
			return err
		}
		if count <= len(times) {
			r.last = times[count-1]
		}
		count -= len(times)
	}
	return nil
}

// expandYear returns a year's occurrences, and counts the work towards the file's limit.
func (rd *reader) expandYear(r *rule, year int, p property) ([]wallTime, error) {
	rd.searchSteps += 366 * len(r.times)
	if rd.searchSteps > maxSearchSteps {
		return nil, p.fail("makes the calendar exceed its limit of days to search", "end long rules with UNTIL, not COUNT")
	}
	return slices.Collect(r.between(dateOf(year, time.January, 1), dateOf(year+1, time.January, 1))), nil
}

// neutralParts have no effect on a rule. A COUNT below 1 is how some programs write a rule with no count.
var neutralParts = []string{"COUNT=0", "COUNT=-1", "RSCALE=GREGORIAN", "SKIP=OMIT"}

func newRuleParser(p property) *ruleParser {
	t := &ruleParser{property: p, parts: map[string]string{}}
	// Some programs escape a rule as if it were text, or repeat the property's name.
	rule := strings.NewReplacer(" ", "", `\`, "").Replace(strings.ToUpper(p.value))
	for part := range strings.SplitSeq(strings.TrimPrefix(rule, "RRULE:"), ";") {
		name, value, assigns := strings.Cut(part, "=")
		if assigns && value == "" || slices.Contains(neutralParts, part) {
			continue
		}
		if earlier, twice := t.parts[name]; twice && earlier != value {
			t.fail(fmt.Sprintf("has %.40q twice", name), "keep one")
		}
		if part != "" && !strings.HasPrefix(name, "X-") {
			t.parts[name] = value
		}
	}
	return t
}

func (t *ruleParser) fail(cause, remedy string) {
	if t.err == nil {
		t.err = t.property.fail(cause, remedy)
	}
}

func (t *ruleParser) take(name string) (string, bool) {
	value, ok := t.parts[name]
	delete(t.parts, name)
	return value, ok
}

func (t *ruleParser) frequency() frequency {
	value, _ := t.take("FREQ")
	f := frequency(slices.Index([]string{"DAILY", "WEEKLY", "MONTHLY", "YEARLY"}, value) + 1)
	if slices.Contains([]string{"HOURLY", "MINUTELY", "SECONDLY"}, value) {
		t.fail("repeats more often than daily", "exclude such times with the calendar's hours or cron key")
	} else if f == 0 {
		t.fail("has no valid FREQ", "use DAILY, WEEKLY, MONTHLY or YEARLY")
	}
	return f
}

func (t *ruleParser) count(name string, otherwise int) int {
	value, ok := t.take(name)
	if !ok {
		return otherwise
	}
	return t.number(name, value, 1, math.MaxInt32)
}

// number reads an integer in a range. If the range allows negative numbers, 0 is invalid.
func (t *ruleParser) number(name, value string, least, most int) int {
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most || n == 0 && least < 0 {
		remedy := fmt.Sprintf("use a number from %d to %d", least, most)
		if least < 0 {
			remedy += ", other than 0"
		}
		t.fail(fmt.Sprintf("has %.20q in %s", value, name), remedy)
	}
	return n
}

func (t *ruleParser) numbers(name string, least, most int) numbers {
	list, ok := t.take(name)
	if !ok {
		return nil
	}
	set := numbers{}
	for value := range listItems(list) {
		if n := t.number(name, value, least, most); t.err == nil {
			set[n] = true
		}
	}
	return set
}

func (t *ruleParser) weekday(name, value string) int {
	weekday := slices.Index([]string{"MO", "TU", "WE", "TH", "FR", "SA", "SU"}, value)
	if weekday < 0 {
		t.fail(fmt.Sprintf("has a day in %s that is not a weekday", name), "use MO, TU, WE, TH, FR, SA or SU")
	}
	return weekday
}

func (t *ruleParser) weekStart() int {
	value, ok := t.take("WKST")
	if !ok {
		return 0
	}
	return t.weekday("WKST", value)
}

func (t *ruleParser) weekdays() map[nthWeekday]bool {
	list, ok := t.take("BYDAY")
	if !ok {
		return nil
	}
	set := map[nthWeekday]bool{}
	for value := range listItems(list) {
		name := strings.TrimLeft(value, "+-0123456789")
		w := nthWeekday{weekday: t.weekday("BYDAY", name)}
		if name != value {
			w.nth = t.number("BYDAY", strings.TrimSuffix(value, name), -53, 53)
		}
		set[w] = true
	}
	return set
}

func (t *ruleParser) times(start timestamp) []wallTime {
	times := []wallTime{0}
	for _, part := range []struct {
		name  string
		unit  wallTime
		count int
	}{{"BYHOUR", hour, 24}, {"BYMINUTE", minute, 60}, {"BYSECOND", 1, 60}} {
		values := slices.Sorted(maps.Keys(t.numbers(part.name, 0, part.count-1)))
		if len(values) == 0 || start.isDate {
			values = []int{int(start.wall/part.unit) % part.count}
		}
		var finer []wallTime
		for _, coarse := range times {
			for _, value := range values {
				finer = append(finer, coarse+wallTime(value)*part.unit)
			}
		}
		times = finer
	}
	if len(times) > maxTimesOfDay {
		t.fail(fmt.Sprintf("repeats more than %d times a day", maxTimesOfDay), "exclude such times with the calendar's hours or cron key")
	}
	return times
}

// until returns the latest time, on the clock of start, at which an occurrence may begin.
func (t *ruleParser) until(start timestamp) wallTime {
	value, ok := t.take("UNTIL")
	if !ok {
		return forever
	}
	until, ok := parseTimestamp(value)
	switch {
	case !ok:
		t.fail("has an UNTIL that is not a date or time", timestampRemedy)
		return forever
	case until.isDate:
		return until.wall + day - 1
	case !start.isDate:
		return until.wallIn(start.zone)
	case until.zone != nil && until.wall%minute == 59:
		// Google writes the end of the last day, and Outlook writes its start.
		until.wall++
		return until.date() - day
	default:
		return until.date()
	}
}
