// Package config turns jobs.yaml into a checked, immutable Config, and watches
// for a new one.
package config

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Config is a whole jobs file or folder, with every default filled in.
type Config struct {
	// Dir is the absolute folder that relative paths start at.
	Dir       string
	Scheduler Scheduler
	Store     Store
	History   History
	API       API
	// Pools gives each thread pool's size. It always has DefaultPool, and has
	// ListenerPool if there are listeners.
	Pools map[string]int
	// Calendars are by name, whether or not a trigger uses them.
	Calendars map[string]*schedule.Calendar
	// PluginDir is absolute.
	PluginDir string
	// Jobs are in the file's order, listeners last, with unique keys.
	Jobs []*Job
	// Secrets lists each distinct env and file reference.
	Secrets []data.Ref

	// warnings are the warnings that only the text of the files could show.
	warnings Problems
	// refusals are those of all jobs, and those that affect none.
	refusals  Problems
	jobsByKey map[string]*Job
	followers map[string][]*Job
	// jobHashes is sorted by hash.
	jobHashes []jobHash
	// renames has the job that lists each former key.
	renames map[string]*Job
	// incomplete marks the jobs whose data may be incomplete for a reported problem.
	incomplete map[*Job]bool
	// These are where a change that needs a restart is reported.
	namePos, nodePos, storePos data.Position

	// The rest serves the jobs and triggers that are added at run time.
	readAt   time.Time
	defaults *defaultKeys
	zones    *zoneCache
	// jobContext and triggerContext are digests of the settings that CompileJob and CompileTrigger read.
	jobContext, triggerContext digest
	// zoneProblem says why Scheduler.Timezone is schedule.UnknownZone, if it is.
	zoneProblem Problem
	// calendarRefusals are, by calendar, the mistakes that stop the jobs that use it.
	calendarRefusals map[string]Problems
}

// DefaultPool serves the jobs that name no pool.
const DefaultPool = "default"

// Scheduler holds the settings of the engine as a whole.
type Scheduler struct {
	Name string
	// Node is this node's name, or empty for the host's.
	Node             string
	Timezone         *time.Location
	MisfireThreshold time.Duration
	ShutdownTimeout  time.Duration
	// WaitFor is an http, https or tcp URL, with its references unresolved, or empty.
	WaitFor string
}

// API says how the HTTP API is served on TCP. All of it may change at a reload.
type API struct {
	// Listen is host:port, or empty for no port.
	Listen string
	// Token and ReadToken are unresolved, and may be the secrets themselves.
	Token, ReadToken string
	// TLSCert and TLSKey are absolute paths. Both are set, or neither.
	TLSCert, TLSKey string
	// Plugins are those that a job added at run time may use.
	Plugins []string
	Pos     data.Position
}

// History bounds what is kept of each job's past.
type History struct {
	Keep time.Duration
	// MaxRuns is 0 for no limit.
	MaxRuns int
	// MaxSize is for all jobs together.
	MaxSize ByteSize
}

// Trigger is one schedule of a job. No two of a job's triggers have the same
// name, and no two unnamed ones have the same Schedule.Key and Calendar.
type Trigger struct {
	// Name is group/name, the name alone, or empty.
	Name     string
	Schedule *schedule.Spec
	// Calendar is the name given to exclude, or empty.
	Calendar string
	// Misfire is never smart: that is resolved at load.
	Misfire  Misfire
	Priority int
	Jitter   time.Duration
	// Own is the trigger's data alone, and Data that merged over the job's.
	Own, Data *data.Value
	Pos       data.Position
	// Refusals is set only for a trigger that is added at run time. It is as Job.Refusals.
	Refusals Problems

	// keyPositions is where its schedule's keys were set, for warnings.
	keyPositions []keyPosition
	// timesDigest covers all that decides its times.
	timesDigest digest
	// compiledWith combines the triggerContext of the config and of the job that an added trigger was compiled with.
	compiledWith digest
}

// Label is how the trigger is shown: by name, or else by its schedule.
func (t *Trigger) Label() string {
	if t.Name != "" {
		return t.Name
	}
	return t.Schedule.String()
}

// Misfire says what becomes of times that are later than the misfire threshold.
type Misfire string

// The misfire policies.
const (
	MisfireFireOnce          Misfire = "fire-once"
	MisfireSkip              Misfire = "skip"
	MisfireFireAll           Misfire = "fire-all"
	MisfireNowExistingCount  Misfire = "now-existing-count"
	MisfireNowRemainingCount Misfire = "now-remaining-count"
)
