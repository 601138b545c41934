package config

import "testing"

func TestJobsShareOnlyEqualSettingsAndSchedules(t *testing.T) {
	const yaml = `
scheduler: {timezone: UTC}
jobs:
- {name: first, command: a, cron: "0 3 * * *", timeout: 1h, description: One}
- {name: same, command: b, cron: "0 3 * * *", timeout: 60m, description: Two}
- {name: zone, command: a, cron: "0 3 * * *", timeout: 1h, timezone: Asia/Tokyo}
- {name: label, command: a, cron: "00 3 * * *", timeout: 2h}
`
	cfg, err := Parse(&Source{Abs: "/jobs.yaml", Files: []File{{Name: "jobs.yaml", Content: []byte(yaml)}}})
	if err != nil {
		t.Fatal(err)
	}
	first := cfg.Jobs[0]
	for _, job := range cfg.Jobs[1:] {
		sharesSettings := job.JobSettings == first.JobSettings
		sharesSchedule := job.Triggers[0].Schedule == first.Triggers[0].Schedule
		if want := job.Key == "same"; sharesSettings != want || sharesSchedule != want {
			t.Errorf("%s shares the settings: %t, and the schedule: %t", job.Key, sharesSettings, sharesSchedule)
		}
	}
}
