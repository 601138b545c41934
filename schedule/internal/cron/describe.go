package cron

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// maxListedTimes is the maximum number of times of day that a description lists. Above that, it gives a rule.
const maxListedTimes = 6

// Describe describes in English when e matches.
func (e *Expr) Describe() string {
	clock := e.describeClock()
	if e.everyDay() && strings.Contains(clock, "every") {
		return clock
	}
	return clock + " " + e.describeDays()
}

func (e *Expr) describeClock() string {
	hours := words.Members(uint64(e.hours))
	minutes := words.Members(e.minutes)
	seconds := words.Members(e.seconds)
	switch {
	case e.PerDay() <= maxListedTimes:
		return "at " + words.List(e.clocks())
	case len(seconds) == 1 && len(minutes) == 1:
		return describeHourly(hours, uint(minutes[0]), uint(seconds[0]))
	}
	text, ofHour := describeWithinHour(minutes, seconds)
	switch step := stepOf(hours); {
	case e.EveryHour() && ofHour:
		return text + " of every hour"
	case e.EveryHour():
		return text
	case step > 1 && len(hours) > 2:
		from := clockAt(uint(hours[0]), 0, 0)
		to := clockAt(uint(hours[len(hours)-1]), 59, 0)
		return text + " in every " + words.Ordinal(step) + " hour from " + words.Clock(from) + " to " + words.Clock(to)
	case ofHour && len(hours) == 1:
		return text + " of the hour " + describeHours(hours, 0, clockAt(0, 59, 0))
	case ofHour:
		return text + " of each hour " + describeHours(hours, 0, clockAt(0, 59, 0))
	}
	first := clockAt(0, uint(minutes[0]), uint(seconds[0]))
	last := clockAt(0, uint(minutes[len(minutes)-1]), uint(seconds[len(seconds)-1]))
	return text + " " + describeHours(hours, first, last)
}

func (e *Expr) clocks() []string {
	var clocks []string
	for clock, ok := e.clockFrom(0); ok; clock, ok = e.clockFrom(uint(clock/1000) + 1) {
		clocks = append(clocks, words.Clock(clock))
	}
	return clocks
}

// cycleOf returns the step of values that stay evenly spaced when their field wraps around, or 0.
func cycleOf(values []int, span int) int64 {
	if step := stepOf(values); step*len(values) == span {
		return int64(step)
	}
	return 0
}

// describeHourly describes an expression that matches at most once in an hour.
func describeHourly(hours []int, m, s uint) string {
	at := func(h int) string { return words.Clock(clockAt(uint(h), m, s)) }
	switch step := stepOf(hours); {
	case len(hours) == 24 && m+s == 0:
		return "every hour, on the hour"
	case len(hours) == 24:
		return "every hour at " + strings.TrimPrefix(at(0), "00")
	case step > 1:
		return words.Every(int64(step), "hour") + " from " + at(hours[0]) + " to " + at(hours[len(hours)-1])
	}
	return "every hour " + describeHours(hours, clockAt(0, m, s), clockAt(0, m, s))
}

// describeWithinHour describes the minutes and seconds. ofHour is true if the text names specific
// minutes, so that words such as "of every hour" must follow it.
func describeWithinHour(minutes, seconds []int) (text string, ofHour bool) {
	numbered := func(unit string, values []int) string {
		if stepOf(values) > 1 && len(values) > 2*maxListedTimes {
			return describeValues(values, unit, "", strconv.Itoa)
		}
		if len(values) > 1 {
			unit += "s"
		}
		return unit + " " + words.List(words.Ranges(values, strconv.Itoa))
	}
	step := cycleOf(minutes, 60)
	regular := step > 0 && minutes[0] == 0
	ofMinutes := numbered("minute", minutes)
	if step == 1 {
		ofMinutes = "every minute"
	} else if regular {
		ofMinutes = "every " + words.Ordinal(int(step)) + " minute"
	}
	switch every := cycleOf(seconds, 60); {
	case len(seconds) == 1 && seconds[0] == 0 && regular:
		return words.Every(step, "minute"), false
	case len(seconds) == 1 && seconds[0] == 0:
		return "at " + ofMinutes, true
	case every == 0 || seconds[0] != 0:
		return "at " + numbered("second", seconds) + " of " + ofMinutes, !regular
	case step == 1:
		return words.Every(every, "second"), false
	default:
		return words.Every(every, "second") + " during " + ofMinutes, !regular
	}
}

