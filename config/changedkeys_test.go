package config_test

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

func TestChangedKeysNamesEachEditedKey(t *testing.T) {
	parse := func(section, keys string) *config.Job {
		t.Helper()
		content := "calendars: {closed: {dates: [2030-01-01]}}\n" + section + ": [{name: a, command: x, " + keys + "}]\n"
		if section != "jobs" {
			content += "jobs: []\n"
		}
		cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(content)}}})
		if err != nil {
			t.Fatal(err)
		}
		return cfg.Job("a")
	}
	for _, test := range []struct{ section, before, after, want string }{
		{"jobs", "every: 1h", "every: 2h", "every"},
		{"jobs", "every: 1h", "cron: '@daily'", "cron every"},
		{"jobs", "every: 1h", "every: 1h, from: finish", "from"},
		{"jobs", "every: 1h", "every: 1h, timeout: 1m, end: 2030-01-01 00:00", "end timeout"},
		{"jobs", "every: 1h", "every: 1h, start: 2030-01-01 00:00, times: 3", "start times"},
		{"jobs", "every: 1h, between: 09:00-17:00", "every: 1h, between: 09:00-18:00, days: [mon]", "between days"},
		{"jobs", "cron: '@daily'", "cron: '@daily', exclude: closed, on_excluded: later", "exclude on_excluded"},
		{"jobs", "", "user: app, shell: /bin/sh, stdin: text", "shell stdin user"},
		{"listeners", "", "remind_every: 1h", "remind_every"},
	} {
		got := config.ChangedKeys(parse(test.section, test.before), parse(test.section, test.after))
		if strings.Join(got, " ") != test.want {
			t.Errorf("from {%s} to {%s}: got %q, want %s", test.before, test.after, got, test.want)
		}
	}
}
