// Package words parses and formats the English names and phrases in schedules.
package words

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Weekday parses a day's name or its first three or more letters, ignoring case.
func Weekday(name string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(name, day.String()) {
			return day, true
		}
	}
	return 0, false
}

// Month parses a month's name or its first three or more letters, ignoring case.
func Month(name string) (time.Month, bool) {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(name, month.String()) {
			return month, true
		}
	}
	return 0, false
}

func abbreviates(short, long string) bool {
	return len(short) >= 3 && len(short) <= len(long) && strings.EqualFold(short, long[:len(short)])
}

// Quote quotes a user's text for a message, cutting it short if it is long.
func Quote(text string) string {
	const maxLength = 80
	if len(text) > maxLength {
		text = strings.ToValidUTF8(text[:maxLength], "") + "…"
	}
	return strconv.Quote(text)
}

// List returns "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Count returns "1 day" or "3 days".
func Count(n int64, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

// Every returns "every day" or "every 3 days".
func Every(n int64, unit string) string {
	return "every " + strings.TrimPrefix(Count(n, unit), "1 ")
}

// Ordinal returns "1st" or "12th".
func Ordinal(n int) string {
	suffix := "th"
	if last := n % 10; n/10%10 != 1 && last >= 1 && last <= 3 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}

// Clock returns a time of day, in milliseconds, as "09:30" or "09:30:15".
func Clock(ms int64) string {
	s := ms / 1000
	if s%60 == 0 {
		return fmt.Sprintf("%02d:%02d", s/3600, s/60%60)
	}
	return fmt.Sprintf("%02d:%02d:%02d", s/3600, s/60%60, s%60)
}

// Members lists the bits that are set, lowest first.
func Members(set uint64) []int {
	members := make([]int, 0, bits.OnesCount64(set))
	for ; set != 0; set &= set - 1 {
		members = append(members, bits.TrailingZeros64(set))
	}
	return members
}

// A Run is a range of consecutive values. Last is inclusive.
type Run struct{ First, Last int }

// Runs groups increasing values into runs.
func Runs(values []int) []Run {
	var runs []Run
	for _, v := range values {
		if n := len(runs) - 1; n >= 0 && runs[n].Last == v-1 {
			runs[n].Last = v
		} else {
			runs = append(runs, Run{v, v})
		}
	}
	return runs
}

// Ranges names increasing values, and writes three or more consecutive ones as "a to b".
func Ranges(values []int, name func(int) string) []string {
	var items []string
	for _, run := range Runs(values) {
		switch run.Last - run.First {
		case 0:
			items = append(items, name(run.First))
		case 1:
			items = append(items, name(run.First), name(run.Last))
		default:
			items = append(items, name(run.First)+" to "+name(run.Last))
		}
	}
	return items
}

// Weekdays names a set of weekdays, whose bit 0 is Sunday.
func Weekdays(set uint8) string {
	days := uint64(set)
	if set>>time.Saturday&1 != 0 { // Keep the weekend together.
		days = days&^1 | days&1<<7
	}
	return List(Ranges(Members(days), func(d int) string { return time.Weekday(d % 7).String() }))
}
