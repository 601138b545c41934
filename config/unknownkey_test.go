package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestUnknownKeyRemedy(t *testing.T) {
	inJob := func(key string) string { return "jobs: [{name: a, command: x, " + key + ": 1}]" }
	for file, want := range map[string]string{
		inJob("schedule"):           `did you mean "cron"?`,
		inJob("needs"):              `did you mean "after"?`,
		inJob("enabled"):            `did you mean "paused"? paused: true turns the job off`,
		inJob("timeZone"):           `did you mean "timezone"?`,
		inJob("concurrencyPolicy"):  `did you mean "overlap"? It takes wait, skip, allow or replace`,
		inJob("no-overlap"):         `did you mean "overlap"? It takes wait, skip, allow or replace`,
		inJob("timeout-minutes"):    `did you mean "timeout"? ` + unitNote,
		inJob("working-directory"):  `did you mean "dir"?`,
		inJob("RandomizedDelaySec"): `did you mean "jitter"?`,
		inJob("job-data-map"):       `did you mean "data"?`,
		inJob("plugins"):            `did you mean "plugin"?`,
		inJob("tiemuot"):            `did you mean "timeout"?`,
		inJob("delay"):              "delay belongs under a job's retry",
		inJob("events"):             "events belongs in a listener",
		inJob("colour"):             "remove it, or move it under data if it is for the plugin",

		"jobs: [{name: a, command: x, retry: {max: 3}}]":    `did you mean "attempts"? It counts the first attempt too`,
		"jobs: [{name: a, command: x, retry: {colour: 3}}]": "use attempts, delay, multiplier or max_delay",
		"jobs: []\ndefaults: {cron: x}":                     "cron belongs in a job",
		"jobs: []\ntimezone: UTC":                           "timezone belongs under scheduler",
		"jobs: []\nMAILTO: root":                            `did you mean "listeners"?`,
		"apiVersion: batch/v1":                              "to convert a Kubernetes CronJob, run sidereal import cronjob",
	} {
		_, err := parseText(file)
		if _, got, _ := strings.Cut(fmt.Sprint(err), "; "); got != want {
			t.Errorf("%s:\n got %v\nwant %s", file, err, want)
		}
	}
}

func TestSynonymsPointToRealKeys(t *testing.T) {
	var names []string
	for _, table := range []table{
		&fileKeys{}, &schedulerKeys{}, &storeKeys{}, &historyKeys{}, &apiKeys{}, &poolKeys{}, &jobKeys{}, &retryKeys{}, &afterKeys{}, &listenerKeys{},
	} {
		names = append(names, keyNames(table.keys())...)
	}
	for _, synonym := range keySynonyms {
		if !slices.Contains(names, synonym.key) {
			t.Errorf("there is no key %s", synonym.key)
		}
	}
}
