package compare

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

func parse(t rapid.TB, triggers ...string) *config.Config {
	for i, keys := range triggers {
		triggers[i] = fmt.Sprintf("{name: t%d, %s}", i, keys)
	}
	content := "scheduler: {timezone: UTC}\ncalendars: {off: {weekdays: sun}}\n" +
		"jobs: [{name: job, command: x, triggers: [" + strings.Join(triggers, ", ") + "]}]"
	cfg, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: []byte(content)}}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func days(n int) schedule.Period {
	from := time.Date(2027, 3, 20, 0, 0, 0, 0, time.UTC)
	return schedule.Period{From: from, Until: from.AddDate(0, 0, n)}
}

func TestTimesAgreeWithListingThemAll(t *testing.T) {
	trigger := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{`cron: "0 3 * * *"`, `cron: "0 */3 * * *"`, `cron: "30 2 * * *"`, "every: 6h", "every: 1 day"}).Draw(t, "rule") +
			rapid.SampledFrom([]string{"", ", timezone: Europe/Berlin", ", timezone: Asia/Tokyo"}).Draw(t, "zone") +
			rapid.SampledFrom([]string{"", ", exclude: off", ", exclude: off, on_excluded: earlier", ", exclude: off, on_excluded: later"}).Draw(t, "calendar")
	})
	window := days(15)
	rapid.Check(t, func(t *rapid.T) {
		before, after := parse(t, rapid.SliceOfN(trigger, 0, 3).Draw(t, "old")...), parse(t, rapid.SliceOfN(trigger, 0, 3).Draw(t, "new")...)
		balance := map[int64]int{}
		for cfg, sign := range map[*config.Config]int{before: -1, after: +1} {
			for _, trigger := range cfg.Jobs[0].Triggers {
				times := trigger.Schedule.Bind(window.From)
				for at, ok := times.Next(window.From); ok && !at.After(window.Until); at, ok = times.Next(at) {
					balance[at.Unix()] += sign
				}
			}
		}
		var got Times
		if jobs := Configs(before, after, window, 4).Jobs; jobs != nil {
			got = jobs[0].Times
		}
		for sign, some := range map[int]TimeList{+1: got.Gained, -1: got.Lost} {
			var want []time.Time
			for at, n := range balance {
				want = append(want, slices.Repeat([]time.Time{time.Unix(at, 0)}, max(n*sign, 0))...)
			}
			slices.SortFunc(want, time.Time.Compare)
			if some.Count != int64(len(want)) || !slices.EqualFunc(some.First, want[:min(4, len(want))], time.Time.Equal) {
				t.Fatalf("%+d: got %v, want %v", sign, some, want)
			}
		}
	})
}

func TestDenseSchedulesSayHowFarTheyWereCompared(t *testing.T) {
	window := days(365)
	old, now := parse(t, "every: 1s").Jobs[0], parse(t, "every: 2s").Jobs[0]
	e := newEdit(old, now)
	got := compareStreams(newStream(e.old, window), newStream(e.updated, window), 0, 1000)
	if want := window.From.Add(1000 * time.Second); !got.Until.Equal(want) || got.Lost.Count != 500 || got.Gained.Count != 0 {
		t.Errorf("got %+v", got)
	}
	said := Job{Times: got}.sentences(window, time.UTC)
	if want := []string{"loses 500 times", "it has so many scheduled times that they were compared only up to Sat 2027-03-20 00:16:40 UTC"}; !slices.Equal(said, want) {
		t.Errorf("got %q", said)
	}
}
