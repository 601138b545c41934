package config

import "slices"

// policyKeys are the keys that a job inherits from defaults, and a trigger inherits from its job.
type policyKeys struct {
	timezone   zoneSetting
	exclude    excludeSetting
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
			"`scheduler.timezone`", "The IANA time zone for the trigger's dates and times of day."},
		{"exclude", &k.exclude, "the name of a calendar, or a list of names",
			"", "The name of a calendar, or a list of names. The trigger does not fire at a time that any of them lists."},
		{"on_excluded", k.onExcluded.withOptions("skip", "earlier", "later"), "skip, earlier or later",
			"`skip`", "What happens to an excluded time. `skip` drops it. `earlier` and `later` move it to the nearest allowed day."},
		{"misfire", k.misfire.withOptions(misfireSmart, string(MisfireFireOnce), string(MisfireSkip), string(MisfireFireAll),
			string(MisfireNowExistingCount), string(MisfireNowRemainingCount)), "a misfire policy, such as fire-once",
			"`smart`", "What happens to [late times](schedules.md#late-times): `smart`, `fire-once`, `skip` or `fire-all`. An elapsed interval without `between` or `days` can also use `now-existing-count` or `now-remaining-count`."},
		{"priority", &k.priority, "a whole number, such as 5; the highest starts first",
			"`5`", "When a pool is full, the trigger with the highest priority gets the next free slot."},
		{"jitter", &k.jitter, "the maximum random delay, such as 30s",
			"`0`", "Each start is delayed by a random amount, up to this. It must be less than the shortest gap between two scheduled times."},
		{"data", &k.data, "a map for the plugin, such as {key: value}",
			"", "A map of settings for the plugin. It is checked against the plugin's schema."},
	}
}

const fromFinish = "finish"

// scheduleKeys define a trigger's schedule. On a job, they are a short form for one trigger.
type scheduleKeys struct {
	cron, every, at, start, end, between stringSetting
	days                                 listSetting
	times                                positiveIntSetting
	from                                 choiceSetting
}

func (k *scheduleKeys) keys() []key {
	return []key{
		{"cron", &k.cron, `one cron expression, such as "0 3 * * *"`,
			"", "A [cron expression](schedules.md#cron): five fields as in a crontab, six or seven as in Quartz, or a shorthand such as `@daily`."},
		{"every", &k.every, "an interval, such as 90s or 2 weeks",
			"", "An [interval](schedules.md#intervals) of elapsed time, such as `90s`, or of calendar time, such as `2 weeks`."},
		{"from", k.from.withOptions("schedule", fromFinish), "schedule or finish",
			"`schedule`", "What `every` counts from: the previous scheduled time, or with `finish`, [the end of the previous run](schedules.md#a-delay-between-runs)."},
		{"at", &k.at, "one time, such as 2027-03-01 09:00, or startup",
			"", "A single date and time, or `startup` to run each time the scheduler starts."},
		{"start", &k.start, "the earliest time, such as 2027-03-01 09:00",
			"", "The earliest allowed scheduled time."},
		{"end", &k.end, "the latest time, such as 2027-12-31 18:00",
			"", "The latest allowed scheduled time."},
		{"times", &k.times, "the total number of scheduled times, such as 5",
			"", "The total number of scheduled times."},
		{"between", &k.between, `one part of the day, such as "09:00-17:00"`,
			"", "Limits `every` to a part of the day, such as `09:00-17:00`."},
		{"days", &k.days, "days of the week, such as [mon, fri]",
			"", "Limits `every` to certain weekdays, such as `[mon, fri]`."},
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
		{"after", &k.after, "the job to wait for, such as extract, {all: [extract, clean]} or {job: extract, status: [failed]}",
			"", "Another job's key, or a map of the keys below. This job runs each time a run of the other job ends with the given status."},
		{"watch", &k.watch, `a glob of files, such as "inbox/*.csv"`,
			"", "A glob. The job runs once for each matching file that exists, appears or changes."},
		{"settle", &k.settle, "the time that a watched file must stay unchanged, such as 2s",
			"`2s`", "How long a watched file must be unchanged before the job runs."},
	}
}

