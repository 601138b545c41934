package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// newYear excludes the first two days of every year up to its own.
type newYear int

func (last newYear) Periods(year int, zone *time.Location) []schedule.Period {
	if year > int(last) {
		return nil
	}
	return []schedule.Period{{From: schedule.WallTime(year, 1, 1, 0, 0, 0, zone), Until: schedule.WallTime(year, 1, 3, 0, 0, 0, zone)}}
}

func (last newYear) Last() (time.Time, bool) {
	return time.Date(int(last), 1, 2, 0, 0, 0, 0, time.UTC), true
}

func (last newYear) Digest() uint64 { return uint64(last) }

func TestCalendarRules(t *testing.T) {
	tokyo, berlin := zone(t, "Asia/Tokyo"), zone(t, "Europe/Berlin")
	friday := rules{Weekdays: []string{"Friday"}}
	floating := []*schedule.Calendar{calendar(t, friday)}
	friday.Zone = time.UTC
	for name, c := range map[string]struct {
		rules
		allowed string // from midnight UTC on Friday 2027-01-01, for a trigger in Berlin
	}{
		"weekdays that wrap":    {rules{Weekdays: []string{"fri - MON"}}, "2027-01-04 23:00"},
		"short dates":           {rules{Dates: []string{"2027-1-1"}, Annual: []string{"1-2"}}, "2027-01-02 23:00"},
		"monthdays":             {rules{Monthdays: []string{"31-29"}}, "2027-01-29 23:00"},
		"hours":                 {rules{Hours: []string{"10pm to 6:30am"}}, "2027-01-01 05:30"},
		"a cron's whole minute": {rules{Cron: []string{"0-4 1 * * *"}}, "2027-01-01 00:05"},
		"a cron's seconds":      {rules{Cron: []string{"0-4 0 1 * * ?"}}, "2027-01-01 00:00:05"},
		"a cron's own zone":     {rules{Cron: []string{"CRON_TZ=Asia/Tokyo * 9 * * *"}}, "2027-01-01 01:00"},
		"a source":              {rules{Sources: []schedule.Source{newYear(2027)}, Zone: tokyo}, "2027-01-02 15:00"},
		"the trigger's zone":    {rules{Include: floating}, "2027-01-01 23:00"},
		"the includer's zone":   {rules{Include: floating, Zone: tokyo}, "2027-01-01 15:00"},
		"the included's zone":   {rules{Include: []*schedule.Calendar{calendar(t, friday)}, Zone: tokyo}, "2027-01-02 00:00"},
	} {
		s := parse(t, fields{Every: "1h", Zone: berlin, Exclude: calendar(t, c.rules)}).Bind(utc("2027-01-01"))
		if got, _ := s.Allowed(utc("2027-01-01")); list([]time.Time{got}) != c.allowed {
			t.Errorf("%s: allowed from %v, want %s", name, got, c.allowed)
		}
	}
}

func TestCalendarProblems(t *testing.T) {
	_, problems := schedule.NewCalendar(rules{
		Dates: []string{"2027-12-24", "2027-02-30"}, Annual: []string{"24-12"}, Monthdays: []string{"1", "2", "32"},
		Weekdays: []string{"6"}, Hours: []string{"09:00"}, Cron: []string{"* * *"},
	})
	if got, want := keysOf(problems), "dates[1] annual[0] monthdays[2] weekdays[0] hours[0] cron[0]"; got != want {
		t.Errorf("problems at %s, want %s", got, want)
	}
	workdays := calendar(t, rules{Weekdays: []string{"mon-fri"}})
	for _, everything := range []rules{
		{Weekdays: []string{"mon-sun"}},
		{Monthdays: []string{"1-30", "last"}},
		{Hours: []string{"06:00-18:00", "18:00-06:00"}},
		{Cron: []string{"* * * * *"}},
		{Weekdays: []string{"sat", "sun"}, Include: []*schedule.Calendar{workdays}},
	} {
		if c, problems := schedule.NewCalendar(everything); c != nil || !strings.Contains(problems[0].Cause, "every moment") {
			t.Errorf("%+v gives %v", everything, problems)
		}
	}
}

