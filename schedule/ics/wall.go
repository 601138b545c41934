package ics

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// wallTime is a wall-clock time with no zone, in seconds since the start of year 1, which was a Monday.
type wallTime int64

const (
	minute wallTime = 60
	hour            = 60 * minute
	day             = 24 * hour

	unixEpoch = 719162 * day
	forever   = 3652059 * day // The year 10000.
)

// wallOf returns what the clock in t's zone shows.
func wallOf(t time.Time) wallTime {
	_, offset := t.Zone()
	return wallTime(t.Unix()+int64(offset)) + unixEpoch
}

func dateOf(year int, month time.Month, dayOfMonth int) wallTime {
	return wallOf(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC))
}

func (w wallTime) utc() time.Time { return time.Unix(int64(w-unixEpoch), 0).UTC() }

func (w wallTime) midnight() wallTime { return w - w%day }

// weekday counts from 0 on Monday.
func (w wallTime) weekday() int { return int(w / day % 7) }

func (w wallTime) in(zone *time.Location) time.Time {
	t := w.utc()
	year, month, dayOfMonth := t.Date()
	return schedule.WallTime(year, month, dayOfMonth, t.Hour(), t.Minute(), t.Second(), zone)
}

// timestamp is a date or a time as a file gives it.
type timestamp struct {
	wall   wallTime
	zone   *time.Location // nil for a date, and for a time with no zone.
	isDate bool
}

// timestampPattern captures a date, a time of day and an offset. It also takes the
// hyphens, colons and offsets of ISO 8601, which iCalendar leaves out.
var timestampPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d):?([0-5]\d)(?::?([0-5]\d)(?:\.\d+)?)?|T)?(Z*|[+-]\d\d:?\d\d)$`)
})

func parseTimestamp(text string) (timestamp, bool) {
	parts := timestampPattern().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return timestamp{}, false
	}
	date, err := time.Parse("20060102", parts[1]+parts[2]+parts[3])
	clock := number(parts[4])*hour + number(parts[5])*minute + number(parts[6])
	s := timestamp{wall: wallOf(date) + clock, isDate: parts[4] == ""}
	switch offset := parts[7]; {
	case s.isDate || offset == "":
	case offset[0] == 'Z':
		s.zone = time.UTC
	default:
		s.zone = fixedZone(offset)
		if s.zone == nil {
			return timestamp{}, false
		}
	}
	return s, err == nil && date.Year() > 0 && clock <= day
}

// number reads digits that a pattern has matched. A part that is left out is 0.
func number(digits string) wallTime {
	n, _ := strconv.Atoi(digits)
	return wallTime(n)
}

// wallIn returns what the clock in zone shows at s. With either zone missing, it is s as written.
func (s timestamp) wallIn(zone *time.Location) wallTime {
	if s.zone == nil || zone == nil || s.zone == zone {
		return s.wall
	}
	return wallOf(s.wall.in(s.zone).In(zone))
}

// date returns the day that s names in an all-day event. Outlook writes its user's midnight,
// sometimes converted to UTC. This assumes an offset from -10 to +13 hours.
func (s timestamp) date() wallTime {
	if s.zone == time.UTC && s.wall%day > 10*hour {
		return s.wall.midnight() + day
	}
	return s.wall.midnight()
}

// declaredDate returns the day that s names where the file says that it is a
// date. A time such as 23:00 in UTC is the next day's midnight, converted.
func (s timestamp) declaredDate() wallTime {
	if s.wall%day > 12*hour && s.wall%(30*minute) == 0 {
		return s.date()
	}
	return s.wall.midnight()
}

// length is how long an occurrence lasts: first an amount of wall-clock time, and then an amount of elapsed time.
type length struct{ clock, elapsed wallTime }

// nominal returns the length if there is no clock change during it.
func (l length) nominal() wallTime { return l.clock + l.elapsed }

func (l length) after(start wallTime, zone *time.Location) time.Time {
	return time.Unix((start+l.clock).in(zone).Unix()+int64(l.elapsed), 0).UTC()
}

func lengthBetween(start, end timestamp) length {
	if start.zone == nil || end.zone == nil || start.zone == end.zone {
		return length{clock: end.wall - start.wall}
	}
	return length{elapsed: wallTime(end.wall.in(end.zone).Unix() - start.wall.in(start.zone).Unix())}
}

var durationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\+?P(?:(\d{1,6})W)?(?:(\d{1,7})D)?(?:T(?:(\d{1,8})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?)?$`)
})

func parseLength(text string) (length, bool) {
	match := durationPattern().FindStringSubmatch(text)
	if match == nil || strings.Join(match[1:], "") == "" {
		return length{}, false
	}
	part := func(i int) wallTime { return number(match[i]) }
	return length{clock: (7*part(1) + part(2)) * day, elapsed: part(3)*hour + part(4)*minute + part(5)}, true
}
