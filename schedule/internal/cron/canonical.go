package cron

import (
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// Canonical returns the form that all spellings of e share: six or seven fields, seconds first,
// with weekdays by name. A day must match both day fields, unless the weekday field starts with |.
// This form is stored, so it must never change.
func (e *Expr) Canonical() string {
	weekdays := e.weekdays.format()
	if e.eitherDayField {
		weekdays = "|" + weekdays
	}
	fields := []string{
		formatSet(e.seconds, allSixty), formatSet(e.minutes, allSixty), formatSet(uint64(e.hours), allHours),
		e.dates.format(), formatSet(uint64(e.months), allMonths), weekdays,
	}
	if e.years != nil {
		fields = append(fields, strings.Join(formatValues(e.years.members()), ","))
	}
	return strings.Join(fields, " ")
}

// ParseCanonical reads what [Expr.Canonical] wrote.
func ParseCanonical(text string) (Expr, *Problem) {
	var p parser
	fields := strings.Fields(text)
	if len(fields) != 6 && len(fields) != 7 {
		return Expr{}, &Problem{words.Quote(text) + " does not have six or seven fields", fieldsRemedy}
	}
	fields[5], p.eitherDayField = strings.CutPrefix(fields[5], "|")
	problem := p.read(fields)
	return p.Expr, problem
}

func formatSet(set, all uint64) string {
	if set == all {
		return "*"
	}
	return strings.Join(formatValues(words.Members(set)), ",")
}

func formatValues(values []int) []string {
	if step := stepOf(values); step > 1 && len(values) > 3 {
		return []string{strconv.Itoa(values[0]) + "-" + strconv.Itoa(values[len(values)-1]) + "/" + strconv.Itoa(step)}
	}
	return formatRuns(values, strconv.Itoa)
}

func formatRuns(values []int, name func(int) string) []string {
	var items []string
	for _, run := range words.Runs(values) {
		item := name(run.First)
		if run.Last > run.First {
			item += "-" + name(run.Last)
		}
		items = append(items, item)
	}
	return items
}

// stepOf returns the distance between evenly spaced values, or 0 if they are not evenly spaced.
func stepOf(values []int) int {
	if len(values) < 2 {
		return 0
	}
	step := values[1] - values[0]
	for i := 2; i < len(values); i++ {
		if values[i]-values[i-1] != step {
			return 0
		}
	}
	return step
}

func (d dates) format() string {
	if d.all() {
		return "*"
	}
	fromEnd := func(n int) string { return strings.TrimSuffix("L-"+strconv.Itoa(n), "-0") }
	items := formatValues(words.Members(uint64(d.plain)))
	for _, n := range words.Members(uint64(d.beforeLast)) {
		items = append(items, fromEnd(n))
	}
	for _, n := range words.Members(uint64(d.near)) {
		items = append(items, strconv.Itoa(n)+"W")
	}
	for _, n := range words.Members(uint64(d.nearBeforeLast)) {
		items = append(items, fromEnd(n)+"W")
	}
	return strings.Join(items, ",")
}

func (w weekdays) format() string {
	if w.all() {
		return "*"
	}
	name := func(day int) string { return "SUNMONTUEWEDTHUFRISAT"[3*day:][:3] }
	items := formatRuns(words.Members(uint64(w.plain)), name)
	for k, set := range w.nth {
		for _, day := range words.Members(uint64(set)) {
			items = append(items, name(day)+"#"+strconv.Itoa(k+1))
		}
	}
	for _, day := range words.Members(uint64(w.last)) {
		items = append(items, name(day)+"L")
	}
	return strings.Join(items, ",")
}
