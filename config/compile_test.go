package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

const baseConfig = `
scheduler: {timezone: Europe/Paris}
api: {plugins: [http, exec]}
calendars: {weekend: {weekdays: [sat, sun]}}
defaults:
  timeout: 1h
  retry: 2
  data: {team: core, headers: {Accept: text/plain, Authorization: "Bearer ${env:TOKEN}"}}
  env: {KEY: "${file:key}"}
jobs:
  - {name: plain, command: x, inputs: [customer]}
  - {name: set, command: x, timezone: Asia/Tokyo, exclude: weekend, on_excluded: later, misfire: skip, priority: 7, jitter: 1500ms}
listeners: [{name: page, events: job.failing, command: x}]
`

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := parseText(text)
	must(t, err)
	return cfg
}

func decode[T any](t *testing.T, text string) (spec *T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &spec))
	return spec
}

func TestAddedTriggerEqualsOneInTheFile(t *testing.T) {
	cfg := mustParse(t, baseConfig)
	for _, keys := range []string{
		`"cron": "H 9 * * *"`,
		`"every": "1h", "start": "2127-01-01", "end": "2128-01-01", "times": 5, "between": "09:00-17:00", "days": ["mon"]`,
		`"at": "2127-03-01 09:00", "timezone": "UTC", "exclude": "weekend", "on_excluded": "earlier", "misfire": "fire-all", "priority": 0, "jitter": "0"`,
	} {
		for i, job := range cfg.Jobs[:2] {
			got, err := cfg.CompileStoredTrigger(job, decode[TriggerSpec](t, `{"name": "eu/a", `+keys+`}`), false)
			must(t, err)
			name := "name: " + job.Key + ", "
			want := mustParse(t, strings.Replace(baseConfig, name, name+"triggers: {group: eu, name: a, "+keys+"}, ", 1)).Jobs[i].Triggers[0]
			all := func(t *Trigger) string {
				return fmt.Sprint(t.Name, t.timesDigest, t.Schedule.Describe(), t.Calendar, t.Misfire, t.Priority, t.Jitter, t.Own, show(t.Data))
			}
			if all(got) != all(want) || len(job.Triggers) > 0 {
				t.Errorf("%s, %s:\n got %s\nwant %s", job.Key, keys, all(got), all(want))
			}
		}
	}
}

func TestAddedTriggerRefuses(t *testing.T) {
	cfg := mustParse(t, baseConfig)
	for spec, want := range map[string]string{
		`{"every": "1h"}`:                                            "this trigger has no name; give it a name, which is needed to change or remove it",
		`{"name": "a"}`:                                              "this trigger has no schedule; give it cron, every or at",
		`{"name": "a:b", "every": "1h"}`:                             `the name "a:b" cannot contain ":"; use - or _ instead`,
		`{"name": "/a", "every": "1h"}`:                              `group cannot be ""; give it a name for the trigger's group`,
		`{"name": "a", "every": "1h", "times": -1}`:                  "times must be 1 or more; give it the total number of scheduled times, such as 5",
		`{"name": "a", "every": "1h", "exclude": "weekends"}`:        `no calendar named "weekends"; did you mean "weekend"?`,
		`{"name": "a", "every": "1h", "jitter": "2h"}`:               `a jitter of 2h is not less than the time between two runs of "plain:a"; shorten it`,
		`{"name": "a", "every": "1h", "inputs": {"who": "x"}}`:       `the job "plain" has no input "who"; add it to the job's inputs`,
		`{"name": "a", "cron": "0 0 * * sun", "exclude": "weekend"}`: `the calendar "weekend" excludes every time of "plain:0 0 * * sun"; ` + fullyExcludedRemedy,
	} {
		if _, err := cfg.CompileTrigger(cfg.Jobs[0], decode[TriggerSpec](t, spec)); fmt.Sprint(err) != want {
			t.Errorf("%s:\n got %v\nwant %s", spec, err, want)
		}
	}
}

