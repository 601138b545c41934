package schedule

import (
	"testing"
	"time"
)

func TestAmbiguousEnd(t *testing.T) {
	berlin, err := LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, berlin)
	for _, c := range []struct {
		fields Fields
		want   bool
	}{
		{Fields{Cron: "0 9 * * *", End: "2027-03-31"}, true},
		{Fields{Cron: "0 9 * * *", End: "31 Mar 2027"}, true},
		{Fields{Cron: "0 18 * * *", End: "2027-03-01"}, true},
		{Fields{Every: "1 week", End: "2027-03-31"}, true}, // Its weekday depends on its first load.
		{Fields{Cron: "0 9 * * *", End: "2027-03-31 00:00"}, false},
		{Fields{Cron: "0 9 * * *", End: "2027-03-01"}, false},
		{Fields{Cron: "0 9 * * mon", End: "2027-03-31"}, false},
		{Fields{Cron: "@daily", End: "2027-03-28"}, false}, // That day has 23 hours.
		{Fields{Every: "1h", End: "2027-02-28"}, false},
	} {
		c.fields.Zone = berlin
		spec, problems := Parse(c.fields)
		if problems != nil {
			t.Fatal(problems)
		}
		if got := spec.AmbiguousEnd(now); (got != nil) != c.want {
			t.Errorf("%s until %s: got %v", spec, c.fields.End, got)
		}
	}
}
