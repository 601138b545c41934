package config

import "slices"

// policyKeys are the keys that a job inherits from defaults, and a trigger inherits from its job.
type policyKeys struct {
	timezone   zoneSetting
	exclude    optionalStringSetting
	onExcluded choiceSetting
	misfire    choiceSetting
	priority   intSetting
	jitter     durationSetting
	data       dataSetting
}

const misfireSmart = "smart"

func (k *policyKeys) keys() []key {
	return []key{
		{"timezone", &k.timezone, zoneHint,
			"`scheduler.timezone`", "The zone of wall-clock times."},
		{"exclude", &k.exclude, "the name of one calendar, which may include others",
			"", "The name of one calendar, whose times are not scheduled."},
		{"on_excluded", k.onExcluded.withOptions("skip", "earlier", "later"), "skip, earlier or later",
			"`skip`", "What becomes of an excluded time: `skip`, or move it to the nearest allowed day, `earlier` or `later`."},
		{"misfire", k.misfire.withOptions(misfireSmart, string(MisfireFireOnce), string(MisfireSkip), string(MisfireFireAll),
			string(MisfireNowExistingCount), string(MisfireNowRemainingCount)), "a misfire policy, such as fire-once",
			"`smart`", "What becomes of late times: `smart`, `fire-once`, `skip` or `fire-all`. For an elapsed interval with no `between` or `days`, also `now-existing-count` and `now-remaining-count`."},
		{"priority", &k.priority, "a whole number, such as 5; the highest starts first",
			"`5`", "The highest gets a free slot first."},
		{"jitter", &k.jitter, "the maximum random delay, such as 30s",
			"`0`", "A start is put off by up to this much. It must be less than the shortest gap between two times."},
		{"data", &k.data, "a map for the plugin, such as {key: value}",
			"", "A map for the plugin, checked against the plugin's schema."},
	}
}

// scheduleKeys define a trigger's schedule. On a job, they are a short form for one trigger.
type scheduleKeys struct {
	cron, every, at, start, end, between stringSetting
	days                                 listSetting
	times                                positiveIntSetting
}

func (k *scheduleKeys) keys() []key {
	return []key{
		{"cron", &k.cron, `one cron expression, such as "0 3 * * *"`,
			"", "Five fields as in a crontab, six or seven as in Quartz, or `@daily` and its kin."},
		{"every", &k.every, "an interval, such as 90s or 2 weeks",
			"", "Elapsed time (`90s`) or calendar time (`2 weeks`)."},
		{"at", &k.at, "one time, such as 2027-03-01 09:00, or startup",
			"", "One instant, or `startup` for each start of the engine."},
		{"start", &k.start, "the earliest time, such as 2027-03-01 09:00",
			"", "The first instant allowed."},
		{"end", &k.end, "the latest time, such as 2027-12-31 18:00",
			"", "The last instant allowed."},
		{"times", &k.times, "the total number of scheduled times, such as 5",
			"", "The total number of scheduled times."},
		{"between", &k.between, `one part of the day, such as "09:00-17:00"`,
			"", "With `every`, the part of the day: `09:00-17:00`."},
		{"days", &k.days, "days of the week, such as [mon, fri]",
			"", "With `every`, the days of the week: `[mon, fri]`."},
	}
}

// requestTriggerKeys define an after or watch trigger. On a job, they are a short form for one.
type requestTriggerKeys struct {
	after  afterSetting
	watch  globListSetting
	settle durationSetting
}

func (k *requestTriggerKeys) keys() []key {
	return []key{
		{"after", &k.after, "the job to wait for, such as extract or {job: extract, status: [failed]}",
			"", "A job, or a map of `job` and `status`. This job runs each time a run of that one ends so."},
		{"watch", &k.watch, `a glob of files, such as "inbox/*.csv"`,
			"", "A glob. The job runs once for each file that is there, appears or changes."},
		{"settle", &k.settle, "the time that a watched file must stay unchanged, such as 2s",
			"`2s`", "How long a watched file must stay unchanged first."},
	}
}

type afterKeys struct {
	job    stringSetting
	status choiceListSetting
}

const statusSucceeded = "succeeded"

func (k *afterKeys) keys() []key {
	return []key{
		{"job", &k.job, "the name of a job, or group/name",
			required, "That job's key. If no job has that key, it is a name in this job's own group."},
		{"status", k.status.withOptions(statusSucceeded, "failed", "cancelled", "interrupted"), "a list of run statuses, such as [succeeded, failed]",
			"`succeeded`", "Any of `succeeded`, `failed`, `cancelled` and `interrupted`."},
	}
}

type triggerKeys struct {
	name, group nameSetting
	scheduleKeys
	requestTriggerKeys
	policyKeys
}

func (k *triggerKeys) keys() []key {
	return slices.Concat([]key{
		{"name", &k.name, "a name for the trigger",
			"", "Makes its address `JOB:name`. Two triggers of a job with the same schedule and calendar need names."},
		{"group", &k.group, "a name for the trigger's group",
			"", "With `name`, makes its address `JOB:group/name`."},
	}, k.scheduleKeys.keys(), k.requestTriggerKeys.keys(), k.policyKeys.keys())
}

type retryKeys struct {
	attempts        positiveIntSetting
	delay, maxDelay durationSetting
	multiplier      multiplierSetting
}

func (k *retryKeys) keys() []key {
	return []key{
		{"attempts", &k.attempts, "the total number of attempts, such as 3",
			required, "The most attempts in all, the first included."},
		{"delay", &k.delay, "the delay before the second attempt, such as 10s",
			"`10s`, or `max_delay` if that is less", "The wait before the second attempt."},
		{"multiplier", &k.multiplier, "the factor by which each delay grows, such as 2",
			"`2`", "Each wait is this many times the last. At least 1."},
		{"max_delay", &k.maxDelay, "the maximum delay, such as 10m",
			"`10m`, or `delay` if that is more", "The longest wait."},
	}
}

