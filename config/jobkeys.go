package config

import "slices"

// policyKeys pass from defaults to a job, and from a job to its triggers.
type policyKeys struct {
	timezone   zone
	exclude    optionalText
	onExcluded choice
	misfire    choice
	priority   integer
	jitter     duration
	data       dataMap
}

const misfireSmart = "smart"

func (k *policyKeys) keys() []key {
	return []key{
		{"timezone", &k.timezone, aboutZone},
		{"exclude", &k.exclude, "the name of one calendar, which may include others"},
		{"on_excluded", k.onExcluded.of("skip", "earlier", "later"), "skip, earlier or later"},
		{"misfire", k.misfire.of(misfireSmart, string(MisfireFireOnce), string(MisfireSkip), string(MisfireFireAll),
			string(MisfireNowExistingCount), string(MisfireNowRemainingCount)), "a misfire policy, such as fire-once"},
		{"priority", &k.priority, "a rank for free slots, highest first, such as 5"},
		{"jitter", &k.jitter, "the most by which a start is put off at random, such as 30s"},
		{"data", &k.data, "a map for the plugin, such as {key: value}"},
	}
}

// scheduleKeys are a trigger's own. On a job they are short for one trigger.
type scheduleKeys struct {
	cron, every, at, start, end, between text
	days                                 texts
	times                                count
}

func (k *scheduleKeys) keys() []key {
	return []key{
		{"cron", &k.cron, `one cron expression, such as "0 3 * * *"`},
		{"every", &k.every, "an interval, such as 90s or 2 weeks"},
		{"at", &k.at, "one time, such as 2027-03-01 09:00, or startup"},
		{"start", &k.start, "the earliest time, such as 2027-03-01 09:00"},
		{"end", &k.end, "the latest time, such as 2027-12-31 18:00"},
		{"times", &k.times, "the total number of times, such as 5"},
		{"between", &k.between, `one part of the day, such as "09:00-17:00"`},
		{"days", &k.days, "days of the week, such as [mon, fri]"},
	}
}

// causeKeys are those of a trigger with no schedule. On a job they are short for one too.
type causeKeys struct {
	after  predecessors
	watch  globs
	settle duration
}

func (k *causeKeys) keys() []key {
	return []key{
		{"after", &k.after, "the job to come after, such as extract or {job: extract, status: [failed]}"},
		{"watch", &k.watch, `the files to run for, such as "inbox/*.csv"`},
		{"settle", &k.settle, "the time for which a watched file must stay unchanged, such as 2s"},
	}
}

type afterKeys struct {
	job    text
	status choices
}

const statusSucceeded = "succeeded"

func (k *afterKeys) keys() []key {
	return []key{
		{"job", &k.job, "the name of a job, or group/name"},
		{"status", k.status.of(statusSucceeded, "failed", "cancelled", "interrupted"), "the ways that its run may end, such as [succeeded, failed]"},
	}
}

type triggerKeys struct {
	name, group name
	scheduleKeys
	causeKeys
	policyKeys
}

func (k *triggerKeys) keys() []key {
	return slices.Concat([]key{
		{"name", &k.name, "a name for the trigger"},
		{"group", &k.group, "a name for the trigger's group"},
	}, k.scheduleKeys.keys(), k.causeKeys.keys(), k.policyKeys.keys())
}

type retryKeys struct {
	attempts        count
	delay, maxDelay duration
	multiplier      factor
}

func (k *retryKeys) keys() []key {
	return []key{
		{"attempts", &k.attempts, "the most attempts in all, the first included, such as 3"},
		{"delay", &k.delay, "the wait before the second attempt, such as 10s"},
		{"multiplier", &k.multiplier, "the factor by which each wait is longer than the last, such as 2"},
		{"max_delay", &k.maxDelay, "the longest wait, such as 10m"},
	}
}

// defaultKeys are the keys of a job that make sense for all jobs.
type defaultKeys struct {
	group   name
	plugin  name
	env     environment
	dir     argument
	pool    text
	overlap choice
	timeout duration
	retry   retry
	recover boolean
	paused  boolean
	inputs  inputNames
	expect  duration
	policyKeys
}

func (k *defaultKeys) keys() []key {
	return append([]key{
		{"group", &k.group, "a name for the job's group"},
		{"plugin", &k.plugin, "the name of a plugin, such as exec"},
		{"env", &k.env, "variables for the command, such as {NAME: value}"},
		{"dir", &k.dir, "the folder that the command runs in"},
		{"pool", &k.pool, "the name of a thread pool"},
		{"overlap", k.overlap.of(string(OverlapWait), string(OverlapSkip), string(OverlapAllow), string(OverlapReplace)), "wait, skip, allow or replace"},
		{"timeout", &k.timeout, "the longest that a run may take, such as 1h"},
		{"retry", &k.retry, "the most attempts in all, such as 3, or a map such as {attempts: 3, delay: 10s}"},
		{"recover", &k.recover, "true to run again what a crash or a shutdown cut off, or false"},
		{"paused", &k.paused, "true to skip its times, or false"},
		{"inputs", &k.inputs, "the names of the values that a caller may give a run, such as [customer]"},
		{"expect_success_within", &k.expect, "the longest time with no success before job.overdue is raised, such as 25h"},
	}, k.policyKeys.keys()...)
}

type jobKeys struct {
	name        name
	description prose
	command     command
	ping        link
	triggers    list[triggerKeys, *triggerKeys]
	scheduleKeys
	causeKeys
	defaultKeys
}

func (k *jobKeys) keys() []key {
	return slices.Concat([]key{
		{"name", &k.name, "a name for the job"},
		{"description", &k.description, "some words on what the job does"},
		{"command", &k.command, "a line for the shell, or a list of a program and its arguments"},
		{"ping", k.ping.of("http", "https"), "a URL to tell of each start, success and failure"},
		{"triggers", &k.triggers, "a list of triggers, each starting with a dash"},
	}, k.scheduleKeys.keys(), k.causeKeys.keys(), k.defaultKeys.keys())
}

type listenerKeys struct {
	job           jobKeys
	events        events
	match, except nested[matcherKeys, *matcherKeys]
	veto          boolean
	backlog       count
	overlap       choice
}

func (k *listenerKeys) keys() []key {
	return append([]key{
		{"name", &k.job.name, "a name for the listener"},
		{"events", &k.events, "the events to run for, such as [job.failing, job.overdue]"},
		{"match", &k.match, "the jobs and triggers to follow, such as {group: billing}"},
		{"except", &k.except, "the jobs and triggers to leave out, such as {job: heartbeat}"},
		{"veto", &k.veto, "true to be asked before each run, or false"},
		{"backlog", &k.backlog, "the most events that may wait for it, such as 1000"},
		{"overlap", k.overlap.of(string(OverlapWait), string(OverlapAllow)), "wait or allow"},
	}, only(k.job.keys(), "description", "command", "plugin", "env", "dir", "timeout", "retry", "paused", "data")...)
}

type matcherKeys struct{ job, group, trigger globs }

func (k *matcherKeys) keys() []key {
	return []key{
		{"job", &k.job, `names of jobs, or globs such as "backup-*"`},
		{"group", &k.group, `names of groups, or globs such as "team-*"`},
		{"trigger", &k.trigger, `names of triggers, or globs such as "eu-*"`},
	}
}
