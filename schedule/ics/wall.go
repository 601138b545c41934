package ics

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// wall is a reading of a clock in no zone: seconds since the year 1 began, on a Monday.
type wall int64

const (
	minute wall = 60
	hour        = 60 * minute
	day         = 24 * hour

	unixEpoch = 719162 * day
	forever   = 3652059 * day // The year 10000.
)

// wallOf returns what the clock in t's zone shows.
func wallOf(t time.Time) wall {
	_, offset := t.Zone()
	return wall(t.Unix()+int64(offset)) + unixEpoch
}

func dateOf(year int, month time.Month, dayOfMonth int) wall {
	return wallOf(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC))
}

func (w wall) utc() time.Time { return time.Unix(int64(w-unixEpoch), 0).UTC() }

func (w wall) midnight() wall { return w - w%day }

// weekday counts from 0 on Monday.
func (w wall) weekday() int { return int(w / day % 7) }

func (w wall) in(zone *time.Location) time.Time {
	t := w.utc()
	year, month, dayOfMonth := t.Date()
	return schedule.WallTime(year, month, dayOfMonth, t.Hour(), t.Minute(), t.Second(), zone)
}

// stamp is a date or a time as a file gives it.
type stamp struct {
	wall   wall
	zone   *time.Location // nil for a date, and for a time with no zone.
	isDate bool
}

// stampPattern captures a date, a time of day and an offset. It also takes the
// hyphens, colons and offsets of ISO 8601, which iCalendar leaves out.
var stampPattern = regexp.MustCompile(`^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d):?([0-5]\d)(?::?([0-5]\d)(?:\.\d+)?)?|T)?(Z*|[+-]\d\d:?\d\d)$`)

func parseStamp(text string) (stamp, bool) {
	parts := stampPattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return stamp{}, false
	}
	date, err := time.Parse("20060102", parts[1]+parts[2]+parts[3])
	clock := number(parts[4])*hour + number(parts[5])*minute + number(parts[6])
	s := stamp{wall: wallOf(date) + clock, isDate: parts[4] == ""}
	switch offset := parts[7]; {
	case s.isDate || offset == "":
	case offset[0] == 'Z':
		s.zone = time.UTC
	default:
		s.zone = fixedZone(offset)
		if s.zone == nil {
			return stamp{}, false
		}
	}
	return s, err == nil && date.Year() > 0 && clock <= day
}

// number reads digits that a pattern has matched. A part that is left out is 0.
func number(digits string) wall {
	n, _ := strconv.Atoi(digits)
	return wall(n)
}

// on returns what the clock in zone shows at s. With either zone missing, it is s as written.
func (s stamp) on(zone *time.Location) wall {
	if s.zone == nil || zone == nil || s.zone == zone {
		return s.wall
	}
	return wallOf(s.wall.in(s.zone).In(zone))
}

// date returns the day that s names in an all-day event. Outlook writes its
// user's midnight, at times in UTC: the users' zones span -10 to +13.
func (s stamp) date() wall {
	if s.zone == time.UTC && s.wall%day > 10*hour {
		return s.wall.midnight() + day
	}
	return s.wall.midnight()
}

// declaredDate returns the day that s names where the file says that it is a
// date. A time such as 23:00 in UTC is the next day's midnight, converted.
func (s stamp) declaredDate() wall {
	if s.wall%day > 12*hour && s.wall%(30*minute) == 0 {
		return s.date()
	}
	return s.wall.midnight()
}

// length is how long an occurrence lasts: so far on the clock, then so much elapsed time.
type length struct{ clock, elapsed wall }

// rough is the length where the clock is not changed meanwhile.
func (l length) rough() wall { return l.clock + l.elapsed }

func (l length) after(start wall, zone *time.Location) time.Time {
	return time.Unix((start+l.clock).in(zone).Unix()+int64(l.elapsed), 0).UTC()
}

func lengthBetween(start, end stamp) length {
	if start.zone == nil || end.zone == nil || start.zone == end.zone {
		return length{clock: end.wall - start.wall}
	}
	return length{elapsed: wall(end.wall.in(end.zone).Unix() - start.wall.in(start.zone).Unix())}
}

var durationPattern = regexp.MustCompile(`(?i)^\+?P(?:(\d{1,6})W)?(?:(\d{1,7})D)?(?:T(?:(\d{1,8})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?)?$`)

func parseLength(text string) (length, bool) {
	match := durationPattern.FindStringSubmatch(text)
	if match == nil || strings.Join(match[1:], "") == "" {
		return length{}, false
	}
	part := func(i int) wall { return number(match[i]) }
	return length{clock: (7*part(1) + part(2)) * day, elapsed: part(3)*hour + part(4)*minute + part(5)}, true
}
