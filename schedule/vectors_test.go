package schedule_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

type vector struct {
	ID      string
	Trigger struct {
		Cron, Every, Start, End, Between, Timezone, Exclude string

		OnExcluded string `json:"on_excluded"`
		Days       []string
		Times      int64
	}
	Calendars map[string]struct {
		Timezone                             string
		Dates, Annual, Weekdays, Hours, Cron []string
		Monthdays                            []int
	}
	From time.Time
	Next []time.Time

	Why, Source, Quartz json.RawMessage
}

func readVectors(t testing.TB, name string) []vector {
	t.Helper()
	data, err := os.ReadFile("testdata/vectors/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var vectors []vector
	for decoder.More() {
		var v vector
		if err := decoder.Decode(&v); err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, v)
	}
	if len(vectors) == 0 {
		t.Fatalf("%s has no cases", name)
	}
	return vectors
}

func (v vector) fields(t testing.TB) schedule.Fields {
	t.Helper()
	tr := v.Trigger
	f := schedule.Fields{
		Cron: tr.Cron, Every: tr.Every, Start: tr.Start, End: tr.End, Between: tr.Between,
		OnExcluded: tr.OnExcluded, Days: tr.Days, Times: tr.Times, Zone: zone(t, tr.Timezone),
	}
	if c, ok := v.Calendars[tr.Exclude]; ok {
		cf := schedule.CalendarFields{
			Name: tr.Exclude, Zone: zone(t, c.Timezone),
			Dates: c.Dates, Annual: c.Annual, Weekdays: c.Weekdays, Hours: c.Hours, Cron: c.Cron,
		}
		for _, day := range c.Monthdays {
			cf.Monthdays = append(cf.Monthdays, fmt.Sprint(day))
		}
		f.Exclude = calendar(t, cf)
	}
	return f
}

func TestVectors(t *testing.T) {
	for _, name := range []string{"cron", "interval", "calendar-interval", "daily-interval", "calendars", "dst", "reported"} {
		t.Run(name, func(t *testing.T) {
			for _, v := range readVectors(t, name) {
				spec, problems := schedule.Parse(v.fields(t))
				if problems != nil {
					t.Errorf("%s: refused: %v", v.ID, problems)
					continue
				}
				n := 6
				if name == "reported" {
					n = len(v.Next)
				}
				checkVector(t, v, spec, n)
				if v.Trigger.OnExcluded != "" {
					continue
				}
				stored, err := schedule.ParseKey(spec.Key(), spec.Calendar())
				if err != nil {
					t.Fatalf("%s: %v", v.ID, err)
				}
				checkVector(t, v, stored, n)
			}
		})
	}
}

func checkVector(t *testing.T, v vector, spec *schedule.Spec, n int) {
	t.Helper()
	s := spec.Bind(v.From)
	if got := upcoming(s, v.From, n); !slices.EqualFunc(got, v.Next, time.Time.Equal) {
		t.Errorf("%s: %s\n got %v\nwant %v", v.ID, spec.Describe(), got, v.Next)
	}
	want := v.Next[len(v.Next)-1]
	if count, last := s.Span(v.From, want); count != int64(len(v.Next)) || !last.Equal(want) {
		t.Errorf("%s: Span gives %d times up to %v, want %d up to %v", v.ID, count, last, len(v.Next), want)
	}
}

func TestInvalidVectors(t *testing.T) {
	for _, v := range readVectors(t, "cron-invalid") {
		spec, problems := schedule.Parse(v.fields(t))
		if spec != nil || len(problems) != 1 || problems[0].Key != "cron" || problems[0].Cause == "" || problems[0].Remedy == "" {
			t.Errorf("%s: %q (%s) gives %v", v.ID, v.Trigger.Cron, v.Why, problems)
		}
	}
}
