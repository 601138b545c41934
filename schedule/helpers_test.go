package schedule_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

type (
	fields = schedule.Fields
	rules  = schedule.CalendarFields
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := schedule.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func calendar(t testing.TB, f rules) *schedule.Calendar {
	t.Helper()
	if f.Name == "" {
		f.Name = "closed"
	}
	c, problems := schedule.NewCalendar(f)
	if problems != nil {
		t.Fatalf("%+v: %v", f, problems)
	}
	return c
}

// parse reads the fields in UTC unless they have a zone.
func parse(t testing.TB, f fields) *schedule.Spec {
	t.Helper()
	if f.Zone == nil {
		f.Zone = time.UTC
	}
	spec, problems := schedule.Parse(f)
	if problems != nil {
		t.Fatalf("%+v: %v", f, problems)
	}
	return spec
}

const stamp = "2006-01-02 15:04:05.999"

// utc reads a stamp, whose time of day may be cut short or left out.
func utc(text string) time.Time {
	const zero = "0001-01-01 00:00:00"
	t, err := time.Parse(stamp, text+zero[min(len(text), len(zero)):])
	if err != nil {
		panic(err)
	}
	return t
}

// list writes times as utc reads them, leaving out seconds that are 0.
func list(times []time.Time) string {
	var texts []string
	for _, t := range times {
		texts = append(texts, strings.TrimSuffix(t.Format(stamp), ":00"))
	}
	return strings.Join(texts, ", ")
}

func upcoming(s *schedule.Schedule, after time.Time, n int) []time.Time {
	var times []time.Time
	for range n {
		var ok bool
		after, ok = s.Next(after)
		if !ok {
			break
		}
		times = append(times, after)
	}
	return times
}
