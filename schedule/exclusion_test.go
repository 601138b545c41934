package schedule_test

import (
	"encoding/json"
	"testing"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func TestKeyAndExclusionRoundTrip(t *testing.T) {
	weekends, tokyo := calendar(t, rules{Weekdays: []string{"sat-sun"}}), zone(t, "Asia/Tokyo")
	for _, c := range []struct {
		fields
		stored string
	}{
		{fields{Every: "7h", Zone: tokyo}, `{"zone":""}`},
		{fields{Every: "7h", Zone: tokyo, Exclude: weekends}, `{"zone":"Asia/Tokyo"}`},
		{fields{Every: "7h", Zone: tokyo, Exclude: weekends, OnExcluded: "later"}, `{"zone":"Asia/Tokyo","move":1}`},
		{fields{Cron: "0 0 17 L * ?", Exclude: weekends, OnExcluded: "earlier"}, `{"zone":"UTC","move":-1}`},
	} {
		spec, loaded := parse(t, c.fields), utc("2027-07-30")
		if stored, _ := json.Marshal(spec.Exclusion()); string(stored) != c.stored {
			t.Errorf("%+v is stored as %s, want %s", c.fields, stored, c.stored)
		}
		back, err := schedule.ParseKey(spec.Key(), c.Exclude)
		if err == nil {
			back, err = back.Excluding(spec.Exclusion())
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, want := list(upcoming(back.Bind(loaded), loaded, 20)), list(upcoming(spec.Bind(loaded), loaded, 20)); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", c.fields, got, want)
		}
	}
}

func TestExcludingRefusesAnUnknownZone(t *testing.T) {
	spec := parse(t, fields{Every: "1h", Exclude: calendar(t, rules{Weekdays: []string{"sun"}})})
	const want = "the zone of a trigger's calendar: unknown time zone Mars/Olympus"
	if _, err := spec.Excluding(schedule.Exclusion{Zone: "Mars/Olympus"}); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
