package config

import (
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Config is a validated jobs file or folder, with every default filled in. It must not be modified.
type Config struct {
	// Dir is the absolute base folder for relative paths.
	Dir       string
	Scheduler Scheduler
	Store     Store
	History   History
	API       API
	// Pools gives each thread pool's size. It always has DefaultPool, and has
	// ListenerPool if there are listeners.
	Pools map[string]int
	// Limits has the named limits.
	Limits map[string]Limit
	// Calendars has every calendar by name, including those that no trigger uses.
	Calendars map[string]*schedule.Calendar
	// PluginDir is absolute.
	PluginDir string
	// Jobs are in the file's order, listeners last, with unique keys.
	Jobs []*Job
	// Vars has the value of each declared variable.
	Vars map[string]Var
	// Secrets lists each distinct env and file reference.
	Secrets []data.Ref

	// warnings holds the warnings found during parsing. The Warnings method adds the others.
	warnings Problems
	// refusals are the Refusals of all jobs, and the similar errors that affect no job.
	refusals  Problems
	jobsByKey map[string]*Job
	followers map[string][]*Job
	// joinInputs has an entry for each job whose outcomes a join needs. It lists the inputs that those joins' jobs declare.
	joinInputs map[string][]string
	// jobHashes is sorted by hash.
	jobHashes []jobHash
	// renames maps each key under renamed_from to the job that lists it.
	renames map[string]*Job
	// incomplete marks the jobs that have a reported error. Their data is not checked, to avoid follow-up errors.
	incomplete map[*Job]bool
	// settingDigests covers the keys outside the jobs and listeners.
	settingDigests keyDigests
	// These are the positions that NeedsRestart reports.
	namePos, nodePos, storePos data.Position

	// The remaining fields are used to compile jobs and triggers that are added at run time.
	readAt   time.Time
	defaults *defaultKeys
	zones    *zoneCache
	// triggerParsers holds values of the type *triggerParser.
	triggerParsers *sync.Pool
	// jobContext and triggerContext are digests of the settings that CompileJob and CompileTrigger read.
	jobContext, triggerContext digest
	// zoneProblem says why Scheduler.Timezone is schedule.UnknownZone, if it is.
	zoneProblem Problem
	// calendarRefusals has, for each calendar, the errors that stop the jobs that use it.
	calendarRefusals map[string]Problems
}

// DefaultPool is the pool of jobs that do not name one.
const DefaultPool = "default"

// Scheduler holds the general settings of the scheduler.
type Scheduler struct {
	Name string
	// Node is this node's name. Empty means the host name.
	Node             string
	Timezone         *time.Location
	MisfireThreshold time.Duration
	ShutdownTimeout  time.Duration
	// WaitFor is an http, https or tcp URL, with its references unresolved, or empty.
	WaitFor string
}

// API configures the HTTP API's TCP port. A reload can change every field.
type API struct {
	// Listen is host:port, or empty for no port.
	Listen string
	// Token and ReadToken have their references unresolved. They may be literal secrets.
	Token, ReadToken string
	// Tokens are the named tokens, in the file's order.
	Tokens []Token
	// TLSCert and TLSKey are absolute paths. Both are set, or neither.
	TLSCert, TLSKey string
	// Plugins lists the plugins that a job added at run time may use.
	Plugins []string
	Pos     data.Position
}

// History limits the records that are kept.
type History struct {
	Keep time.Duration
	// MaxRuns is 0 for no limit.
	MaxRuns int
	// MaxSize limits the total for all jobs.
	MaxSize ByteSize
}
