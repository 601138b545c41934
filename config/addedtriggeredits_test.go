package config_test

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

func TestWhichEditsNeedACheckOfAllAddedTriggers(t *testing.T) {
	const jobs = `scheduler: {timezone: UTC}
calendars: {closed: {dates: [2099-05-05]}}
jobs:
  - name: call
    plugin: http
    timeout: 1m
    for_each: {tenant: [a, b]}
    inputs: {plan: {type: string}}
    data: {url: "http://127.0.0.1:1/x", body: "${input:plan}"}
`
	load := func(text string) *config.Config {
		cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}}})
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	old := load(jobs)
	for _, c := range []struct {
		from, to             string
		mayBreak, changesUse bool
	}{
		{"1m", "2m", false, false},
		{"/x", "/y", false, false},
		{"name: call", "name: ring\n    renamed_from: call", false, false},
		{"inputs: {", "inputs: {note: {type: string}, ", false, false},
		{"calendars: {", "calendars: {also: {dates: [2099-01-01]}, ", false, false},
		{"[a, b]", "[c, b, a]", false, false},
		{"body:", "method:", false, true},
		{"[a, b]", "[a]", true, false},
		{"inputs: {", "inputs: {note: {required: true}, ", true, false},
		{"type: string", "type: string, maxLength: 3", true, false},
		{"/x", "/${input:plan}", true, true},
		{"closed", "shut", true, false},
		{"05-05", "05-06", true, false},
		{"UTC", "Asia/Tokyo", true, false},
		{"timeout: 1m", "exclude: closed", true, false},
	} {
		next := load(strings.Replace(jobs, c.from, c.to, 1))
		job := next.Jobs[0]
		if next.MayBreakAddedTriggers(job, old, old.Jobs[0]) != c.mayBreak || job.UsesInputsLike(old.Jobs[0]) == c.changesUse {
			t.Errorf("the results are not %+v", c)
		}
	}
}
