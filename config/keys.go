package config

import "slices"

// key is one key of the file. These tables are the only place that names them.
type key struct {
	name string
	// into takes the value, and its type says what values fit.
	into setting
	// about describes the value, in words that can follow "give it".
	about string
}

// fileKeys is the top level of a file.
type fileKeys struct {
	scheduler schedulerKeys
	store     storeKeys
	history   historyKeys
	pools     named[poolKeys, *poolKeys]
	plugins   pluginKeys
	defaults  defaultKeys
	calendars named[calendarKeys, *calendarKeys]
	jobs      list[jobKeys, *jobKeys]
}

func (k *fileKeys) keys() []key {
	return []key{
		{"scheduler", &section{of: &k.scheduler}, "the settings of the engine, such as {timezone: UTC}"},
		{"store", &section{of: &k.store}, "the place for positions and history, such as {type: sqlite}"},
		{"history", &section{of: &k.history}, "the bounds of each job's history, such as {keep: 30d}"},
		{"thread_pools", &k.pools, "pools by name, such as {reports: {size: 2}}"},
		{"plugins", &section{of: &k.plugins}, "the place of drop-in plugins, such as {dir: plugins}"},
		{"defaults", &section{of: &k.defaults}, "keys for all jobs, such as {timeout: 1h}"},
		{"calendars", &k.calendars, "calendars by name, such as {closed: {weekdays: [sat, sun]}}"},
		{"jobs", &k.jobs, "a list of jobs, each starting with a dash"},
	}
}

const aboutZone = "a time zone, such as Europe/Berlin"

type schedulerKeys struct {
	name             name
	timezone         zone
	misfireThreshold period
	shutdownTimeout  duration
}

func (k *schedulerKeys) keys() []key {
	return []key{
		{"name", &k.name, "a name for this scheduler"},
		{"timezone", &k.timezone, aboutZone},
		{"misfire_threshold", &k.misfireThreshold, "the lateness past which a misfire policy decides, such as 60s"},
		{"shutdown_timeout", &k.shutdownTimeout, "the time that runs get to finish at shutdown, such as 25s"},
	}
}

type storeKeys struct{ kind choice }

func (k *storeKeys) keys() []key {
	return []key{{"type", k.kind.of(string(StoreSQLite), string(StoreMemory)), "sqlite or memory"}}
}

type historyKeys struct {
	keep    period
	maxRuns count
}

func (k *historyKeys) keys() []key {
	return []key{
		{"keep", &k.keep, "the time for which records are kept, such as 30d"},
		{"max_runs", &k.maxRuns, "the number of records to keep for each job, such as 1000"},
	}
}

type poolKeys struct{ size count }

func (k *poolKeys) keys() []key {
	return []key{{"size", &k.size, "the number of runs that may go at once, such as 10"}}
}

type pluginKeys struct{ dir text }

func (k *pluginKeys) keys() []key {
	return []key{{"dir", &k.dir, "the folder that holds drop-in plugins"}}
}

type calendarKeys struct {
	dates, annual, monthdays, weekdays, hours, cron texts
	holidays, ics, include                          texts
	timezone                                        zone
}

func (k *calendarKeys) keys() []key {
	return []key{
		{"dates", &k.dates, "dates, such as [2027-12-24]"},
		{"annual", &k.annual, "days of every year, such as [12-24]"},
		{"monthdays", &k.monthdays, "days of every month, such as [1, 15]"},
		{"weekdays", &k.weekdays, "days of the week, such as [sat, sun]"},
		{"hours", &k.hours, `times of every day, such as ["22:00-06:00"]`},
		{"cron", &k.cron, `cron expressions, such as ["* * 0-6 ? * MON"]`},
		{"holidays", &k.holidays, "countries, such as DE"},
		{"ics", &k.ics, "iCalendar files, such as closed.ics"},
		{"include", &k.include, "the names of other calendars"},
		{"timezone", &k.timezone, aboutZone},
	}
}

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

type triggerKeys struct {
	name, group name
	scheduleKeys
	policyKeys
}

func (k *triggerKeys) keys() []key {
	return slices.Concat([]key{
		{"name", &k.name, "a name for the trigger"},
		{"group", &k.group, "a name for the trigger's group"},
	}, k.scheduleKeys.keys(), k.policyKeys.keys())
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
	policyKeys
}

func (k *defaultKeys) keys() []key {
	return append([]key{
		{"group", &k.group, "a name for the job's group"},
		{"plugin", &k.plugin, "the name of a plugin, such as exec"},
		{"env", &k.env, "variables for the command, such as {NAME: value}"},
		{"dir", &k.dir, "the folder that the command runs in"},
		{"pool", &k.pool, "the name of a thread pool"},
		{"overlap", k.overlap.of("wait"), "wait"},
		{"timeout", &k.timeout, "the longest that a run may take, such as 1h"},
	}, k.policyKeys.keys()...)
}

type jobKeys struct {
	name        name
	description prose
	command     command
	triggers    list[triggerKeys, *triggerKeys]
	scheduleKeys
	defaultKeys
}

func (k *jobKeys) keys() []key {
	return slices.Concat([]key{
		{"name", &k.name, "a name for the job"},
		{"description", &k.description, "some words on what the job does"},
		{"command", &k.command, "a line for the shell, or a list of a program and its arguments"},
		{"triggers", &k.triggers, "a list of triggers, each starting with a dash"},
	}, k.scheduleKeys.keys(), k.defaultKeys.keys())
}