type afterKeys struct {
	job      stringSetting
	all, any nonEmptyListSetting
	within   positiveDurationSetting
	status   choiceListSetting
}

const statusSucceeded = "succeeded"

func (k *afterKeys) keys() []key {
	return []key{
		{"job", &k.job, "the name of a job, or group/name",
			"", "The other job's key. If no job has that key, the name is looked up in this job's group."},
		{"any", &k.any, "a list of jobs, such as [extract, clean]",
			"", "In place of `job`, a list of jobs. This job runs after each of them, and does not wait for the others."},
		{"all", &k.all, "a list of jobs, such as [extract, clean]",
			"", "In place of `job`, a list of up to 50 jobs. This job runs once when all of them have succeeded for the same scheduled time."},
		{"within", &k.within, "how far apart the jobs' scheduled times may be, such as 6h",
			"", "With `all`, how far apart the jobs' scheduled times may be."},
		{"status", k.status.withOptions(statusSucceeded, "failed", "cancelled", "interrupted"), "a list of run statuses, such as [succeeded, failed]",
			"`succeeded`", "Any of `succeeded`, `failed`, `cancelled` and `interrupted`. It cannot be used with `all`."},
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
			"", "Lets commands refer to the trigger as `JOB:name`. It is required if two of a job's triggers have the same schedule and calendar."},
		{"group", &k.group, "a name for the trigger's group",
			"", "With `name`, lets commands refer to the trigger as `JOB:group/name`."},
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
			required, "The maximum number of attempts, including the first."},
		{"delay", &k.delay, "the delay before the second attempt, such as 10s",
			"`10s`, or `max_delay` if that is less", "The wait before the second attempt."},
		{"multiplier", &k.multiplier, "the factor by which each delay grows, such as 2",
			"`2`", "Each wait is this many times as long as the previous one. At least 1."},
		{"max_delay", &k.maxDelay, "the maximum delay, such as 10m",
			"`10m`, or `delay` if that is more", "The longest wait."},
	}
}

// defaultKeys are the job keys that the defaults section also accepts.
type defaultKeys struct {
	group   nameSetting
	plugin  pluginSetting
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
			"", "A group for the job. The job's key is then `group/name`."},
		{"plugin", &k.plugin, "the name of a plugin, such as exec",
			"", "The plugin that runs the job, or `NAME/TYPE` for one of a plugin's [job types](writing-plugins.md#several-job-types). A job needs either this or `command`."},
		{"env", &k.env, "variables for the command, such as {NAME: value}",
			"", "A map of environment variables for the command."},
		{"dir", &k.dir, "the folder that the command runs in",
			"the config's folder", "The command's working directory."},
		{"user", &k.user, "the account that the command runs as, such as backup or 1000:1000",
			"the scheduler's user", "`USER` or `USER:GROUP` to run the command as, by name or number."},
		{"shell", &k.shell, "a shell such as bash, or a list such as [sh, -c]",
			"[the default shell](plugins.md#the-default-shell)", "The shell for the command. A name is run with `-ec`. A list gives the shell and its options."},
		{"pool", &k.pool, "the name of a thread pool",
			"`default`", "The pool, from `thread_pools`, that the job's runs use."},
	}, options, k.policyKeys.keys())
}

type jobKeys struct {
	name        nameSetting
	renamedFrom nonEmptyListSetting
	command     commandSetting
	stdin       stdinSetting
	container   execSetting
	image       execSetting
	triggers    tableList[triggerKeys, *triggerKeys]
	scheduleKeys
	requestTriggerKeys
	defaultKeys
}

