package config

// key is one row of a key table. The parser, the JSON Schema and the tables in
// docs/configuration.md are all generated from the tables here, in jobkeys.go and in job.go.
type key struct {
	name string
	// setting receives the value. Its type determines which values are valid.
	setting setting
	// hint describes a valid value in error messages. It follows the words "give it".
	hint string
	// defaultDoc and doc are Markdown, for the JSON Schema and the manual.
	defaultDoc, doc string
}

// required is the defaultDoc of a key that must be set.
const required = "required"

// fileKeys is the top level of a file.
type fileKeys struct {
	vars      varsSetting
	scheduler schedulerKeys
	store     storeKeys
	history   historyKeys
	api       apiKeys
	pools     namedTables[poolKeys, *poolKeys]
	limits    limitsSetting
	plugins   pluginKeys
	defaults  defaultKeys
	calendars namedTables[calendarKeys, *calendarKeys]
	jobs      tableList[jobKeys, *jobKeys]
	listeners tableList[listenerKeys, *listenerKeys]
}

func (k *fileKeys) keys() []key {
	return []key{
		{"vars", &k.vars, "variables with their defaults, such as {stage: staging}",
			"", "[Variables](#variables) and their defaults. `--var NAME=VALUE` or `SIDEREAL_VAR_NAME` overrides one."},
		{"scheduler", &section{table: &k.scheduler}, "the scheduler's settings, such as {timezone: UTC}",
			"", "General settings of the scheduler."},
		{"store", &secretSection{section{table: &k.store}}, "the store's settings, such as {type: sqlite}",
			"", "Where the scheduler stores its data."},
		{"history", &section{table: &k.history}, "the limits on history, such as {keep: 30d}",
			"", "How much history is kept."},
		{"thread_pools", &k.pools, "pools by name, such as {reports: {size: 2}}",
			"`default: {size: 10}`", "Pools, by name. A pool limits how many runs are in progress at once. `default` always exists. `listeners`, of size 4, is only for listeners."},
		{"limits", &k.limits, "limits by name, such as {main-db: 1, stripe: {max: 10, rate: 25/s}}",
			"", "[Locks and rate limits](limits.md), by name. They hold across all nodes. A number is short for `{max: NUMBER}`, and a rate for `{rate: RATE}`."},
		{"plugins", &section{table: &k.plugins}, "the plugin settings, such as {dir: plugins}",
			"", "Where drop-in plugins are installed."},
		{"api", &secretSection{section{table: &k.api}}, `the HTTP API's port and tokens, such as {listen: "127.0.0.1:7433"}`,
			"", "The HTTP API's port and tokens."},
		{"defaults", &section{table: &k.defaults}, "keys for all jobs, such as {timeout: 1h}",
			"", "Default values for the keys of every job."},
		{"calendars", &k.calendars, "calendars by name, such as {closed: {weekdays: [sat, sun]}}",
			"", "Calendars, by name. Each lists times at which triggers must not fire."},
		{"jobs", &k.jobs, "a list of jobs, each starting with a dash",
			"", "A list of jobs."},
		{"listeners", &k.listeners, "a list of listeners, each starting with a dash",
			"", "A list of listeners, which are jobs that run when certain events occur."},
	}
}

const zoneHint = "a time zone, such as Europe/Berlin"

type schedulerKeys struct {
	name, node       nameSetting
	timezone         zoneSetting
	misfireThreshold positiveDurationSetting
	shutdownTimeout  durationSetting
	waitFor          urlSetting
}

func (k *schedulerKeys) keys() []key {
	return []key{
		{"name", &k.name, "a name for this scheduler",
			"`sidereal`", "The scheduler's name. It is required with PostgreSQL, where it identifies the cluster. A change needs a restart."},
		{"node", &k.node, "a name for this node",
			"the host name", "This node's name, as shown in history. It also names the node's `each_node` partition. In a cluster, the default gets a suffix that is kept in the state folder. A change needs a restart."},
		{"timezone", &k.timezone, zoneHint,
			"the machine's zone", "The IANA time zone for triggers that do not set their own. The machine's zone comes from `TZ`, or else from `/etc/localtime`."},
		{"misfire_threshold", &k.misfireThreshold, "the delay after which a scheduled time counts as misfired, such as 60s",
			"`60s`", "How late a scheduled time can be before its trigger's `misfire` policy applies."},
		{"shutdown_timeout", &k.shutdownTimeout, "the time that runs get to finish at shutdown, such as 25s",
			"`25s`", "How long runs get to finish at shutdown, before they are cancelled."},
		{"wait_for", k.waitFor.withSchemes("http", "https", "tcp"), "a URL that answers once the application is up, such as tcp://127.0.0.1:5432",
			"", "An `http://`, `https://` or `tcp://HOST:PORT` URL. The scheduler stays on standby until that address answers. In a cluster, only this node waits, and it takes no runs in the meantime."},
	}
}

type storeKeys struct {
	kind                     choiceSetting
	url                      urlSetting
	leaderLease, nodeTimeout durationSetting
}