// defaultKeys are the job keys that the defaults section also accepts.
type defaultKeys struct {
	group   nameSetting
	plugin  nameSetting
	env     envSetting
	dir     execSetting
	user    execSetting
	shell   commandSetting
	pool    stringSetting
	options optionKeys
	policyKeys
}

func (k *defaultKeys) keys() []key {
	options := k.options.keys(func(o *jobOption) bool { return !o.notInDefaults })
	return slices.Concat([]key{
		{"group", &k.group, "a name for the job's group",
			"", "Makes the job's key `group/name`."},
		{"plugin", &k.plugin, "the name of a plugin, such as exec",
			"", "The plugin that runs it. It needs this or `command`."},
		{"env", &k.env, "variables for the command, such as {NAME: value}",
			"", "A map of variables for the command."},
		{"dir", &k.dir, "the folder that the command runs in",
			"the config's folder", "Where the command runs."},
		{"user", &k.user, "the account that the command runs as, such as backup or 1000:1000",
			"the scheduler's own", "`USER` or `USER:GROUP` to run the command as, by name or number."},
		{"shell", &k.shell, "a shell such as bash, or a list such as [sh, -c]",
			"[the default shell](plugins.md#the-default-shell)", "A shell, which is run with `-ec`, or a list of a shell and its options."},
		{"pool", &k.pool, "the name of a thread pool",
			"`default`", "Its thread pool."},
	}, options, k.policyKeys.keys())
}

type jobKeys struct {
	name        nameSetting
	renamedFrom nonEmptyListSetting
	command     commandSetting
	stdin       stdinSetting
	triggers    tableList[triggerKeys, *triggerKeys]
	scheduleKeys
	requestTriggerKeys
	defaultKeys
}

func (k *jobKeys) keys() []key {
	options := k.options.keys(func(o *jobOption) bool { return o.notInDefaults })
	return slices.Concat([]key{
		{"name", &k.name, "a name for the job",
			required, "The job's key, unless it has a group. Keys are unique. A name or group holds no `/`, `:` or control character."},
		{"renamed_from", &k.renamedFrom, "the key that the job had before, such as backup or ops/backup",
			"", "The key that it had before, or a list of all its former keys, oldest first. It [keeps all that it had](reloading.md#renaming-a-job) under them."},
		{"command", &k.command, "a shell command, or a list of a program and its arguments",
			"", "A line for the shell, or a list of a program and its arguments."},
		{"stdin", &k.stdin, "text for the command's standard input",
			"", "Text for the command's standard input."},
		{"triggers", &k.triggers, "a list of triggers, each starting with a dash",
			"", "A list of triggers. A job with none runs only on demand."},
	}, k.scheduleKeys.keys(), k.requestTriggerKeys.keys(), k.defaultKeys.keys(), options)
}

type listenerKeys struct {
	job           jobKeys
	events        eventListSetting
	match, except nestedTable[matcherKeys, *matcherKeys]
	veto          boolSetting
	backlog       positiveIntSetting
	overlap       choiceSetting
}

func (k *listenerKeys) keys() []key {
	// These two options have other defaults in a listener.
	timeout := k.job.options.key("timeout")
	retry := k.job.options.key("retry")
	options := k.job.options.keys(func(o *jobOption) bool { return o.inListeners })
	return slices.Concat([]key{
		{"name", &k.job.name, "a name for the listener",
			required, "No job or other listener may have it as its key."},
		{"events", &k.events, "a list of events, such as [job.failing, job.overdue]",
			"", "Events' names, or globs such as `run.*`. Required, but for a veto. `run.output` is never heard."},
		{"match", &k.match, "the jobs and triggers to select, such as {group: billing}",
			"every job", "The jobs and triggers to follow. Every key that is given must fit. `check` warns if no job does."},
		{"except", &k.except, "the jobs and triggers to leave out, such as {job: heartbeat}",
			"", "The same, for what to leave out. An event with no job passes both."},
		{"veto", &k.veto, "true to run before each matching run and be able to cancel it, or false",
			"`false`", "With `true`, it is asked before each matching run, and takes no `events`, `backlog`, `overlap` or `retry`."},
		{"backlog", &k.backlog, "the maximum number of queued events, such as 1000",
			"`1000`", "How many events may wait for it. Those past that are dropped, on record."},
		{"overlap", k.overlap.withOptions(string(OverlapWait), string(OverlapAllow)), "wait or allow",
			"`wait`", "`wait` keeps the events in order; `allow` handles several at once."},
		{"timeout", timeout.setting, timeout.hint,
			"`1m`, or `30s` for a veto", "A run that takes longer is cancelled, then killed."},
		{"retry", retry.setting, retry.hint,
			"`5`", "How a failed run is tried again, as for a job."},
	}, keysNamed(k.job.keys(), "renamed_from", "command", "plugin", "env", "dir", "user", "shell", "stdin", "data"), options)
}

type matcherKeys struct{ job, group, trigger globListSetting }

func (k *matcherKeys) keys() []key {
	return []key{
		{"job", &k.job, `names of jobs, or globs such as "backup-*"`,
			"", "A glob or a list of them, for a job's name with or without its group."},
		{"group", &k.group, `names of groups, or globs such as "team-*"`,
			"", "A glob or a list of them, for a job's group."},
		{"trigger", &k.trigger, `names of triggers, or globs such as "eu-*"`,
			"", "A glob or a list of them, for a trigger's name with or without its group. That of a run that was asked for is `manual`."},
	}
}
