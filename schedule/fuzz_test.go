package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// checkAnyInput requires a refusal to be explained, and a Spec to agree with itself.
func checkAnyInput(t *testing.T, f fields) {
	spec, problems := schedule.Parse(f)
	for _, p := range problems {
		if p.Cause == "" || p.Remedy == "" {
			t.Fatalf("unexplained problem: %+v", p)
		}
	}
	if spec == nil {
		return
	}
	now := utc("2027-03-27 12:00")
	spec.Warnings(now)
	if spec.Describe() == "" || spec.MinGap() < 0 {
		t.Fatalf("described as %q, with gap %v", spec.Describe(), spec.MinGap())
	}
	stored, err := schedule.ParseKey(spec.Key(), nil)
	if err != nil {
		t.Fatal(err)
	}
	s := spec.Bind(now)
	times, previous := upcoming(s, now, 5), now
	if again := upcoming(stored.Bind(now), now, 5); !slices.Equal(times, again) {
		t.Fatalf("%s gives %v, but its key gives %v", spec, times, again)
	}
	for i, next := range times {
		if n, last := s.Span(now, next); !next.After(previous) || n != int64(i+1) || last != next {
			t.Fatalf("times %v, but Span gives %d up to %v", times, n, last)
		}
		previous = next
	}
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{
		"0 3 * * *", "0 18 10 ? * 6#3", "*/7 22-4/3 1,L-2W jan-Jun mon,5L", "H H(1-5)/2 H * H", "0 0 0 29 2 ? 2028-2199/4",
		"CRON_TZ=Australia/Lord_Howe 15 2 * * sun", "@every 1h30m", "@reboot", "@weekly",
	} {
		f.Add(seed)
	}
	berlin := zone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string) { checkAnyInput(t, fields{Cron: text, Zone: berlin}) })
}

func FuzzEvery(f *testing.F) {
	f.Add("15m", "22:00-6am", "mon-fri", "2027-03-28 02:30", int64(3))
	f.Add("3 months", "", "", "+2d", int64(0))
	berlin := zone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, every, between, days, start string, times int64) {
		in := fields{Every: every, Between: between, Start: start, Times: times % 1000, Zone: berlin}
		if days != "" {
			in.Days = []string{days}
		}
		checkAnyInput(t, in)
	})
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90s", "1h 30m", "1.5h", "2w", "5 minutes", "0", "30", "1y"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := schedule.ParseDuration(text)
		if err != nil {
			checkRefused(t, text, err, "; ")
			return
		}
		again, err := schedule.ParseDuration(schedule.FormatDuration(d))
		if d < 0 || err != nil || again.Truncate(time.Millisecond) != d.Truncate(time.Millisecond) {
			t.Fatalf("%q is %v, which reads back as %v, %v", text, d, again, err)
		}
	})
}
