package config

// key is one key of the file. The tables here and in jobkeys.go are the
// only place that names them.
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
	api       apiKeys
	pools     named[poolKeys, *poolKeys]
	plugins   pluginKeys
	defaults  defaultKeys
	calendars named[calendarKeys, *calendarKeys]
	jobs      list[jobKeys, *jobKeys]
	listeners list[listenerKeys, *listenerKeys]
}

func (k *fileKeys) keys() []key {
	return []key{
		{"scheduler", &section{of: &k.scheduler}, "the settings of the engine, such as {timezone: UTC}"},
		{"store", &discreetSection{section{of: &k.store}}, "the place for positions and history, such as {type: sqlite}"},
		{"history", &section{of: &k.history}, "the bounds of each job's history, such as {keep: 30d}"},
		{"thread_pools", &k.pools, "pools by name, such as {reports: {size: 2}}"},
		{"plugins", &section{of: &k.plugins}, "the place of drop-in plugins, such as {dir: plugins}"},
		{"api", &section{of: &k.api}, `the HTTP API's port and tokens, such as {listen: "127.0.0.1:7433"}`},
		{"defaults", &section{of: &k.defaults}, "keys for all jobs, such as {timeout: 1h}"},
		{"calendars", &k.calendars, "calendars by name, such as {closed: {weekdays: [sat, sun]}}"},
		{"jobs", &k.jobs, "a list of jobs, each starting with a dash"},
		{"listeners", &k.listeners, "a list of listeners, each starting with a dash"},
	}
}

const aboutZone = "a time zone, such as Europe/Berlin"

type schedulerKeys struct {
	name, node       name
	timezone         zone
	misfireThreshold period
	shutdownTimeout  duration
	waitFor          link
}

func (k *schedulerKeys) keys() []key {
	return []key{
		{"name", &k.name, "a name for this scheduler"},
		{"node", &k.node, "a name for this node"},
		{"timezone", &k.timezone, aboutZone},
		{"misfire_threshold", &k.misfireThreshold, "the lateness past which a misfire policy decides, such as 60s"},
		{"shutdown_timeout", &k.shutdownTimeout, "the time that runs get to finish at shutdown, such as 25s"},
		{"wait_for", k.waitFor.of("http", "https", "tcp"), "a URL that answers once the application is up, such as tcp://127.0.0.1:5432"},
	}
}

type storeKeys struct {
	kind                     choice
	url                      link
	leaderLease, nodeTimeout duration
}

func (k *storeKeys) keys() []key {
	return []key{
		{"type", k.kind.of(string(StoreSQLite), string(StoreMemory), string(StorePostgres)), "sqlite, memory or postgres"},
		{"url", k.url.of("postgres", "postgresql"), `the database's URL, such as "${env:SIDEREAL_STORE_URL}"`},
		{"leader_lease", &k.leaderLease, "the time after which a silent leader is replaced, such as 10s"},
		{"node_timeout", &k.nodeTimeout, "the time after which a silent node counts as dead, such as 60s"},
	}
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

type apiKeys struct {
	listen           hostPort
	token, readToken secret
	tls              nested[tlsKeys, *tlsKeys]
	plugins          texts
}

func (k *apiKeys) keys() []key {
	return []key{
		{"listen", &k.listen, `a host and a port, such as "127.0.0.1:7433"`},
		{"token", &k.token, `the token that may do everything, such as "${file:/run/secrets/token}"`},
		{"read_token", &k.readToken, `the token that may only read, such as "${env:READ_TOKEN}"`},
		{"tls", &k.tls, "the files for TLS, such as {cert: cert.pem, key: key.pem}"},
		{"plugins", &k.plugins, "the plugins that a job added through the API may use, such as [http]"},
	}
}

type tlsKeys struct{ cert, key text }

func (k *tlsKeys) keys() []key {
	return []key{
		{"cert", &k.cert, "a PEM file with the certificate and its chain"},
		{"key", &k.key, "a PEM file with the private key"},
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
