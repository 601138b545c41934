package schedule_test

import (
	"testing"
	"time"
)

type sample struct {
	name string
	fields
}

func samples(t testing.TB) []sample {
	berlin := zone(t, "Europe/Berlin")
	closed := calendar(t, rules{Weekdays: []string{"sat-sun"}, Annual: []string{"12-24", "12-25"}})
	nights := calendar(t, rules{Weekdays: []string{"sat-sun"}, Hours: []string{"18:00-08:00"}})
	busy := calendar(t, rules{Cron: []string{"*/5 * * * *"}})
	return []sample{
		{"daily-utc", fields{Cron: "0 3 * * *"}},
		{"daily", fields{Cron: "0 3 * * *", Zone: berlin}},
		{"workdays", fields{Cron: "*/15 9-17 * * mon-fri", Zone: berlin}},
		{"third-friday", fields{Cron: "0 18 10 ? * 6#3", Zone: berlin}},
		{"second", fields{Cron: "* * * * * ?", Zone: berlin}},
		{"10ms", fields{Every: "10ms"}},
		{"month", fields{Every: "1 month", Zone: berlin}},
		{"window", fields{Every: "1s", Between: "09:00-17:00", Zone: berlin}},
		{"second-skip", fields{Cron: "* * * * * ?", Zone: berlin, Exclude: nights}},
		{"10ms-skip", fields{Every: "10ms", Zone: berlin, Exclude: nights}},
		{"second-skip-minutes", fields{Cron: "* * * * * ?", Zone: berlin, Exclude: busy}},
		{"11ms-later", fields{Every: "11ms", Zone: berlin, Exclude: closed, OnExcluded: "later"}},
		{"last-day-earlier", fields{Cron: "0 0 17 L * ?", Zone: berlin, Exclude: closed, OnExcluded: "earlier"}},
	}
}

func BenchmarkNext(b *testing.B) {
	from := utc("2027-01-01")
	for _, c := range samples(b) {
		b.Run(c.name, func(b *testing.B) {
			s := parse(b, c.fields).Bind(from)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				s.Next(from.Add(time.Duration(i%1024) * 511 * time.Minute))
			}
		})
	}
}

func BenchmarkSpanOfAYear(b *testing.B) {
	from, through := utc("2027-01-01"), utc("2028-01-01")
	for _, c := range samples(b) {
		b.Run(c.name, func(b *testing.B) {
			s := parse(b, c.fields).Bind(from)
			for b.Loop() {
				s.Span(from, through)
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		parse(b, fields{Cron: "*/15 9-17 * * mon-fri"})
	}
}

func BenchmarkBindABillionTimes(b *testing.B) {
	spec := parse(b, fields{Cron: "* 9-17 * * mon-fri", Times: 1e9, Zone: zone(b, "Europe/Berlin")})
	for b.Loop() {
		spec.Bind(utc("2027-01-01"))
	}
}

func TestNextDoesNotAllocate(t *testing.T) {
	from := utc("2027-03-27 12:00")
	for _, c := range samples(t) {
		s := parse(t, c.fields).Bind(from)
		s = s.Resume(from, s.Moves(from))
		if n := testing.AllocsPerRun(10, func() { s.Next(from) }); n != 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}