func TestAddedJob(t *testing.T) {
	cfg := mustParse(t, baseConfig)
	const own = `{"name": "a", "group": "g", "description": "d", "plugin": "http", "overlap": "skip", "timeout": "5s", "recover": true, "inputs": ["x"],
		"retry": {"attempts": 3, "delay": "1s", "multiplier": 1.5, "max_delay": "1m"}, "data": {"url": "${file:/etc/passwd}", "${env:K}": 1.10}}`
	for spec, want := range map[string]string{
		own: `{"${env:K}":1.10,"headers":{"Accept":"text/plain"},"team":"core","url":"${file:/etc/passwd}"}` +
			" g/a d default 5s overlap=skip retry={3 1s 1m0s 1.5} recover=true inputs=[x]",
		`{"name": "b", "plugin": "exec", "data": {"command": "echo ${env:A}"}}`: `{"command":"echo ${env:A}","env":{},"headers":{"Accept":"text/plain"},"team":"core"}` +
			" b  default 1h0m0s retry={2 10s 10m0s 2}",
	} {
		job, err := cfg.CompileJob(decode[JobSpec](t, spec))
		must(t, err)
		rendered, err := new(data.Schema).Render(job.Data, func(r data.Ref) (string, error) { return "", fmt.Errorf("%s was resolved", r) })
		must(t, err)
		if got := fmt.Sprintf("%s %s %s %s %s%s", rendered, job.Key, job.Description, job.Pool, job.Timeout, describeRuns(job)); got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
	if len(cfg.Jobs) != 3 || len(cfg.Secrets) != 2 {
		t.Errorf("the config has changed: %v", describe(cfg))
	}
}

func TestAddedJobRefuses(t *testing.T) {
	cfg := mustParse(t, baseConfig)
	for keys, want := range map[string]string{
		`"plugin": ""`:                          "this job has nothing to run; give it a plugin",
		`"plugin": "mail"`:                      `a job added at run time may not use the plugin "mail"; list it under api.plugins in the file`,
		`"name": ""`:                            "this job has no name; give it one, such as name: backup",
		`"pool": "listeners"`:                   `the pool "listeners" is reserved for listeners; use another pool`,
		`"retry": {"attempts": -1}`:             "attempts must be 1 or more; give it the total number of attempts, such as 3",
		`"data": []`:                            `data is not a JSON object in UTF-8; give it one, such as {"key": "value"}`,
		`"plugin": "exec", "data": {"TEAM": 1}`: `the data keys "team" and "TEAM" would both be SIDEREAL_DATA_TEAM; rename one`,
		`"data": {"a": "` + strings.Repeat("x", maxDataSize) + `"}`: dataLimitCause + "; " + dataLimitRemedy,
	} {
		if _, err := cfg.CompileJob(decode[JobSpec](t, `{"name": "a", "plugin": "http", `+keys+`}`)); fmt.Sprint(err) != want {
			t.Errorf("%.50s:\n got %v\nwant %s", keys, err, want)
		}
	}
}

func TestAddedJobsDigest(t *testing.T) {
	cfg, long := mustParse(t, baseConfig), strings.Repeat("x", maxUncachedSize)
	digest := func(object string) uint64 {
		job, err := cfg.CompileJob(&JobSpec{Name: "a", Plugin: "http", Data: []byte(object)})
		must(t, err)
		return job.Digest
	}
	if digest(`{"a": 1, "b": 2}`) != digest(`{"b":2,"a":1}`) {
		t.Error("the order of keys changes it")
	}
	for _, pair := range [][2]string{{`1`, `"1"`}, {`null`, `"null"`}, {`"` + long + `1"`, `"` + long + `2"`}} {
		if head := `{"a": "` + long + `a", "b": `; digest(head+pair[0]+"}") == digest(head+pair[1]+"}") {
			t.Errorf("%.20s and %.20s have one digest", pair[0], pair[1])
		}
	}
}

func TestConcurrentCompilesShareZones(t *testing.T) {
	cfg := mustParse(t, baseConfig)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			_, jobErr := cfg.CompileJob(&JobSpec{Name: "a", Plugin: "exec"})
			trigger, err := cfg.CompileTrigger(cfg.Jobs[1], &TriggerSpec{Name: "a", Cron: "@daily"})
			if tokyo, _ := cfg.zones.load("Asia/Tokyo"); err != nil || jobErr != nil || trigger.Schedule.Zone() != tokyo {
				t.Errorf("got %v, %v, %v", trigger, err, jobErr)
			}
		})
	}
	all.Wait()
}

func TestCheckInputs(t *testing.T) {
	job, half := &Job{Key: "a", JobSettings: &JobSettings{Inputs: []string{"customer", "note"}}}, strings.Repeat("x", maxInputsSize/2)
	for _, c := range []struct {
		inputs map[string]string
		want   string
	}{
		{nil, "<nil>"},
		{map[string]string{"customer": "'$(x)' ${file:y}\n", "note": half}, "<nil>"},
		{map[string]string{"Customer": ""}, `the job "a" has no input "Customer"; did you mean "customer"?`},
		{map[string]string{"note": "\xff"}, `the input "note" is not UTF-8 text; encode it, for example as base64`},
		{map[string]string{"note": "a\x00"}, `the input "note" contains a NUL byte, which an environment variable cannot hold; encode it, for example as base64`},
		{map[string]string{"customer": half, "note": half}, "the inputs exceed the limit of 1 MiB in total; put the value in a file, and give the job its path"},
	} {
		if got := fmt.Sprint(job.CheckInputs(c.inputs)); got != c.want {
			t.Errorf(" got %s\nwant %s", got, c.want)
		}
	}
}

func BenchmarkAddedTrigger(b *testing.B) {
	cfg, err := parseText(baseConfig)
	must(b, err)
	spec := &TriggerSpec{Name: "a", Cron: "0 9 * * *"}
	b.ReportAllocs()
	for b.Loop() {
		_, err := cfg.CompileTrigger(cfg.Jobs[1], spec)
		must(b, err)
	}
}
