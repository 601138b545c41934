package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func keysOf(problems []schedule.Problem) string {
	var keys []string
	for _, p := range problems {
		keys = append(keys, fmt.Sprintf("%s[%d]", p.Key, p.Index))
	}
	return strings.Join(keys, " ")
}

type problemCase struct {
	fields
	key, says string // no key and no text: no problem
}

func (c problemCase) check(t *testing.T, problems []schedule.Problem) {
	t.Helper()
	if c.says == "" && len(problems) == 0 {
		return
	}
	if c.says == "" || len(problems) != 1 || problems[0].Key != c.key || !strings.Contains(problems[0].Error(), c.says) {
		t.Errorf("%+v\n got %s %v\nwant %s: %s", c.fields, keysOf(problems), problems, c.key, c.says)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []problemCase{
		{fields{}, "", "no schedule"},
		{fields{Cron: "@daily", Every: "1h"}, "every", "one trigger has cron and every"},
		{fields{Cron: " "}, "cron", "has 0 fields"},
		{fields{Cron: "*/90 * * * *"}, "cron", "`every: 90m`"},
		{fields{Cron: "0 0 * * */8"}, "cron", "`every: 8 days`"},
		{fields{Cron: "0, 30 * * * *"}, "cron", "no spaces"},
		{fields{Cron: "0 0 9 * * 1-5"}, "cron", `"0 0 9 * * MON-FRI" or "0 0 9 * * SUN-THU"`},
		{fields{Cron: "0 0 9 * * 0"}, "cron", `write "0 0 9 * * SUN"`},
		{fields{Cron: "0 0 9 * * L"}, "cron", "Spring and Quartz"},
		{fields{Cron: "0 12 * * ? *"}, "cron", `write "0 0 12 * * ? *"`},
		{fields{Cron: "18 10 ? * 6#3"}, "cron", `"18 10 ? * SAT#3" or "18 10 ? * FRI#3"`},
		{fields{Cron: "cron(0 12 * * ? *)"}, "cron", `write "0 0 12 * * ? *"`},
		{fields{Cron: "0 3 * * * /usr/bin/backup --all -v"}, "cron", `write "0 3 * * *", and put`},
		{fields{Cron: "0 3 * * * # nightly"}, "cron", `"# nightly" is not part of a schedule`},
		{fields{Cron: "0 0 9 * * /0"}, "cron", "step"},
		{fields{Cron: "0 0 9 1 * MON"}, "cron", "either or both"},
		{fields{Cron: "0 9 30 2 *"}, "cron", "never fire on the 30th of February"},
		{fields{Cron: "0 9 ? * ?"}, "cron", "both day fields are ?"},
		{fields{Cron: "0 9 L-31 * *"}, "cron", "L-30 at most"},
		{fields{Cron: "H(5) * * * *"}, "cron", "not a valid minute"},
		{fields{Cron: "+5 * * * *"}, "cron", "not a valid minute"},
		{fields{Cron: strings.Repeat("1,", 5000) + "1 * * * *"}, "cron", "limit of 8192"},
		{fields{Cron: "TZ=Europe/Berln @daily"}, "cron", `"Europe/Berlin"?`},
		{fields{Cron: "CRON_TZ=Asia/Tokyo @daily", ZoneGiven: true}, "cron", "but timezone is UTC"},
		{fields{Cron: "@every 5"}, "cron", "5m for minutes"},
		{fields{Every: "9ms"}, "every", "minimum of 10ms"},
		{fields{Every: "10.5ms"}, "every", "fraction of a millisecond"},
		{fields{Every: "1d12h"}, "every", "write 36h"},
		{fields{Every: "1 month 2 days"}, "every", "mixes months"},
		{fields{Every: "1M"}, "every", "minutes or in months"},
		{fields{Every: "monday"}, "every", "not a duration"},
		{fields{At: "09:00"}, "at", "has no date"},
		{fields{At: "now", Times: 2}, "times", "single time"},
		{fields{Cron: "@reboot", End: "+1h"}, "end", "single time"},
		{fields{At: "now", Days: []string{"mon"}}, "days", "can be used with every"},
		{fields{Cron: "@hourly", Between: "09:00-17:00"}, "between", "not with cron"},
		{fields{Every: "1 day", Days: []string{"mon"}}, "days", "restarts each day"},
		{fields{Every: "1h", Between: "9-5"}, "between", "09:00-17:00 or 09:00-05:00"},
		{fields{Every: "1h", Between: "09:00-09:00"}, "between", "one moment or the whole day"},
		{fields{Every: "1h", Start: "2027-02-01", End: "2027-01-01"}, "end", "before start"},
		{fields{Every: "1h", Start: "+2h", End: "+1h"}, "end", "before start"},
		{fields{Every: "1h", Start: "startup"}, "start", "not a time"},
		{fields{Every: "1h", Times: -1}, "times", "1 or more"},
		{fields{Every: "1h", OnExcluded: "later"}, "on_excluded", "without a calendar"},
	} {
		c.Zone = time.UTC
		_, problems := schedule.Parse(c.fields)
		c.check(t, problems)
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	spec, problems := schedule.Parse(fields{
		Every: "soon", Between: "noon", Days: []string{"mon", "funday"}, Start: "x", End: "y", Times: -2, OnExcluded: "never", Zone: time.UTC,
	})
	if got, want := keysOf(problems), "every[0] between[0] days[1] start[0] end[0] times[0] on_excluded[0]"; spec != nil || got != want {
		t.Errorf("problems at %s, want %s", got, want)
	}
}

func TestWarnings(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	old := calendar(t, rules{Name: "old", Dates: []string{"2026-12-24"}})
	for _, c := range []problemCase{
		{fields{Cron: "* 3 * * *"}, "cron", `every minute from 03:00 to 03:59; write "0 3 * * *"`},
		{fields{Cron: "* */2 * * *"}, "cron", `write "0 */2 * * *"`},
		{fields{Cron: "* */5 * * * ?"}, "cron", `write "0 */5 * * * ?"`},
		{fields{Cron: "*/7 * * * *"}, "cron", "one gap is 4 minutes, not 7; write `every: 7m`"},
		{fields{Cron: "0 0 */2 * *"}, "cron", "`every: 2 days`"},
		{fields{Cron: "0 0 9 ? * 2-6"}, "cron", "2-6 is Monday to Friday, a day earlier than crontab reads it; write MON-FRI"},
		{fields{Cron: "0 0 1-7 * mon"}, "cron", "either one"},
		{fields{Cron: "30 2 * * *", Zone: berlin}, "cron", "skips 02:30 on 28 March 2027, so that day it fires at 03:00"},
		{fields{Every: "1 day", Start: "2027-01-01 02:30", Zone: berlin}, "every", "skips 02:30"},
		{fields{At: "2027-03-28 02:30", Zone: berlin}, "at", "read as 28 March 2027 at 03:00"},
		{fields{At: "2026-06-01"}, "at", "in the past"},
		{fields{Cron: "@daily", End: "2026-06-01"}, "end", "ended on 1 June 2026"},
		{fields{Cron: "@yearly", Start: "2027-02-01", End: "2027-06-01"}, "end", "no time is left"},
		{fields{Every: "1h", Start: "2026-06-01", Times: 3}, "times", "in the past"},
		{fields{Cron: "0 0 0 * * ? 2020"}, "cron", "no future times"},
		{fields{Every: "1h", Exclude: calendar(t, rules{Include: []*schedule.Calendar{old}})}, "exclude", `"old" ran out on 2026-12-24`},
		{fields{Every: "1h", Exclude: calendar(t, rules{Sources: []schedule.Source{newYear(2026)}})}, "exclude", "ran out on 2026-01-02"},
		{fields{Cron: "0 9 * * *", End: "+1d", Exclude: calendar(t, rules{Annual: []string{"01-01"}})}, "exclude", "remaining times"},

		{fields: fields{At: "now"}},
		{fields: fields{Cron: "* * * * *", Zone: berlin}},
		{fields: fields{Cron: "* 9-17 * * 1-5"}},
		{fields: fields{Cron: "*/15 0-6 * * *", Zone: berlin}},
		{fields: fields{Cron: "30 2 * * mon", Zone: berlin}},
		{fields: fields{Cron: "0 0 9 ? * MON-FRI"}},
		{fields: fields{Cron: "0 9 ? * MON-FRI"}},
		{fields: fields{Cron: "0 9 ? * 0"}},
		{fields: fields{Cron: "@daily", End: "2027-06-01"}},
		{fields: fields{Every: "1h", Exclude: calendar(t, rules{Dates: []string{"2027-01-01"}})}},
	} {
		c.check(t, parse(t, c.fields).Warnings(utc("2027-01-01")))
	}
}

func TestSpecAccessors(t *testing.T) {
	type facts struct {
		label             string
		elapsed           time.Duration
		times             int64
		startup, relative bool
	}
	for _, c := range []struct {
		fields
		want facts
	}{
		{fields{Cron: " 0  3 * * * "}, facts{label: "0 3 * * *"}},
		{fields{Cron: "@daily", Times: 2}, facts{label: "@daily", times: 2, relative: true}},
		{fields{Cron: "@daily", End: "+1h"}, facts{label: "@daily", relative: true}},
		{fields{Cron: "@reboot"}, facts{label: "@reboot", startup: true, relative: true}},
		{fields{Cron: "@every 5m"}, facts{label: "@every 5m", elapsed: 5 * time.Minute, relative: true}},
		{fields{Every: "2s", Start: "2027-01-01"}, facts{label: "every 2s", elapsed: 2 * time.Second}},
		{fields{Every: "2d"}, facts{label: "every 2d", relative: true}},
		{fields{Every: "1h", Between: "9:00-17:00", Days: []string{"mon", "fri"}}, facts{label: "every 1h between 9:00-17:00 on mon,fri"}},
		{fields{At: "next-minute"}, facts{label: "at next-minute", relative: true}},
		{fields{At: "2027-01-01"}, facts{label: "at 2027-01-01"}},
	} {
		s := parse(t, c.fields)
		if got := (facts{s.String(), s.Elapsed(), s.Times(), s.Startup(), s.Relative()}); got != c.want {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}
