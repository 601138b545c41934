package schedule_test

import (
	"encoding/json"
	"testing"
	"time"
)

func TestEditingACalendar(t *testing.T) {
	const lastDay = "0 0 17 L * ?" // 2027-07-31 is a Saturday.
	weekends := calendar(t, rules{Weekdays: []string{"sat-sun"}})
	mondays := calendar(t, rules{Weekdays: []string{"mon"}})
	plain, skip := fields{Cron: lastDay}, fields{Cron: lastDay, Exclude: weekends}
	earlier := fields{Cron: lastDay, Exclude: weekends, OnExcluded: "earlier"}
	later := fields{Cron: lastDay, Exclude: weekends, OnExcluded: "later"}
	for name, c := range map[string]struct {
		before, after fields
		at, want      string
	}{
		"ran early, then its day is allowed":  {earlier, plain, "2027-07-30 17:00", "2027-08-31 17:00, 2027-09-30 17:00"},
		"ran early, then it would move later": {earlier, later, "2027-07-30 17:00", "2027-08-31 17:00, 2027-09-30 17:00"},
		"ran on its day, then it would move":  {plain, later, "2027-07-31 17:00", "2027-08-31 17:00, 2027-09-30 17:00"},
		"owed, and nothing changes":           {later, later, "2027-08-01", "2027-08-02 17:00, 2027-08-31 17:00"},
		"owed, then its day is allowed":       {later, fields{Cron: lastDay, Exclude: mondays}, "2027-08-01", "2027-08-01 00:00:00.001, 2027-08-31 17:00"},
		"owed, then skipped":                  {later, skip, "2027-08-01", "2027-08-31 17:00, 2027-09-30 17:00"},
		"moved back into the past":            {plain, earlier, "2027-07-30 18:00", "2027-07-30 18:00:00.001, 2027-08-31 17:00"},
		"moved back onto a time that ran": {
			fields{Cron: "0 17 * * *"}, fields{Cron: "0 17 * * *", Exclude: weekends, OnExcluded: "earlier"},
			"2027-07-30 18:00", "2027-08-02 17:00, 2027-08-03 17:00",
		},
	} {
		loaded, at := utc("2027-07-01"), utc(c.at)
		moves := parse(t, c.before).Bind(loaded).Moves(at)
		s := parse(t, c.after).Bind(loaded).Resume(at, moves)
		if got := list(upcoming(s, at, 2)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// A trigger's first position is a millisecond before it is loaded.
func TestEditingACalendarBeforeTheFirstTime(t *testing.T) {
	const lastDay = "0 0 17 L * ?"
	plain := fields{Cron: lastDay}
	earlier := fields{Cron: lastDay, Exclude: calendar(t, rules{Weekdays: []string{"sat-sun"}}), OnExcluded: "earlier"}
	for name, c := range map[string]struct {
		before, after fields
		want          string
	}{
		"moved back to before the load": {plain, earlier, "2027-07-30 18:00, 2027-08-31 17:00"},
		"before the load all along":     {earlier, earlier, "2027-08-31 17:00, 2027-09-30 17:00"},
	} {
		loaded := utc("2027-07-30 18:00")
		at := loaded.Add(-time.Millisecond)
		s := parse(t, c.after).Bind(loaded).Resume(at, parse(t, c.before).Bind(loaded).Moves(at))
		if got := list(upcoming(s, at, 2)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// These values are stored in users' databases, so they must not change.
func TestMovesAreStoredUnchanged(t *testing.T) {
	weekends := calendar(t, rules{Weekdays: []string{"sat-sun"}})
	for _, c := range []struct {
		fields
		at, want string
	}{
		{fields{Cron: "0 17 * * *", OnExcluded: "earlier"}, "2027-07-30 16:00", `{}`},
		{fields{Cron: "0 17 * * *", OnExcluded: "earlier", Zone: zone(t, "Asia/Tokyo")}, "2027-07-30 08:00", `{"early":[[1817053200000,1817139600001]]}`},
		{fields{Every: "1s", OnExcluded: "later"}, "2027-08-01 23:59:59.999", `{"owed":[[1816992000000,1817164800000]]}`},
	} {
		c.Exclude = weekends
		moves := parse(t, c.fields).Bind(utc("2027-07-01")).Moves(utc(c.at))
		if got, _ := json.Marshal(moves); string(got) != c.want || moves.IsZero() != (c.want == "{}") {
			t.Errorf("%+v at %s: %s, want %s", c.fields, c.at, got, c.want)
		}
	}
}
