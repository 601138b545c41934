package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestDataKeysThatLookLikeJobKeys(t *testing.T) {
	for want, keys := range map[string]string{
		"refused":  "usr User USER uesr usre suer useer users _user run_as runAs run-as runAsUser as_user become_user",
		"user":     "username user_name uid",
		"timeout":  "timeout time_out timout Timeout",
		"retry":    "retry retries",
		"cron":     "cron schedule",
		"dir":      "Dir cwd workdir working_dir",
		"env":      "ENV evn",
		"shell":    "shel",
		"command":  "cmd comand",
		"group":    "group",
		"overlap":  "overlap",
		"accepted": "user_id user1 user_agent db_user used use owner name region tenant port tool batch filter entry event comment start input url",
	} {
		for key := range strings.FieldsSeq(keys) {
			cfg := mustParse(t, fmt.Sprintf("jobs: [{name: a, command: ./run, data: {%s: x}}]", key))
			refusals, warnings := cfg.Refusals(), cfg.Warnings(time.Now())
			var ok bool
			switch want {
			case "refused":
				ok = len(refusals) == 1 && len(warnings) == 0
			case "accepted":
				ok = len(refusals)+len(warnings) == 0
			default:
				ok = len(refusals) == 0 && len(warnings) == 1 && strings.Contains(warnings[0].Cause, "the job key "+want+",")
			}
			if !ok {
				t.Errorf("%s: want %s, got the refusals %q and the warnings %q", key, want, refusals, warnings)
			}
			if got := IsReservedDataKey(key); got != (want != "accepted") {
				t.Errorf("IsReservedDataKey(%q) = %v", key, got)
			}
		}
	}
	for _, key := range execKeys {
		if !IsReservedDataKey(key) {
			t.Errorf("%s is not reserved", key)
		}
	}
}

func TestDataKeysThatAreClearlyData(t *testing.T) {
	cfg := mustParse(t, `jobs:
  - {name: read, command: 'echo $SIDEREAL_DATA_USR "${SIDEREAL_DATA_TIMEOUT}"', data: {usr: x, timeout: 1}}
  - {name: python, command: [python3, -c, 'print(environ["SIDEREAL_DATA_USER"])'], data: {User: x}}
  - {name: list, command: ./run, data: {users: [a, b]}}
  - {name: login, command: ./run, user: backup, data: {username: x}}
  - {name: other-plugin, plugin: any, data: {usr: x, timeout: 1}}
`)
	if found := cfg.Refusals().Merge(cfg.Warnings(time.Now())); len(found) > 0 {
		t.Error(found)
	}
}

func TestNearMissOfUserIsRefusedAtEachLevel(t *testing.T) {
	const other = "{name: other, plugin: any}"
	for level, text := range map[string]string{
		"job":             "jobs: [" + other + ", {name: a, command: x, data: {usr: nobody}}]",
		"longer variable": "jobs: [" + other + ", {name: a, command: echo $SIDEREAL_DATA_USR_ID, data: {usr: nobody}}]",
		"defaults":        "defaults: {data: {usr: nobody}}\njobs: [" + other + ", {name: a, command: x}]",
		"trigger":         "jobs: [" + other + ", {name: a, command: x, triggers: [{every: 1h, data: {usr: nobody}}]}]",
		"trigger command": "jobs: [" + other + ", {name: a, plugin: exec, data: {usr: nobody}, triggers: [{every: 1h, data: {command: x}}]}]",
		"after":           "jobs: [" + other + ", {name: a, command: x, triggers: [{after: other, data: {usr: nobody}}]}]",
		"listener":        "jobs: [" + other + "]\nlisteners: [{name: a, events: [job.failing], command: x, data: {usr: nobody}}]",
	} {
		jobs := mustParse(t, text).Jobs
		if len(jobs[0].Refusals) != 0 || len(jobs[1].Refusals) != 1 {
			t.Errorf("%s: got %q for the other job, and %q for the job with the key", level, jobs[0].Refusals, jobs[1].Refusals)
		}
	}

	cfg := mustParse(t, "api: {plugins: [exec]}\njobs: []")
	job, err := cfg.CompileJob(&JobSpec{Name: "a", Plugin: "exec", Data: []byte(`{"command": "x", "usr": "nobody"}`)})
	must(t, err)
	if len(job.Refusals) != 1 {
		t.Errorf("an added job: got %q", job.Refusals)
	}
}
