package config

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// want.txt has the digests that earlier versions wrote to their stores. Never regenerate it:
// a different digest makes an upgrade report the job as edited.
func TestStoredDigestsKeepTheirValues(t *testing.T) {
	cfg, _, err := Load("testdata/digests/jobs.yaml")
	must(t, err)
	want, err := os.ReadFile("testdata/digests/want.txt")
	must(t, err)
	var lines []string
	for _, job := range cfg.Jobs {
		lines = append(lines, fmt.Sprintln(job.Key, job.Digest))
	}
	slices.Sort(lines)
	if got := strings.Join(lines, ""); got != string(want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// sampleValues has at least two valid values for every key, apart from the options of a choice.
var sampleValues = []string{
	"1GiB", "2GiB",
	"2", "3", "7s", "8s", "11h", "true", "false", "b", "c", "UTC", "Asia/Tokyo", "http://a", "http://b", "{A: b}", "{A: c}",
	"'@daily'", "'@hourly'", "2127-01-01", "2127-01-02", "09:00-10:00", "09:00-11:00", "mon", "tue", "failed", "cancelled",
	"job.failing", "job.healthy", "{job: b}", "{job: c}", "{every: 1h}", "{every: 2h}", "wait", "allow",
}

// TestEveryKeyAffectsTheDigest takes its keys from the key tables, so it covers a new key automatically.
func TestEveryKeyAffectsTheDigest(t *testing.T) {
	const sections = "thread_pools: {b: {size: 1}, c: {size: 1}}\ncalendars: {b: {weekdays: sat}, c: {weekdays: sun}}\nlimits: {b: 1, c: 1}\n"
	inJob := func(keys string) string {
		return "jobs: [{" + keys + "}, {name: b, command: x}, {name: c, command: x}]"
	}
	inTrigger := func(keys string) string { return inJob("name: a, command: x, triggers: {" + keys + "}") }
	inListener := func(keys string) string { return "jobs: []\nlisteners: {" + keys + "}" }
	const job = "name: a, command: x, "

	for _, c := range []struct {
		table table
		// Each key must affect the digest in at least one of these files.
		files []string
	}{
		{&jobKeys{}, []string{
			inJob(job + "%s"), inJob("command: x, %s"), inJob("name: a, %s"),
			inJob(job + "every: 1h, exclude: b, %s"), inJob(job + "watch: a, %s"), inJob(job + "inputs: [b, c], %s"),
		}},
		{&triggerKeys{}, []string{inTrigger("%s"), inTrigger("every: 1h, %s"), inTrigger("name: a, every: 1h, exclude: b, %s"), inTrigger("watch: a, %s"), inTrigger("cron: '@daily', %s")}},
		{&retryKeys{}, []string{inJob(job + "retry: {%s}"), inJob(job + "retry: {attempts: 2, %s}")}},
		{&afterKeys{}, []string{inJob(job + "after: {%s}"), inJob(job + "after: {job: b, %s}"), inJob(job + "after: {all: [b, c], %s}")}},
		{&listenerKeys{}, []string{
			inListener(job + "events: job.failing, %s"), inListener("command: x, veto: true, %s"), inListener("name: a, veto: true, %s"),
		}},
		{&matcherKeys{}, []string{inListener(job + "veto: true, match: {%s}")}},
	} {
		for _, k := range c.table.keys() {
			files := c.files
			if k.name == "events" || k.name == "veto" {
				files = []string{inListener(job + "%s")}
			}
			affectsDigest := func(file string) bool { return countDigests(sections+file, k) > 1 }
			if !slices.ContainsFunc(files, affectsDigest) {
				t.Errorf("%T: no two values of %s give different digests; add the key to the digest, or add valid values to sampleValues", c.table, k.name)
			}
		}
	}
}

// countDigests tries each sample value for k in file, and counts the distinct digests of the first job.
func countDigests(file string, k key) int {
	var settings []string
	for _, value := range sampleValues {
		settings = append(settings, k.name+": "+value)
	}
	for _, alternative := range k.setting.schema(schemaContext{defs: data.Definitions{}}).AnyOf {
		for _, option := range alternative.Enum {
			settings = append(settings, fmt.Sprint(k.name, ": ", option))
		}
	}
	if k.name == "veto" {
		settings = append(settings, "veto: false, events: job.failing") // veto: false alone is invalid.
	}
	digests := map[uint64]bool{}
	for _, setting := range settings {
		if cfg, err := parseText(fmt.Sprintf(file, setting)); err == nil {
			digests[cfg.Jobs[0].Digest] = true
		}
	}
	return len(digests)
}

func TestOneRowAddsAJobKey(t *testing.T) {
	const file = "defaults: {%s}\njobs: [{name: a, command: x, %s}, {name: b, command: x}]"
	before := mustParse(t, fmt.Sprintf(file, "", ""))

	colours := map[*Job]*string{} // In place of a new field of Job.
	colour := func(j *Job) *string {
		if colours[j] == nil {
			colours[j] = new("")
		}
		return colours[j]
	}
	original := jobOptions
	t.Cleanup(func() { jobOptions = original })
	jobOptions = append(slices.Clone(original), jobOption{name: "colour", field: choiceField(colour, "red", "blue"), doc: "Its colour."})

	if unset := mustParse(t, fmt.Sprintf(file, "", "")); len(Compare(before, unset).Changed) > 0 {
		t.Error("the new key changes the digests of jobs that do not use it")
	}
	cfg := mustParse(t, fmt.Sprintf(file, "colour: blue", "colour: red"))
	for i, want := range []string{"red", "blue"} {
		if !slices.Contains(cfg.Jobs[i].Options(), OptionValue{Key: "colour", Value: want}) {
			t.Errorf("the options of job %d are %v, want the colour %s", i, cfg.Jobs[i].Options(), want)
		}
	}
	if changed := Compare(before, cfg).Changed; len(changed) != 2 {
		t.Errorf("%d jobs changed, want 2", len(changed))
	}
	schema, err := JSONSchema(nil)
	must(t, err)
	if !strings.Contains(string(schema), "Its colour.") {
		t.Error("the JSON Schema lacks the key")
	}
}

func TestSpecFieldsAreKeys(t *testing.T) {
	for spec, table := range map[reflect.Type]table{
		reflect.TypeFor[JobSpec]():     &jobKeys{},
		reflect.TypeFor[RetrySpec]():   &retryKeys{},
		reflect.TypeFor[TriggerSpec](): &triggerKeys{},
	} {
		for field := range spec.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "inputs" && name != "paused" && !slices.Contains(keyNames(table.keys()), name) {
				t.Errorf("%s.%s is not a key of the file", spec.Name(), field.Name)
			}
		}
	}
}
