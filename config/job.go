package config

import (
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Job is the definition of a job or a listener: what to run, and when. Its own fields are those that usually differ
// from job to job.
type Job struct {
	// Key is "group/name", or the name alone.
	Key string
	// JobSettings is never nil.
	*JobSettings
	// Data is the plugin's input, with the defaults merged in and references unresolved.
	Data *data.Value
	// Triggers are the triggers that have a schedule.
	Triggers []*Trigger

	// The next two fields are set from the jobOptions table.

	Description string
	// Ping is a URL with its references unresolved, or empty.
	Ping string

	// Digest changes when the meaning of the job, its triggers or their calendars changes.
	// Layout, comments and the order of keys and triggers do not affect it. It is never 0.
	Digest uint64
	// Pos is where the job starts. PluginPos is where its plugin is named.
	Pos, PluginPos data.Position

	// inheritedDigest covers all the fields that CompileTrigger reads.
	inheritedDigest digest
	// acceptedBy is the digest of the last schema that accepted the job's data in CheckPlugins. Copies of the job share it.
	acceptedBy *atomic.Uint64
}

// NewJob returns a job that has only a key.
func NewJob(key string) *Job { return &Job{Key: key, JobSettings: &JobSettings{}} }

// JobSettings holds the fields of a Job that are often the same for many jobs. Such jobs share one JobSettings.
type JobSettings struct {
	// RenamedFrom lists the job's former keys, oldest first.
	RenamedFrom []string
	Plugin      string
	Pool        string
	// Priority applies to manual runs, and is the default for the job's triggers.
	Priority int

	// The next fields are set from the jobOptions table.

	Overlap Overlap
	// Timeout is zero for no timeout.
	Timeout time.Duration
	// KillGrace is how long a cancelled run has to stop. Zero means the plugin host's default.
	KillGrace time.Duration
	// MaxMemory is zero for no limit.
	MaxMemory ByteSize
	Retry     Retry
	Recover   bool
	Paused    bool
	// Inputs are the names of the values that a caller may pass to a run.
	Inputs []string
	// InputSchemas is nil if inputs is a list of names.
	InputSchemas *InputSchemas
	// ExpectSuccessWithin is zero if the job is never overdue.
	ExpectSuccessWithin time.Duration
	// EnvFiles are the paths of env_file, as written. It is empty unless the job runs a command.
	EnvFiles []string
	// Limits are the names of the limits that each run must hold. They are sorted.
	Limits []string
	// RunOn are the labels that a node must have to run the job.
	RunOn Labels
	Partitioning

	After   []*AfterTrigger
	Watches []*WatchTrigger
	// DataTriggers are the entries of Triggers, After and Watches that have their own data, in that order.
	DataTriggers []DataTrigger
	// ReadsResults is true if the data of the job or of one of its triggers has an ${after:} reference.
	ReadsResults bool
	// Listener is set if the job is an entry of the listeners key.
	Listener *Listener

	// Refusals are the errors that make every run of this job fail. They can depend on the
	// machine, so Digest does not cover them.
	Refusals Problems

	// pathInputs are the inputs that are in the path of every run's URL.
	pathInputs []string
	// requiredInputs are the inputs that each request and added trigger must have.
	requiredInputs []string
	// inContainer is true if the plugin is the built-in docker.
	inContainer bool
	// policy holds the keys that a trigger added at run time inherits, or is nil if none is set.
	policy *triggerPolicy
	// compiledWith is the jobContext of the config that compiled a job added at run time.
	compiledWith digest
}

// Overlap says what happens to a new run while the job is still running.
type Overlap string

// The overlap policies.
const (
	OverlapWait    Overlap = "wait"
	OverlapSkip    Overlap = "skip"
	OverlapAllow   Overlap = "allow"
	OverlapReplace Overlap = "replace"
)

// jobOptions lists the job keys whose value goes directly into a field of Job.
//
// To add a key, add a field to JobSettings and a row here. Parsing, inheritance from defaults, the JSON
// Schema, the reload digest and "sidereal diff" all follow from the row. "Adding a job key" in
// CONTRIBUTING.md has the remaining steps, for the manual and the HTTP API.
var jobOptions = []jobOption{
	{
		name:          "description",
		field:         freeTextField(func(j *Job) *string { return &j.Description }),
		notInSettings: true,
		notInDefaults: true,
		inListeners:   true,
		hint:          "a short description of the job",
		doc:           "Text that describes the job.",
	},
	{
		name:         "overlap",
		field:        choiceField(func(j *Job) *Overlap { return &j.Overlap }, OverlapWait, OverlapSkip, OverlapAllow, OverlapReplace),
		defaultValue: "wait",
		hint:         "wait, skip, allow or replace",
		defaultDoc:   "`wait`",
		doc:          "What happens to a new run while the job is running or waiting to retry: `wait`, `skip`, `allow` or `replace`. See [Overlap](jobs.md#overlap).",
	},
	{
		name:  "limits",
		field: newField(limitNamesSetting{}, func(j *Job) *[]string { return &j.Limits }, formatSet),
		hint:  "a list of names from the top-level key limits, such as [main-db]",
		doc:   "The names of the [locks and rate limits](limits.md) that each run must hold.",
	},
	{
		name:       "run_on",
		field:      newField(labelsSetting{}, func(j *Job) *Labels { return &j.RunOn }, formatLabels),
		hint:       "the labels that a node must have, such as {role: web}",
		defaultDoc: "any node",
		doc:        "A map of the [labels](cluster.md#choosing-nodes) that a node must have to run the job.",
	},
	{
		name:       "timeout",
		field:      durationField(func(j *Job) *time.Duration { return &j.Timeout }),
		hint:       "the maximum duration of a run, such as 1h",
		defaultDoc: "none",
		doc:        "The time limit for each attempt, after which it is cancelled and then killed. `0` means no limit.",
	},
	{
		name:        "kill_grace",
		field:       positiveDurationField(func(j *Job) *time.Duration { return &j.KillGrace }),
		inListeners: true,
		hint:        "the time that a run has to stop before it is killed, such as 30s",
		defaultDoc:  "`4s`",
		doc:         "How long a run's processes get to exit after a cancellation, a timeout or a failure, before they are killed.",
	},
	{
		name:          "max_memory",
		field:         byteSizeField(func(j *Job) *ByteSize { return &j.MaxMemory }),
		notInDefaults: true, // It would reach jobs on which it cannot be enforced.
		hint:          "the most memory that a run's processes may use together, such as 500MiB",
		defaultDoc:    "none",
		doc:           "The [memory limit](jobs.md#cpu-and-memory) of a command, such as `500MiB`. An attempt whose processes exceed it is killed, and fails with the reason `memory`.",
	},
	{
		name:       "retry",
		field:      retryField(func(j *Job) *Retry { return &j.Retry }),
		hint:       "the total number of attempts, such as 3, or a map such as {attempts: 3, delay: 10s}",
		defaultDoc: "none",
		doc:        "The total number of attempts for a run that fails, or a map of retry settings.",
	},
	{
		name:       "recover",
		field:      boolField(func(j *Job) *bool { return &j.Recover }),
		hint:       "true to repeat a run that a crash or shutdown interrupted, or false",
		defaultDoc: "`false`",
		doc:        "If `true`, a run that is interrupted by a crash or a shutdown starts again, up to three times.",
	},
	{
		name:        "paused",
		field:       boolField(func(j *Job) *bool { return &j.Paused }),
		inListeners: true,
		hint:        "true to skip the job's scheduled times, or false",
		defaultDoc:  "`false`",
		doc:         "If `true`, scheduled times are recorded as skipped, and do not run.",
	},
	{
		name:        "env_file",
		field:       pathListField(func(j *Job) *[]string { return &j.EnvFiles }),
		inListeners: true,
		hint:        "the path of a file of variables, such as .env, or a list of paths",
		doc:         "A [file of environment variables](plugins.md#env-files) for the command, or a list of files. It is read at each run.",
	},
	{
		name:  "inputs",
		field: inputsField(),
		hint:  "a list of input names, such as [customer], or a map such as {customer: {type: integer}}",
		doc:   "The values that a caller can pass to a run: a list of names for text, or a map from each name to a [JSON Schema](jobs.md#typed-inputs). A name has ASCII letters, digits and `_`, and cannot start with a digit. Names must differ in more than case.",
	},
	{
		name:          "for_each",
		field:         newField(forEachSetting{}, func(j *Job) *ForEach { return &j.ForEach }, formatForEach),
		notInDefaults: true,
		hint:          "one input with a list of its values, such as {tenant: [acme, globex]}",
		doc:           "A map from one input to a list of its values. Each scheduled time makes [one run for each value](partitions.md).",
	},
	{
		name:          "partition_by",
		field:         newField(stringSetting{}, func(j *Job) *string { return &j.PartitionBy }, formatString),
		notInDefaults: true,
		hint:          "the name of one of the job's inputs, such as customer",
		doc:           "The input whose value is a run's [partition](partitions.md).",
	},
	{
		name:          "each_node",
		field:         boolField(func(j *Job) *bool { return &j.EachNode }),
		notInDefaults: true,
		hint:          "true to run the job on every node, or false",
		defaultDoc:    "`false`",
		doc:           "If `true`, each scheduled time makes [one run on each live node](partitions.md).",
	},
	{
		name:       "expect_success_within",
		field:      durationField(func(j *Job) *time.Duration { return &j.ExpectSuccessWithin }),
		hint:       "the time without a success after which the job is overdue, such as 25h",
		defaultDoc: "none",
		doc:        "If this much time passes without a successful run, the event `job.overdue` occurs.",
	},
	{
		name:          "ping",
		field:         urlField(func(j *Job) *string { return &j.Ping }, "http", "https"),
		notInSettings: true,
		notInDefaults: true,
		secret:        true, // Monitoring services use the URL's path as a password.
		hint:          "a URL to request at each start, success and failure",
		doc:           "An `http://` or `https://` URL that is [requested](jobs.md#pinging-an-external-monitor) at each start, success and failure.",
	},
}