func (k *jobKeys) keys() []key {
	options := k.options.keys(func(o *jobOption) bool { return o.notInDefaults })
	return slices.Concat([]key{
		{"name", &k.name, "a name for the job",
			required, "The job's name. Without a group, it is also the job's key, which must be unique. Names and groups cannot contain `/`, `:` or control characters."},
		{"renamed_from", &k.renamedFrom, "the key that the job had before, such as backup or ops/backup",
			"", "The job's previous key, or a list of all its previous keys, oldest first. The job [keeps its history and state](reloading.md#renaming-a-job)."},
		{"command", &k.command, "a shell command, or a list of a program and its arguments",
			"", "A shell script, or a list of a program and its arguments."},
		{"stdin", &k.stdin, "text for the command's standard input",
			"", "Text for the command's standard input."},
		{"container", &k.container, "the name of a Compose service or a container, such as web",
			"", "Runs the command [in a running container](containers.md): a Compose service, or a container by its name."},
		{"image", &k.image, "the name of an image, such as shop/report:2",
			"", "Runs the command [in a new container](containers.md) of this image."},
		{"triggers", &k.triggers, "a list of triggers, each starting with a dash",
			"", "A list of triggers. A job without any trigger runs only on request."},
	}, k.scheduleKeys.keys(), k.requestTriggerKeys.keys(), k.defaultKeys.keys(), options)
}

type listenerKeys struct {
	job           jobKeys
	events        eventListSetting
	match, except nestedTable[matcherKeys, *matcherKeys]
	veto          boolSetting
	remindEvery   positiveDurationSetting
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
			required, "The listener's name. It must differ from the key of every job and every other listener."},
		{"events", &k.events, "a list of events, such as [job.failing, job.overdue]",
			"the [alerts](listeners.md#alerts)", "The names of [events](listeners.md#events), or globs such as `run.*`. `run.output` is never delivered."},
		{"match", &k.match, "the jobs and triggers to select, such as {group: billing}",
			"every job", "The jobs and triggers whose events the listener gets. Every key that is set must match. `check` warns if no job matches."},
		{"except", &k.except, "the jobs and triggers to leave out, such as {job: heartbeat}",
			"", "The jobs and triggers to leave out. Neither this nor `match` applies to events that have no job."},
		{"veto", &k.veto, "true to run before each matching run and be able to cancel it, or false",
			"`false`", "If `true`, the listener runs before each matching run, and can [veto](listeners.md#vetoes) it. It cannot have `events`, `remind_every`, `backlog`, `overlap` or `retry`."},
		{"remind_every", &k.remindEvery, "a duration, such as 24h",
			"no reminders", "How often to [repeat an alert](listeners.md#reminders) while its cause lasts."},
		{"backlog", &k.backlog, "the maximum number of queued events, such as 1000",
			"`1000`", "How many events can wait for the listener. Further events are dropped, and recorded as missed."},
		{"overlap", k.overlap.withOptions(string(OverlapWait), string(OverlapAllow)), "wait or allow",
			"`wait`", "`wait` handles events one at a time, in order. `allow` handles several at once."},
		{"timeout", timeout.setting, timeout.hint,
			"`1m`, or `30s` for a veto", "The time limit for each attempt, after which it is cancelled and then killed."},
		{"retry", retry.setting, retry.hint,
			"`5`", "The number of attempts or a map of retry settings, as for a job."},
	}, keysNamed(k.job.keys(), "renamed_from", "command", "plugin", "env", "dir", "user", "shell", "stdin", "container", "image", "data"), options)
}

type matcherKeys struct{ job, group, trigger globListSetting }

func (k *matcherKeys) keys() []key {
	return []key{
		{"job", &k.job, `names of jobs, or globs such as "backup-*"`,
			"", "A glob or a list of globs. It matches a job's name, with or without its group."},
		{"group", &k.group, `names of groups, or globs such as "team-*"`,
			"", "A glob or a list of globs. It matches a job's group."},
		{"trigger", &k.trigger, `names of triggers, or globs such as "eu-*"`,
			"", "A glob or a list of globs. It matches a trigger's name, with or without its group. A run that was requested without a trigger has the trigger name `manual`, or `timer` if it was requested for a given time."},
	}
}
