package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// maxListedKeys is the largest number of valid keys that a message lists.
const maxListedKeys = 10

// reportUnknownKey reports the field of a map at index, whose key is not among keys.
func (p *parser) reportUnknownKey(in *data.Value, index int, keys []key, where string) {
	if p.tooManyProblems() {
		return
	}
	field := in.Fields[index]
	names := keyNames(keys)
	beforeColon, _, hasColon := strings.Cut(field.Key, ":")
	// YAML reads {cron: 0 1,2 * * *} as two keys, of which the second has no value.
	followsComma := field.Value.Kind == data.Null && field.Value.Text == "" && index > 0 && in.Fields[index-1].Pos.Line == field.Pos.Line

	var remedy string
	switch {
	case hasColon && slices.Contains(names, beforeColon):
		remedy = "put a space after the colon"
	case followsComma && p.redacting:
		field.Key = redacted
		remedy = "inside { } a comma ends a value, so put the value in quotes"
	case followsComma:
		remedy = fmt.Sprintf("inside { } a comma ends a value, so put the value of %s in quotes", quote(in.Fields[index-1].Key))
	default:
		remedy = suggestKey(field.Key, names)
	}
	p.report(field.Pos, fmt.Sprintf("unknown key %s %s", quote(field.Key), where), remedy)
}

// suggestKey says what to write in place of an unknown key, in a map whose valid keys are names.
func suggestKey(unknown string, names []string) string {
	folded := foldKey(unknown)
	if i := slices.IndexFunc(names, func(name string) bool { return foldKey(name) == folded }); i >= 0 {
		return didYouMean(names[i])
	}
	for _, synonym := range keySynonyms {
		if slices.Contains(names, synonym.key) && synonym.matches(folded) {
			return strings.TrimSpace(didYouMean(synonym.key) + " " + synonym.note)
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return len(name) > 2 && data.IsTypo(folded, foldKey(name)) }); i >= 0 {
		return didYouMean(names[i])
	}
	if remedy := suggestOtherPlace(folded, names); remedy != "" {
		return remedy
	}
	if len(names) <= maxListedKeys {
		return suggest(unknown, names, "use "+joinOr(names))
	}
	return suggest(unknown, names, "remove it, or move it under data if it is for the plugin")
}

// suggestOtherPlace returns a remedy if the key is valid in another part of the file, and otherwise "".
func suggestOtherPlace(folded string, names []string) string {
	if slices.Contains(names, "jobs") {
		switch folded {
		case "apiversion", "kind", "metadata", "spec":
			return "to convert a Kubernetes CronJob, run sidereal import cronjob"
		}
	}
	places := []struct {
		table table
		where string
	}{
		{&schedulerKeys{}, "under scheduler"},
		{&jobKeys{}, "in a job"},
		{&retryKeys{}, "under a job's retry"},
		{&listenerKeys{}, "in a listener"},
		{&fileKeys{}, "at the top of the file"},
		{&historyKeys{}, "under history"},
		{&apiKeys{}, "under api"},
	}
	if !slices.Contains(names, "jobs") {
		// Below the top level, name and timezone are more likely meant for a job.
		places[0], places[1] = places[1], places[0]
	}
	for _, place := range places {
		for _, name := range keyNames(place.table.keys()) {
			if foldKey(name) == folded {
				return name + " belongs " + place.where
			}
		}
	}
	return ""
}

// keySynonym lists what other tools call one of our keys.
type keySynonym struct {
	key string
	// synonyms are separated by spaces. Case, - and _ are ignored.
	synonyms string
	// note explains a difference in meaning.
	note string
}

func (s keySynonym) matches(folded string) bool {
	return slices.ContainsFunc(strings.Fields(s.synonyms), func(synonym string) bool { return foldKey(synonym) == folded })
}

