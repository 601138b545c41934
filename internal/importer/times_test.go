package importer

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// field is one field of a cron expression, made together with the values that it stands for.
type field struct {
	text   string
	values []int
}

func drawField(t *rapid.T, low, high int, names ...string) (f field) {
	name := func(v int) string {
		if v-low < len(names) && rapid.Bool().Draw(t, "named") {
			return names[v-low]
		}
		return fmt.Sprintf("%0*d", rapid.IntRange(1, 2).Draw(t, "digits"), v)
	}
	var items []string
	for range rapid.SampledFrom([]int{1, 1, 2}).Draw(t, "items") {
		from, to, step, item := low, high, 1, "*"
		form := rapid.IntRange(0, 4).Draw(t, "form")
		if form >= 2 {
			from = rapid.IntRange(low, high).Draw(t, "from")
			to, item = from, name(from)
		}
		if form >= 3 {
			to = rapid.IntRange(from, high).Draw(t, "to")
			item += "-" + name(to)
		}
		if form == 1 || form == 4 {
			step = rapid.IntRange(1, high+5).Draw(t, "step")
			item += fmt.Sprintf("/%d", step)
		}
		for v := from; v <= to; v += step {
			f.values = append(f.values, v)
		}
		items = append(items, item)
	}
	f.text = strings.Join(items, ",")
	return f
}

// source is a schedule as another scheduler reads it.
type source struct {
	second, minute, hour, day, month, weekday, year field
	// open reports whether a day field leaves the choice of days to the other.
	open func(text string) bool
}

func (s source) five() string {
	return strings.Join([]string{s.minute.text, s.hour.text, s.day.text, s.month.text, s.weekday.text}, " ")
}

// fires gives the first time on a day, if there is one.
func (s source) fires(day time.Time) (time.Time, bool) {
	byDate := slices.Contains(s.day.values, day.Day())
	byWeekday := slices.ContainsFunc(s.weekday.values, func(v int) bool { return v%7 == int(day.Weekday()) })
	matches := byDate || byWeekday
	if s.open(s.day.text) || s.open(s.weekday.text) {
		matches = byDate && byWeekday
	}
	first := time.Date(day.Year(), day.Month(), day.Day(), slices.Min(s.hour.values), slices.Min(s.minute.values), slices.Min(s.second.values), 0, day.Location())
	return first, matches && slices.Contains(s.month.values, int(day.Month())) && slices.Contains(s.year.values, day.Year())
}

func hasItem(items ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(strings.Split(text, ","), func(item string) bool { return slices.Contains(items, item) })
	}
}

// drawSource makes a file, in Tokyo's zone, with the meaning that its own scheduler gives it.
func drawSource(t *rapid.T, format Format) (string, source) {
	lastWeekday := 7
	if format == CronJob || format == Ofelia {
		lastWeekday = 6
	}
	s := source{
		second: field{"0", []int{0}}, year: field{"*", []int{2027, 2028}},
		minute: drawField(t, 0, 59), hour: drawField(t, 0, 23), day: drawField(t, 1, 31),
		month:   drawField(t, 1, 12, "jan", "FEB", "Mar"),
		weekday: drawField(t, 0, lastWeekday, "sun", "MON", "Tue", "wed", "thu", "fri", "sat"),
	}
	if format == Crontab {
		s.open = func(text string) bool { return text[0] == '*' }
		return "CRON_TZ=Asia/Tokyo\n" + s.five() + " work\n", s
	}
	if format == CronJob {
		s.open = hasItem("*", "*/1")
		return cronJob(fmt.Sprintf("schedule: %q, timeZone: Asia/Tokyo", s.five()), "command: [work]"), s
	}
	if format == Ofelia {
		s.open = hasItem("*", "*/1")
		s.second = drawField(t, 0, 59)
		return localJob("schedule = TZ=Asia/Tokyo " + s.second.text + " " + s.five()), s
	}
	s.open = hasItem("*")
	line := s.five()
	if length := rapid.IntRange(5, 7).Draw(t, "fields"); length > 5 {
		s.year = rapid.SampledFrom([]field{s.year, {"2028", []int{2028}}}).Draw(t, "year")
		line += " " + s.year.text
		if length == 7 {
			s.second = drawField(t, 0, 59)
			line = s.second.text + " " + line
		}
	}
	return line + " work\nCRON_TZ=Asia/Tokyo\n", s
}

func TestFutureTimesMatchTheSource(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value) // Each is valid.
		}
	}
	tokyo := time.FixedZone("", 9*3600)
	for _, format := range []Format{Crontab, Supercronic, CronJob, Ofelia} {
		t.Run(string(format), rapid.MakeCheck(func(t *rapid.T) {
			text, s := drawSource(t, format)
			cfg, result := load(t, format, text)
			for day := time.Date(2027, 4, 1, 0, 0, 0, 0, tokyo); day.Year() < 2029; day = day.AddDate(0, 0, 1) {
				got, fired := day.AddDate(0, 0, 1), false
				for _, trigger := range cfg.Jobs[0].Triggers {
					if at, ok := trigger.Schedule.Bind(loadTime()).Next(day.Add(-time.Millisecond)); ok && at.Before(got) {
						got, fired = at, true
					}
				}
				if want, fires := s.fires(day); fires != fired || fires && !got.Equal(want) {
					t.Fatalf("on %v it fires: %v at %v, want %v at %v\n%s", day, fired, got, fires, want, result.YAML)
				}
			}
		}))
	}
}

func TestSpecialSchedules(t *testing.T) {
	for _, c := range []struct {
		format       Format
		source, want string
	}{
		{Crontab, "@weekly work", "27-03-07 00:00:00, 27-03-14 00:00:00"},
		{Crontab, "@reboot work", "27-03-01 09:00:00"},
		{Crontab, "7~7 3 * * * work", "27-03-02 03:07:00, 27-03-03 03:07:00"},
		{Crontab, "TZ=Asia/Tokyo\n0 3 * * * work", "27-03-02 03:00:00, 27-03-03 03:00:00"},
		{Supercronic, "30 0 3 * * 5L * work", "27-03-26 03:00:30, 27-04-30 03:00:30"},
		{Supercronic, "0 3 * * 1#2 2028 work", "28-01-10 03:00:00, 28-02-14 03:00:00"},
		{Supercronic, "0 3 LW * ? work", "27-03-31 03:00:00, 27-04-30 03:00:00"},
		{CronJob, cronJob(`schedule: "@every 90m"`, ""), "27-03-01 10:30:00, 27-03-01 12:00:00"},
		{CronJob, cronJob(`schedule: "5/30 ? ? * 2"`, ""), "27-03-02 00:05:00, 27-03-02 00:35:00"},
		{CronJob, cronJob(`schedule: "TZ=Asia/Tokyo @midnight"`, ""), "27-03-01 15:00:00, 27-03-02 15:00:00"},
	} {
		if cfg, _ := load(t, c.format, c.source); coming(cfg.Jobs[0].Triggers[0], 2) != c.want {
			t.Errorf("%s fires at %s, want %s", c.source, coming(cfg.Jobs[0].Triggers[0], 2), c.want)
		}
	}
}
