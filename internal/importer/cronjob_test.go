package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// cronJob has its spec on line 4 and its container on line 5.
func cronJob(spec, container string) string {
	return fmt.Sprintf("kind: CronJob\nmetadata: {name: j}\nspec: {\n  %s,\n  jobTemplate: {spec: {template: {spec: {containers: [{image: app, %s}]}}}}}\n", spec, container)
}

// podWith has more keys for its pod, also on line 5.
func podWith(pod, container string) string {
	return strings.Replace(cronJob(daily, container), "containers:", pod+", containers:", 1)
}

const daily = `schedule: "@daily"`

func TestArgumentsExpandAsInTheKubelet(t *testing.T) {
	const env = `env: [{name: A, value: "a $(B)"}, {name: B, value: "$(A)!"}, {name: S, valueFrom: {secretKeyRef: {name: s, key: k}}}]`
	for argument, want := range map[string]string{
		"$(B) $(date) $(C)":     "a $(B)! $(date) $(C)",
		"$$(A) $$$(A) $ $(A":    "$(A) $a $(B) $ $(A",
		"${env:A} $$$${file:x}": "${env:A} $${file:x}",
		"${env:A}=$(S)$(S)":     "${env:A}=<S><S>",
		"$$$(S)":                "$<S>",
		"1.10":                  "1.10",
		"a\n  b\n\n":            "a\n  b\n\n",
		"a\n\tb":                "a\n\tb",
		"a\n \n# b\n---":        "a\n \n# b\n---",
		"":                      "",
	} {
		cfg, _ := load(t, CronJob, cronJob(daily, fmt.Sprintf("command: [run], args: [%q], %s", argument, env)))
		if got := execData(t, cfg.Jobs[0]).Command.List; !slices.Equal(got, []string{"run", want}) {
			t.Errorf("%q became %q, want %q", argument, got, want)
		}
	}
}

func TestImageAloneFails(t *testing.T) {
	cfg, _ := load(t, CronJob, cronJob(daily, "args: [true]"))
	if got, err := execute(t, cfg.Jobs[0]); err == nil || got != "give this job a command in place of the image app\n" {
		t.Errorf("printed %q (%v)", got, err)
	}
}

func TestMalformedManifests(t *testing.T) {
	refused(t, CronJob, "\n", "in: the file is empty")
	good := cronJob(daily, "") + "---\n"
	for source, want := range map[string]string{
		cronJob(`schedule: "0 0 3 * * ?"`, ""):              `in:10: "0 0 3 * * ?" is not a valid CronJob schedule`,
		cronJob(`schedule: "0 24 * * *"`, ""):               "in:10: hour 24 is out of range",
		cronJob(`suspend: true`, ""):                        "in:9: this CronJob has no schedule",
		cronJob(daily+`, timeZone: Mars`, ""):               "in:10: there is no time zone",
		cronJob(daily+`, concurrencyPolicy: Never`, ""):     "in:10: concurrencyPolicy is",
		cronJob(daily+`, startingDeadlineSeconds: -1`, ""):  "in:10: startingDeadlineSeconds is",
		cronJob(daily, "securityContext: {runAsUser: app}"): "in:11: runAsUser is",
		podWith("activeDeadlineSeconds: 0", ""):             "in:11: activeDeadlineSeconds is 0",
		cronJob(daily, "command: work"):                     "in:11: command must be a list",
		"kind: A\nkind: B":                                  `in:8:1: the key "kind" is already set on line 7`,
		"kind: CronJob\nname: {{ .Values.name }}":           "in:8:8: a key must be text, not a list or a map; if this is a template",
		"kind: cronjob":                                     `in:7: "cronjob" is not a valid kind`,
		"jobs: []":                                          "in:7: this is not a Kubernetes object",
		"a: &a [*a]":                                        "in:7:8: the alias *a is inside its own anchor",
	} {
		refused(t, CronJob, good+source, want)
	}
}

func TestVariablesAreNotExpandedWithoutBound(t *testing.T) {
	env := "env: [{name: A, value: " + strings.Repeat("x", 1000) + "}" + strings.Repeat(`, {name: A, value: "$(A)$(A)$(A)$(A)"}`, 40) + "]"
	refused(t, CronJob, cronJob(daily, env), "in:5: the converted file would exceed")
}

func TestRunAsUser(t *testing.T) {
	for source, want := range map[string]string{
		podWith("securityContext: {runAsUser: 10001}", "command: [id]"):                                             "10001",
		podWith("securityContext: {runAsUser: 5, runAsGroup: 6}", "command: [id], securityContext: {runAsUser: 0}"): "0:6",
		podWith("securityContext: {runAsGroup: 6}", "command: [id]"):                                                "",
	} {
		cfg, _ := load(t, CronJob, source)
		got := ""
		if user := execData(t, cfg.Jobs[0]).User; user != nil {
			got = *user
		}
		if got != want {
			t.Errorf("the user is %q, want %q, in\n%s", got, want, source)
		}
	}
}

func TestTerminationGracePeriod(t *testing.T) {
	for pod, want := range map[string]time.Duration{
		"restartPolicy: Never":               30 * time.Second,
		"terminationGracePeriodSeconds: 600": 10 * time.Minute,
		"terminationGracePeriodSeconds: 0":   time.Second,
	} {
		if cfg, _ := load(t, CronJob, podWith(pod, "")); cfg.Jobs[0].KillGrace != want {
			t.Errorf("%s gives %v, want %v", pod, cfg.Jobs[0].KillGrace, want)
		}
	}
}

func TestManifestDifferencesAreNoted(t *testing.T) {
	const envFrom = "envFrom: [{secretRef: {name: s}}]"
	for source, want := range map[string]string{
		podWith("securityContext: {runAsUser: 7}", ""):                    "in:5: to run a job as another user",
		podWith("securityContext: {runAsUser: 8}", ""):                    "in:5: without runAsGroup",
		podWith("securityContext: {runAsGroup: 7}", ""):                   "in:5: runAsGroup is left out",
		podWith("securityContext: {runAsNonRoot: true}", ""):              "in:5: runAsNonRoot is not enforced",
		podWith("securityContext: {runAsUser: 7}", envFrom):               `in:5: set the variables of the Secret "s" in the scheduler's environment, and list each under env`,
		podWith("terminationGracePeriodSeconds: 0", ""):                   "in:5: terminationGracePeriodSeconds was 0",
		cronJob(daily, "args: [$(db_host)], "+envFrom):                    "in:5: $(db_host) is kept as text",
		cronJob(daily, "args: [$(DB_SERVICE_HOST)]"):                      "in:5: $(DB_SERVICE_HOST) is assumed to come from a Service",
		cronJob(`schedule: "TZ=UTC 0 3 * * *", timeZone: Asia/Tokyo`, ""): "in:4: timeZone is left out",
		cronJob(`schedule: "0 3 L * *"`, ""):                              "in:4: L is not standard",
		cronJob(`schedule: "0 22-4 * * *"`, ""):                           "in:4: the range 22-4 wraps",
	} {
		warned(t, CronJob, source, want)
	}
}
