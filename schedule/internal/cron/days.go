package cron

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// This file reads the two day fields, which add ?, L, W and # to the usual forms.

// readDayField calls read for each item of a day field.
func readDayField(text string, read func(item string) *Problem) *Problem {
	if text == "?" {
		text = "*"
	}
	for item := range strings.SplitSeq(text, ",") {
		if problem := read(item); problem != nil {
			return problem
		}
	}
	return nil
}

func (p *parser) readDate(item string) *Problem {
	f := field{dayOfMonth, 1, 31}
	day, near := strings.CutSuffix(strings.ToUpper(item), "W")
	if day == "L" {
		day = "L-0"
	}
	offset, fromEnd := strings.CutPrefix(day, "L-")
	if !fromEnd && !near {
		return p.readItem(f, item, func(v int) { p.dates.plain |= 1 << v })
	}
	if !fromEnd {
		n, problem := p.value(f, day, item)
		p.dates.near |= 1 << n
		return problem
	}
	n, ok := number(offset)
	switch {
	case !ok:
		return f.malformed(item)
	case n > 30:
		return &Problem{item + " is before the start of every month", "write L-30 at most"}
	case near:
		p.dates.nearBeforeLast |= 1 << n
	default:
		p.dates.beforeLast |= 1 << n
	}
	return nil
}

func (p *parser) readWeekday(item string) *Problem {
	f := field{dayOfWeek, p.sunday, p.sunday + 6}
	bit := func(v int) uint8 { return 1 << ((v - p.sunday + 7) % 7) }
	if day, week, ok := strings.Cut(item, "#"); ok {
		v, problem := p.value(f, day, item)
		if problem != nil {
			return problem
		}
		k, ok := number(week)
		if !ok || k < 1 || k > 5 {
			return &Problem{words.Quote(item) + " is not a valid week of the month", "write 1 to 5 after the #, or a form such as FRIL for the last"}
		}
		p.weekdays.nth[k-1] |= bit(v)
		return nil
	}
	day, last := strings.CutSuffix(strings.ToUpper(item), "L")
	switch {
	case !last:
		return p.readItem(f, item, func(v int) { p.weekdays.plain |= bit(v) })
	case day == "":
		p.numericWeekday = p.numericWeekday || p.sunday == 0 // Spring's L is Sunday.
		p.weekdays.plain |= bit(f.high)
		return nil
	}
	v, problem := p.value(f, day, item)
	p.weekdays.last |= bit(v)
	return problem
}