func (k *storeKeys) keys() []key {
	return []key{
		{"type", k.kind.withOptions(string(StoreSQLite), string(StoreMemory), string(StorePostgres)), "sqlite, memory or postgres",
			"`sqlite`", "`sqlite` is a file in the state folder. `postgres` supports a cluster. `memory` loses everything at exit. Any change to `store` needs a restart."},
		{"url", k.url.withSchemes("postgres", "postgresql"), `the database's URL, such as "${env:SIDEREAL_STORE_URL}"`,
			"", "The database's `postgres://` URL. It is required with `type: postgres`, and not allowed otherwise."},
		{"leader_lease", &k.leaderLease, "the time after which an unresponsive leader is replaced, such as 10s",
			"`10s`", "With PostgreSQL, how long the leader can be unresponsive before another node takes over. At least `1s`."},
		{"node_timeout", &k.nodeTimeout, "the time after which an unresponsive node is considered dead, such as 60s",
			"`60s`", "With PostgreSQL, how long a node can be unresponsive before it is considered dead. At least `3s`, and at least `leader_lease`."},
	}
}

type historyKeys struct {
	keep    positiveDurationSetting
	maxRuns positiveIntSetting
	maxSize byteSizeSetting
}

func (k *historyKeys) keys() []key {
	return []key{
		{"keep", &k.keep, "the time to keep records for, such as 30d",
			"`30d`", "How long records are kept."},
		{"max_runs", &k.maxRuns, "the number of records to keep for each job, such as 1000",
			"no limit", "How many records are kept for each job. [Successes are deleted first](stores.md#history)."},
		{"max_size", &k.maxSize, "the size of all records and their output, such as 500MiB",
			"`1GiB`", "The maximum total size of all records and their output. On SQLite, history also never uses more than [half of the available disk space](stores.md#history). The memory store's default is `64MiB`."},
	}
}

type apiKeys struct {
	listen           hostPortSetting
	token, readToken secretSetting
	tokens           namedTables[tokenKeys, *tokenKeys]
	tls              nestedTable[tlsKeys, *tlsKeys]
	plugins          listSetting
}

func (k *apiKeys) keys() []key {
	return []key{
		{"listen", &k.listen, `a host and a port, such as "127.0.0.1:7433"`,
			"no port", "`HOST:PORT` on which to serve the HTTP API. The API is also always available on a socket in the state folder."},
		{"token", &k.token, `the token for full access, such as "${file:/run/secrets/token}"`,
			"", "The token for full access through that port. Without a token, the port serves only health checks and metrics."},
		{"read_token", &k.readToken, `the token for read-only access, such as "${env:READ_TOKEN}"`,
			"", "A different token, for read-only access."},
		{"tokens", &k.tokens, `tokens by name, such as {app: {token: "${env:APP_TOKEN}", access: trigger}}`,
			"none", "[More tokens](api.md#tokens), by name. The audit log shows the name."},
		{"tls", &k.tls, "the files for TLS, such as {cert: cert.pem, key: key.pem}",
			"", "The files for serving HTTPS."},
		{"plugins", &k.plugins, "the plugins that a job added through the API may use, such as [http]",
			"none", "The plugins that a job added through the API may use."},
	}
}

type tlsKeys struct{ cert, key stringSetting }

func (k *tlsKeys) keys() []key {
	return []key{
		{"cert", &k.cert, "a PEM file with the certificate and its chain",
			required, "A PEM file with the certificate and its chain."},
		{"key", &k.key, "a PEM file with the private key",
			required, "A PEM file with the private key."},
	}
}

type poolKeys struct{ size positiveIntSetting }

func (k *poolKeys) keys() []key {
	return []key{
		{"size", &k.size, "the maximum number of concurrent runs, such as 10",
			required, "The maximum number of runs in progress at once, on each node."},
	}
}

type pluginKeys struct{ dir stringSetting }

func (k *pluginKeys) keys() []key {
	return []key{
		{"dir", &k.dir, "the folder that holds drop-in plugins",
			"`plugins`", "The folder of drop-in plugins."},
	}
}

type calendarKeys struct {
	dates, annual, monthdays, weekdays, hours, cron listSetting
	periods, holidays, ics, include                 listSetting
	timezone                                        zoneSetting
}

func (k *calendarKeys) keys() []key {
	return []key{
		{"dates", &k.dates, "dates, such as [2027-12-24]",
			"", "Specific dates, such as `[2027-12-24]`."},
		{"periods", &k.periods, `dated periods, such as ["2027-03-01 02:00/2027-03-01 04:00"]`,
			"", "[Dated periods](schedules.md#dated-periods), including the start but not the end, such as `['2027-03-01 02:00/2027-03-01 04:00']`."},
		{"annual", &k.annual, "days of every year, such as [12-24]",
			"", "Days of every year, such as `[12-24]`."},
		{"monthdays", &k.monthdays, "days of every month, such as [1, 15]",
			"", "Days of every month, such as `[1, 15]`."},
		{"weekdays", &k.weekdays, "days of the week, such as [sat, sun]",
			"", "Days of every week, such as `[sat, sun]`."},
		{"hours", &k.hours, `times of every day, such as ["22:00-06:00"]`,
			"", "Periods of every day, including the start but not the end, such as `['22:00-06:00']`."},
		{"cron", &k.cron, `cron expressions, such as ["* * 0-6 ? * MON"]`,
			"", "All times that match a cron expression, such as `['* * 0-6 ? * MON']`."},
		{"holidays", &k.holidays, "countries, such as DE",
			"", "The [public holidays](holidays.md) of a country or region, such as `DE` or `DE-BY`."},
		{"ics", &k.ics, "iCalendar files, such as closed.ics",
			"", "The events in an iCalendar file. Changes to the file are reloaded automatically."},
		{"include", &k.include, "the names of other calendars",
			"", "The names of other calendars, whose times are also excluded."},
		{"timezone", &k.timezone, zoneHint,
			"the trigger's zone", "The time zone for the calendar's other keys."},
	}
}
