package schedule_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func TestFromFinishHasItsOwnKey(t *testing.T) {
	spec := parse(t, fields{Every: "300s", From: "finish", Times: 3})
	restored, err := schedule.ParseKey(spec.Key(), nil)
	if spec.Key() != "every=5m;from=finish;times=3" || err != nil || !restored.FromFinish() {
		t.Errorf("the key %s is read as %v, %v", spec.Key(), restored, err)
	}
}

func TestFromFinishPostponesExcludedTimes(t *testing.T) {
	night := calendar(t, rules{Hours: []string{"22:00-06:00"}, Periods: []string{"2027-01-03 05:00/2027-01-03 09:10"}})
	loaded := utc("2027-01-01 23:00")
	for _, f := range []fields{{Every: "24h"}, {Every: "7h", Times: 9}, {Every: "25m", End: "2027-01-03 09:10"}} {
		f.From = "finish"
		f.Exclude = night
		spec := parse(t, f)
		s := spec.Bind(loaded)
		// The model takes one step at a time.
		var want []time.Time
		for at := loaded; len(want) < 100 && (f.Times == 0 || len(want) < int(f.Times)); {
			at, _ = s.Allowed(at.Add(spec.Elapsed()))
			if f.End != "" && at.After(utc(f.End)) {
				break
			}
			want = append(want, at)
		}
		if got := upcoming(s, loaded, 100); list(got) != list(want) {
			t.Fatalf("every %s has\n%s, want\n%s", f.Every, list(got), list(want))
		}
		for i := 1; i < len(want); i++ {
			if n, last := s.Span(want[0], want[i].Add(time.Minute)); n != int64(i) || !last.Equal(want[i]) {
				t.Errorf("every %s counts %d times up to %s, want %d up to %s", f.Every, n, last, i, want[i])
			}
			if left := s.Left(want[i]); f.Times > 0 && left != f.Times-int64(i)-1 {
				t.Errorf("every %s has %d times left after %s", f.Every, left, want[i])
			}
		}
	}
}