// describeHours describes each range of consecutive hours. A range starts at the offset first in
// its first hour, and ends at the offset last in its last hour.
func describeHours(hours []int, first, last int64) string {
	var items []string
	for _, run := range words.Runs(hours) {
		from := words.Clock(clockAt(uint(run.First), 0, 0) + first)
		to := words.Clock(clockAt(uint(run.Last), 0, 0) + last)
		if from == to {
			items = append(items, "at "+from)
		} else {
			items = append(items, "from "+from+" to "+to)
		}
	}
	return words.List(items)
}

func (e *Expr) describeDays() string {
	months := "every month"
	if e.months != allMonths {
		months = words.List(words.Ranges(words.Members(uint64(e.months)), func(m int) string { return time.Month(m).String() }))
	}
	dates := e.dates.describe() + " of " + months
	weekdays := e.weekdays.describe()
	inMonths := ""
	if e.months != allMonths {
		inMonths = " in " + months
	}
	byWeek := e.weekdays.byWeek()
	var text string
	switch {
	case e.dates.all() && e.weekdays.all():
		text = "every day" + inMonths
	case e.weekdays.all():
		text = "on " + dates
	case e.dates.all() && byWeek:
		text = "on " + weekdays + " of " + months
	case e.dates.all():
		text = "on " + weekdays + inMonths
	case e.eitherDayField && byWeek:
		text = "on " + dates + " and also on " + weekdays + " of " + months
	case e.eitherDayField:
		text = "on " + dates + " and also every " + weekdays + inMonths
	default:
		text = "on " + dates + ", but only on " + weekdays
	}
	if e.years != nil {
		text += " in " + describeValues(e.years.members(), "year", "", strconv.Itoa)
	}
	return text
}

// describeValues lists the values. It describes a long list with even steps by its step and range.
func describeValues(values []int, unit, article string, name func(int) string) string {
	if step := stepOf(values); step > 1 && len(values) > maxListedTimes {
		return fmt.Sprintf("every %s %s from %s to %s", words.Ordinal(step), unit, article+name(values[0]), article+name(values[len(values)-1]))
	}
	return article + words.List(words.Ranges(values, name))
}

func (d dates) describe() string {
	fromEnd := func(n int) string {
		if n == 0 {
			return "the last day"
		}
		return "the " + words.Ordinal(n+1) + " to last day"
	}
	var items []string
	if d.plain != 0 {
		items = append(items, describeValues(words.Members(uint64(d.plain)), "day", "the ", words.Ordinal))
	}
	for _, n := range words.Members(uint64(d.beforeLast)) {
		items = append(items, fromEnd(n))
	}
	for _, n := range words.Members(uint64(d.near)) {
		items = append(items, "the weekday nearest the "+words.Ordinal(n))
	}
	for _, n := range words.Members(uint64(d.nearBeforeLast)) {
		if n == 0 {
			items = append(items, "the last weekday")
		} else {
			items = append(items, "the weekday nearest "+fromEnd(n))
		}
	}
	return words.List(items)
}

func (w weekdays) describe() string {
	var items []string
	sets := append(w.nth[:], w.last)
	for k, week := range [...]string{"first", "second", "third", "fourth", "fifth", "last"} {
		for _, day := range words.Members(uint64(sets[k])) {
			items = append(items, "the "+week+" "+time.Weekday(day).String())
		}
	}
	switch {
	case len(items) == 0:
		return words.Weekdays(w.plain)
	case w.plain != 0:
		items = append([]string{"every " + words.Weekdays(w.plain)}, items...)
	}
	return words.List(items)
}
