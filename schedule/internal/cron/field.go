package cron

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// A unit names a field. The values of H are derived from these names, so changing one would change
// users' schedules.
type unit string

const (
	second      unit = "second"
	minute      unit = "minute"
	hour        unit = "hour"
	dayOfMonth  unit = "day"
	monthOfYear unit = "month"
	dayOfWeek   unit = "weekday"
	year        unit = "year"
)

// A field is a unit with the values that * stands for.
type field struct {
	unit      unit
	low, high int
}

func (f field) span() int { return f.high - f.low + 1 }

func (f field) malformed(text string) *Problem {
	remedy := fmt.Sprintf("write *, a value from %d to %d, a range a-b, a step */n, or a list of those", f.low, f.high)
	switch {
	case text == "?":
		remedy = "write *, because ? is allowed only in the day and weekday fields"
	case f.unit == dayOfMonth:
		remedy += "; also L, L-3, 15W or LW"
	case f.unit == monthOfYear:
		remedy += "; names are JAN to DEC"
	case f.unit == dayOfWeek:
		remedy = "write *, a name from SUN to SAT, a range such as MON-FRI, FRI#3, FRIL, or a list of those"
	}
	return &Problem{fmt.Sprintf("%s is not a valid %s", words.Quote(text), f.unit), remedy}
}

// number parses digits only. strconv.Atoi would also accept a sign.
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}

// value reads one number or name, which is a part of item.
func (p *parser) value(f field, text, item string) (int, *Problem) {
	if day, ok := words.Weekday(text); ok && f.unit == dayOfWeek {
		return f.low + int(day), nil
	}
	if month, ok := words.Month(text); ok && f.unit == monthOfYear {
		return int(month), nil
	}
	n, ok := number(text)
	if !ok {
		return 0, f.malformed(item)
	}
	high := f.high
	if f.unit == dayOfWeek {
		p.numericWeekday = true
		high = 7
	}
	if n >= f.low && n <= high {
		return n, nil
	}
	remedy := fmt.Sprintf("write %d to %d", f.low, high)
	switch {
	case f.unit == dayOfWeek:
		remedy += fmt.Sprintf(", where %d is Sunday, or a name such as SUN", f.low)
	case p.hasSeconds && f.unit != year:
		remedy += "; note that an expression of six or seven fields begins with seconds"
	}
	return 0, &Problem{fmt.Sprintf("%s %d is out of range", f.unit, n), remedy}
}

func (p *parser) readList(f field, text string, add func(int)) *Problem {
	for item := range strings.SplitSeq(text, ",") {
		if problem := p.readItem(f, item, add); problem != nil {
			return problem
		}
	}
	return nil
}

// readItem reads a value, a range or an H, with or without a step.
func (p *parser) readItem(f field, item string, add func(int)) *Problem {
	base, stepText, stepped := strings.Cut(item, "/")
	step := 1
	if stepped {
		var problem *Problem
		step, problem = f.step(stepText, item)
		if problem != nil {
			return problem
		}
	}
	hashed := base != "" && (base[0] == 'H' || base[0] == 'h')
	if hashed {
		var ok bool
		base, ok = f.hashRange(base[1:], stepped)
		if !ok {
			return f.malformed(item)
		}
	}
	first, length, problem := p.readRange(f, base, item, stepped)
	if problem != nil {
		return problem
	}
	if length == f.span() {
		p.warnOfUnevenStep(f, item, step)
	}
	offset := 0
	if hashed {
		if !stepped {
			step = length
		}
		offset = p.hash(f, min(step, length))
	}
	for ; offset < length; offset += step {
		add(f.low + (first-f.low+offset)%f.span())
	}
	return nil
}

// readRange returns the first value of a range, and the number of values in it.
func (p *parser) readRange(f field, base, item string, stepped bool) (first, length int, problem *Problem) {
	if base == "*" || base == "" && stepped {
		p.numericWeekday = p.numericWeekday || f.unit == dayOfWeek && stepped && p.sunday == 0
		return f.low, f.span(), nil
	}
	from, to, ranged := strings.Cut(base, "-")
	first, problem = p.value(f, from, item)
	if problem != nil {
		return 0, 0, problem
	}
	last := first
	if ranged {
		last, problem = p.value(f, to, item)
		if problem != nil {
			return 0, 0, problem
		}
	} else if stepped {
		last = f.high
	}
	if last < first {
		if f.unit == year {
			return 0, 0, &Problem{"the years " + base + " run backwards", fmt.Sprintf("write %d-%d", last, first)}
		}
		last += f.span()
	}
	return first, last - first + 1, nil
}

func (f field) step(text, item string) (int, *Problem) {
	step, ok := number(text)
	switch {
	case !ok:
		return 0, f.malformed(item)
	case step == 0:
		return 0, &Problem{fmt.Sprintf("the %s %s has a step of 0", f.unit, words.Quote(item)), "write a step of 1 or more, or none"}
	case step > f.span():
		return 0, &Problem{
			fmt.Sprintf("a step of %d is more than the %d values of the %s field, so it would match only the first", step, f.span(), f.unit),
			"write " + f.asEvery(step) + " instead of cron",
		}
	}
	return step, nil
}

func (f field) asEvery(step int) string {
	switch f.unit {
	case second, minute, hour:
		return fmt.Sprintf("`every: %d%c`", step, f.unit[0])
	case dayOfWeek:
		return fmt.Sprintf("`every: %d days`", step)
	default:
		return fmt.Sprintf("`every: %d %ss`", step, f.unit)
	}
}

// warnOfUnevenStep warns of a step that does not divide its field evenly.
func (p *parser) warnOfUnevenStep(f field, item string, step int) {
	if f.unit == year || f.unit == dayOfWeek || step == 1 {
		return
	}
	if f.unit == dayOfMonth {
		p.warn(fmt.Sprintf("%s starts again each month, so its days are not always %d apart", item, step),
			"write "+f.asEvery(step)+" for a fixed interval")
	} else if rest := f.span() % step; rest != 0 {
		p.warn(fmt.Sprintf("%s starts again after %d %ss, so one gap is %s, not %d", item, f.span(), f.unit, words.Count(int64(rest), string(f.unit)), step),
			"write "+f.asEvery(step)+" for a fixed interval")
	}
}

// hashRange reads what follows an H: nothing, or a range in brackets.
func (f field) hashRange(text string, stepped bool) (string, bool) {
	switch {
	case f.unit == year:
		return "", false
	case text == "" && f.unit == dayOfMonth && !stepped:
		return "1-28", true // Every month has these.
	case text == "":
		return "*", true
	}
	text, opened := strings.CutPrefix(text, "(")
	text, closed := strings.CutSuffix(text, ")")
	return text, opened && closed && strings.Contains(text, "-")
}

// hash picks one of n values. The result for a seed and a field must never change.
func (p *parser) hash(f field, n int) int {
	sum := sha256.Sum256([]byte(string(f.unit) + ":" + p.seed))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(n))
}
