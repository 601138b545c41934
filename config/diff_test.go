package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	old := mustParse(t, "jobs: [{name: same, command: x}, {name: edited, command: x}, {name: gone, command: x}]")
	next := mustParse(t, "jobs:\n- {name: new, command: x}\n- {name: edited, command: y}\n- {command: x, name: same}")
	keys := func(jobs []*Job) (keys []string) {
		for _, job := range jobs {
			keys = append(keys, job.Key)
		}
		return keys
	}
	for want, diff := range map[string]*Diff{
		"[new edited] [gone] false false": Compare(old, next),
		"[new edited same] [] true true":  Compare(nil, next),
		"[] [] false false":               Compare(next, next),
	} {
		if got := fmt.Sprint(keys(diff.Changed), keys(diff.Removed), diff.RecompileJobs, diff.RecompileTriggers); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnEditOutdatesOnlyWhatDependsOnIt(t *testing.T) {
	old := mustParse(t, baseConfig)
	job, err := old.CompileJob(&JobSpec{Name: "a", Plugin: "http"})
	must(t, err)
	trigger, err := old.CompileTrigger(old.Job("set"), &TriggerSpec{Name: "a", Cron: "@daily"})
	must(t, err)

	for _, c := range []struct{ from, to, outdated string }{
		{"jobs:", "# A comment.\njobs:\n  - {name: new, command: x}", ""},
		{"name: plain, command: x", "name: plain, command: y", ""},
		{"name: set,", "name: set, timeout: 5s,", ""},
		{"jobs:", "history: {keep: 1d}\nthread_pools: {default: {size: 3}}\njobs:", ""},
		{"timeout: 1h", "timeout: 2h", "job"},
		{"[http, exec]", "[exec]", "job"},
		{"jobs:", "thread_pools: {other: {size: 3}}\njobs:", "job"},
		{"team: core", "team: web", "job trigger"},
		{"Europe/Paris", "Europe/Lisbon", "trigger"},
		{"[sat, sun]", "[sun]", "trigger"},
		{"name: set, command: x", "name: set, command: y", "trigger"},
		{"name: set,", "name: set, inputs: [a],", "trigger"},
		{"name: set,", "name: set, renamed_from: first,", "trigger"},
		{"Asia/Tokyo", "UTC", "trigger"},
		{"exclude: weekend, on_excluded: later,", "", "trigger"},
		{"on_excluded: later", "on_excluded: earlier", "trigger"},
		{"misfire: skip", "misfire: fire-all", "trigger"},
		{"priority: 7", "priority: 8", "trigger"},
		{"1500ms", "1s", "trigger"},
	} {
		next := mustParse(t, strings.Replace(baseConfig, c.from, c.to, 1))
		var outdated []string
		if !next.IsJobCurrent(job) {
			outdated = append(outdated, "job")
		}
		if !next.IsTriggerCurrent(next.Job("set"), trigger) {
			outdated = append(outdated, "trigger")
		}
		if got := strings.Join(outdated, " "); got != c.outdated {
			t.Errorf("%q to %q outdates %q, want %q", c.from, c.to, got, c.outdated)
		}
	}
}

func TestFollowers(t *testing.T) {
	cfg := mustParse(t, `jobs: [{name: c, command: x, after: [a, {job: a, status: failed}]}, {name: a, command: x}, {name: b, command: x, after: a}]`)
	if got := cfg.Followers("a"); len(got) != 2 || got[0].Key != "c" || got[1].Key != "b" || cfg.Followers("b") != nil {
		t.Errorf("got %v", got)
	}
}

func BenchmarkCompareOneEditIn100000Jobs(b *testing.B) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "- {name: job%d, command: x}\n", i)
	}
	old, err := parseText("jobs:\n" + text.String())
	must(b, err)
	next, err := parseText("jobs:\n- {name: new, command: x}\n" + text.String())
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if diff := Compare(old, next); len(diff.Changed) != 1 {
			b.Fatalf("%d jobs changed", len(diff.Changed))
		}
	}
}