// keySynonyms has the names from cron, Kubernetes, GitHub Actions, Compose, Ofelia, systemd and
// Quartz. The first entry whose key is valid in the map is used.
var keySynonyms = []keySynonym{
	// Schedules.
	{"cron", "schedule crontab cronExpression cronSchedule expression spec when", ""},
	{"cron", "OnCalendar", "It takes a cron expression, such as 0 3 * * *"},
	{"every", "interval period frequency repeat repeatInterval fixedRate OnUnitActiveSec", ""},
	{"every", "fixedDelay OnUnitInactiveSec", "Add from: finish to count from the end of the previous run"},
	{"at", "once runAt time date", ""},
	{"at", "reboot OnBootSec OnStartupSec runOnStartup", "at: startup runs the job when the scheduler starts"},
	{"start", "startAt startTime startDate notBefore", ""},
	{"end", "endAt endTime endDate until notAfter", ""},
	{"times", "repeatCount count", "It counts the first run too"},
	{"between", "startTimeOfDay endTimeOfDay window", ""},
	{"days", "daysOfWeek weekdays", ""},
	{"timezone", "tz CRON_TZ zone", ""},
	{"exclude", "calendar calendarName holidays", "It takes the name of a calendar"},
	{"jitter", "RandomizedDelaySec RANDOM_DELAY splay", ""},
	{"misfire", "misfireInstruction misfirePolicy Persistent catchUp startingDeadlineSeconds", "It says what to do about missed times"},
	{"after", "needs dependsOn depends dependencies requires upstream", ""},
	{"watch", "paths PathChanged PathModified PathExistsGlob", ""},
	{"triggers", "on schedules", ""},

	// What a job runs.
	{"name", "id key jobName", ""},
	{"group", "namespace jobGroup", ""},
	{"description", "desc comment summary", ""},
	{"command", "cmd run script exec ExecStart entrypoint", ""},
	{"command", "args arguments", "It takes a list of the program and its arguments"},
	{"command", "steps", "A job has one command, which may have several lines"},
	{"plugin", "uses jobClass class type", ""},
	{"data", "with jobDataMap jobData params parameters", ""},
	{"env", "environment envVars variables vars", ""},
	{"dir", "cwd chdir workdir workingDir WorkingDirectory", ""},
	{"user", "runAs runAsUser username uid", ""},

	// How runs are handled.
	{"paused", "enabled enable active", "paused: true turns the job off"},
	{"paused", "disabled disable suspend suspended", ""},
	{"overlap", "concurrency concurrencyPolicy concurrent noOverlap allowOverlap concurrentExecutionDisallowed DisallowConcurrentExecution singleton",
		"It takes wait, skip, allow or replace"},
	{"timeout", "timeoutMinutes timeoutSeconds activeDeadlineSeconds TimeoutSec TimeoutStartSec RuntimeMaxSec maxRuntime deadline", unitNote},
	{"kill_grace", "terminationGracePeriodSeconds TimeoutStopSec stopGracePeriod gracePeriod", unitNote},
	{"max_memory", "memory memLimit memoryLimit MemoryMax", ""},
	{"retry", "retries maxRetries backoffLimit Restart restartPolicy maxAttempts", "It takes the total number of attempts"},
	{"recover", "requestsRecovery recovery", ""},
	{"pool", "queue threadPool", ""},
	{"ping", "healthcheck heartbeat pingURL", ""},
	{"attempts", "retries maxRetries maxAttempts max count limit times", "It counts the first attempt too"},
	{"delay", "wait interval backoff RestartSec", ""},
	{"multiplier", "factor", ""},
	{"status", "on when if condition", ""},
	{"events", "on when", ""},

	// The other sections.
	{"jobs", "tasks cronJobs crons schedules", ""},
	{"listeners", "notifications notify alerts hooks MAILTO OnFailure", ""},
	{"thread_pools", "pools queues", ""},
	{"store", "database db storage jobStore", ""},
	{"defaults", "global", ""},
	{"size", "threads threadCount workers concurrency max", ""},
	{"name", "instanceName", ""},
	{"node", "instanceId", ""},
	{"keep", "retention ttl ttlSecondsAfterFinished", ""},
	{"max_runs", "successfulJobsHistoryLimit failedJobsHistoryLimit limit", ""},
	{"listen", "port address addr bind host", ""},
	{"url", "dsn uri", ""},
}

const unitNote = "It takes a duration with a unit, such as 30s"
