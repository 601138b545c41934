package config

import (
	"slices"
	"testing"
)

func refusedJobs(cfg *Config) (keys []string) {
	for _, job := range cfg.Jobs {
		if len(job.Refusals) > 0 {
			keys = append(keys, job.Key)
		}
	}
	return keys
}

func TestARefusedPlaceStopsOnlyTheJobsThatUseIt(t *testing.T) {
	cfg := mustParse(t, `
scheduler: {timezone: UTC}
calendars:
  outer: {include: place}
  place: {holidays: RU, weekdays: [sun]}
  unused: {holidays: TH}
  good: {holidays: DE}
jobs:
  - {name: direct, command: x, cron: "0 9 1 * *", exclude: place, on_excluded: later}
  - {name: included, command: x, triggers: [{every: 1h}, {cron: "@daily", exclude: outer}]}
  - {name: other, command: x, cron: "@daily", exclude: good}
`)
	if got := refusedJobs(cfg); !slices.Equal(got, []string{"direct", "included"}) {
		t.Errorf("the refused jobs are %v", got)
	}
	if got := cfg.Refusals(); len(got) != 2 || got[0].Pos.Line != 5 || got[1].Pos.Line != 6 {
		t.Errorf("want one error for each place, got %v", got)
	}
	for calendar, want := range map[string]int{"outer": 1, "unused": 1, "good": 0} {
		added, err := cfg.CompileTrigger(cfg.Jobs[2], &TriggerSpec{Name: "t", Cron: "@daily", Exclude: calendar})
		must(t, err)
		if len(added.Refusals) != want {
			t.Errorf("an added trigger that excludes %s has the refusals %q", calendar, added.Refusals)
		}
	}
}

func TestHolidaysThatLeaveNoTimeStopOnlyThatJob(t *testing.T) {
	cfg := mustParse(t, `
scheduler: {timezone: UTC}
calendars: {closed: {holidays: DE}}
jobs:
  - {name: christmas, command: x, cron: "0 9 25 12 *", exclude: closed}
  - {name: other, command: x, cron: "@daily", exclude: closed}
`)
	if got := refusedJobs(cfg); !slices.Equal(got, []string{"christmas"}) {
		t.Errorf("the refused jobs are %v", got)
	}
}
