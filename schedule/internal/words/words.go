// Package words parses and formats the English names and phrases in schedules.
package words

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Weekday reads a day's name, in any case, cut to three letters or more.
func Weekday(name string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(name, day.String()) {
			return day, true
		}
	}
	return 0, false
}

// Month reads a month's name, in any case, cut to three letters or more.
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
	const most = 80
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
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

// Ranges names increasing values, and writes three or more consecutive ones as "a to b".
func Ranges(values []int, name func(int) string) []string {
	var items []string
	for i := 0; i < len(values); i++ {
		last := i
		for last+1 < len(values) && values[last+1] == values[last]+1 {
			last++
		}
		if last-i < 2 {
			items = append(items, name(values[i]))
			continue
		}
		items = append(items, name(values[i])+" to "+name(values[last]))
		i = last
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