func TestSharedIncludesDoNotMultiply(t *testing.T) {
	c := calendar(t, rules{Weekdays: []string{"fri"}})
	for range 64 {
		c = calendar(t, rules{Include: []*schedule.Calendar{c, c}})
	}
	checkTimes(t, []timesCase{{"64 levels", fields{Every: "1d", Start: "now", Times: 2, Exclude: c}, "2027-01-01", "2027-01-02 00:00"}})
}

func TestDigest(t *testing.T) {
	weekend := rules{Weekdays: []string{"sat", "sun"}}
	seen := map[uint64]bool{(*schedule.Calendar)(nil).Digest(): true}
	for _, r := range []rules{
		{}, weekend, {Weekdays: weekend.Weekdays, Zone: time.UTC}, {Dates: []string{"2027-01-01"}}, {Annual: []string{"01-01"}},
		{Monthdays: []string{"1"}}, {Hours: []string{"01:00-02:00"}}, {Cron: []string{"@daily"}}, {Cron: []string{"@hourly"}},
		{Sources: []schedule.Source{newYear(2027)}}, {Sources: []schedule.Source{newYear(2028)}},
		{Include: []*schedule.Calendar{calendar(t, weekend)}}, {Include: []*schedule.Calendar{calendar(t, rules{})}},
	} {
		digest := calendar(t, r).Digest()
		if seen[digest] {
			t.Errorf("%+v shares its digest", r)
		}
		seen[digest] = true
	}
	if calendar(t, weekend).Digest() != calendar(t, rules{Name: "other", Weekdays: []string{"Sat-Sun"}}).Digest() {
		t.Error("the digest depends on the name or the spelling")
	}
}

func TestSearchesEnd(t *testing.T) {
	now := utc("2027-01-01")
	weekends := calendar(t, rules{Weekdays: []string{"sat-sun"}})
	mornings := calendar(t, rules{Hours: []string{"08:00-12:00"}})
	for name, c := range map[string]struct {
		fields
		blocked bool
		next    string
	}{
		"only weekends":         {fields{Cron: "0 9 * * sat", Exclude: weekends}, true, ""},
		"moved off them":        {fields{Cron: "0 9 * * sat", Exclude: weekends, OnExcluded: "later"}, false, "2027-01-04 09:00"},
		"an hour that is never": {fields{Cron: "0 9 * * *", Exclude: mornings, OnExcluded: "earlier"}, true, ""},
		"each time on its own":  {fields{Cron: "*/2 * * * * ?", Exclude: calendar(t, rules{Cron: []string{"*/2 * * * * ?"}})}, true, ""},
		"an excluded one-shot":  {fields{At: "2027-01-02", Exclude: weekends}, true, ""},
		"a month of seconds":    {fields{Cron: "* * * * * ?", Exclude: calendar(t, rules{Cron: []string{"* * * jan *"}})}, false, "2027-02-01 00:00"},
		"moves under a fine calendar": {
			fields{Cron: "0 9 1 5 *", OnExcluded: "later", Exclude: calendar(t, rules{Weekdays: []string{"sat"}, Cron: []string{"1/2 * * * * ?"}})},
			false, "2027-05-02 09:00",
		},
		"a sparse schedule":    {fields{Every: "100 years", Start: "2027-01-02", Exclude: weekends}, false, "2127-01-02 00:00"},
		"a course that is run": {fields{Cron: "0 9 * * thu,sat", End: "2027-01-03", Exclude: weekends}, false, ""},
		"a startup on a day off": {
			fields{At: "startup", Exclude: calendar(t, rules{Annual: []string{"01-01"}})}, false, "",
		},
	} {
		spec := parse(t, c.fields)
		if blocked, next := spec.Blocked(now), list(upcoming(spec.Bind(now), now, 1)); blocked != c.blocked || next != c.next {
			t.Errorf("%s: blocked %v, next %q; want %v, %q", name, blocked, next, c.blocked, c.next)
		}
	}
}
