// Package sdk is all that a Sidereal plugin written in Go imports.
//
// A job is a struct with a Run method, and a plugin is a program that serves one:
//
//	func main() { sdk.Serve[Greet]() }
//
//	type Greet struct {
//		Name string `json:"name" jsonschema:"required"`
//	}
//
//	func (g Greet) Run(ctx context.Context, run *sdk.Run) error {
//		run.Log.Info("hello", "name", g.Name)
//		return nil
//	}
//
// Build it as sidereal-plugin-greet in the plugin folder, and jobs can name it
// with "plugin: greet". To serve several kinds of job from one program, use [ServeAll].
//
// # Data
//
// Each run gets a fresh value of the struct, with the job's data map decoded
// into it by encoding/json. Runs share one process and may overlap, so anything
// else that they share needs a lock.
//
// The struct also gives the plugin its JSON Schema, which a jobs file is checked
// against before anything runs. A key that no field takes is refused, unless the
// struct has a field of type [Rest]. A key is optional unless its field is tagged
// jsonschema:"required". That tag also takes limits, such as minimum=1 and
// enum=gzip,enum=zstd: see package github.com/invopop/jsonschema. With
// default=VALUE, it gives the value of a key that is left out. A type with an
// UnmarshalText method, such as [Duration], is text. A type with a [Schema]
// method describes itself.
//
// # Outcomes
//
// A run succeeds by returning nil. Only then are its [State], its results (see
// [Run.SetResult]) and its changes through the [Scheduler] kept, in one commit
// with the success. A run that returns [Skip] keeps them too, but starts no other
// job. Any other error is retried as the job's retry key says, unless it is
// wrapped by [Permanent], [RetryAfter], [Unschedule] or [UnscheduleAll].
//
// A long run can save its state before it ends with [Run.Checkpoint], and report
// how much it has done with [Run.Progress].
package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// Job is the work of a plugin.
type Job interface {
	// Run does one run. An error or a panic fails that run alone. When ctx ends,
	// for a timeout or a shutdown, Run should return within a few seconds, or
	// its process is replaced and then killed.
	Run(ctx context.Context, run *Run) error
}

// Run describes one run of a job, and takes its output. To test a job with no
// engine, see package sdktest.
type Run struct {
	// ID names the run. All its attempts share it, and so do the veto listeners
	// that are asked about it. For a server that drops repeats, use [Run.IdempotencyKey].
	ID string
	// Job is the job's key, as in "group1/job1".
	Job string
	// Partition is the run's partition, or "" if the job has none. State and
	// LastSuccessAt belong to the partition.
	Partition string
	// Trigger is the trigger's name, or its schedule if it has none.
	Trigger string
	// ScheduledAt is when the run was due, in UTC, however late it started.
	ScheduledAt time.Time
	// PreviousAt and NextAt are the trigger's scheduled times before and after that. Each
	// is zero if there is none.
	PreviousAt, NextAt time.Time
	// Attempt counts from 1.
	Attempt int
	// AttemptID identifies this attempt among those of every scheduler. It has lower-case
	// letters, digits and hyphens. See [Run.AttemptEnded].
	AttemptID string
	// Timeout is the job's timeout, or zero if it has none. The engine enforces
	// it by ending the context, which has no deadline of its own.
	Timeout time.Duration
	// MaxMemory is the job's max_memory in bytes, or zero. [Run.Exec] enforces it.
	// Only the jobs of built-in plugins can have one.
	MaxMemory int64
	// Dir is the folder of the jobs file, where relative paths in data should
	// start. It is not the process's working directory.
	Dir string
	// StateDir is the scheduler's state folder, which a sidereal command takes as
	// --state-dir. It is empty in "sidereal try".
	StateDir string

	// LastAttempt is true if the job's retry key allows no attempt after this one.
	LastAttempt bool
	// Recovering is true if an earlier attempt was cut off by a crash or a
	// shutdown, and so may have left its work half done.
	Recovering bool
	// LastSuccessAt is the scheduled time of the job's last success, or zero.
	LastSuccessAt time.Time
	// Inputs has every input that the job declares, as text. One that has no value
	// is empty, and one of another type is JSON.
	Inputs map[string]string
	// TypedInputs has the inputs that have a value, with their types. Read one with
	// its Decode method, or pass them all to another trigger or run.
	TypedInputs Inputs
	// WatchFile is the path of the file that a watch trigger found.
	WatchFile string
	// Event is the event that started a listener, as a JSON object. It is nil for a job.
	Event json.RawMessage
	// Veto is true if a listener is being asked whether a run may start. Event
	// is then the run.started that would follow. Return nil to allow the run, or [Veto].
	Veto bool
	// Listener is the key of the veto listener that is being asked. It is empty
	// unless Veto is true.
	Listener string
	// TraceParent is a W3C traceparent to pass on, if the run is traced.
	TraceParent string

	// State is what the job keeps from one run to the next.
	State State
	// Scheduler lists jobs, queues runs, and adds and removes triggers.
	Scheduler Scheduler

	// Stdout and Stderr take the run's output, from any goroutine, until the run
	// ends. What is printed to os.Stdout is logged too, but as the plugin's
	// output, because it does not belong to any one run.
	Stdout, Stderr io.Writer
	// Log writes records of level Info and above to the run's output, one a line.
	Log *slog.Logger

	results atomic.Value // Of *results.
	conn    *runConn     // Nil in a Run that a test has made.
}

// Serve runs the program as a plugin whose job is the struct T, and never
// returns. T's Run method may have a value or a pointer receiver.
//
// Started by hand, the program says what it is and exits with status 1. Under
// Sidereal it ignores SIGINT, SIGTERM and SIGHUP. It exits when the engine
// tells it to, or when the engine dies.
func Serve[T any, P interface {
	*T
	Job
}]() {
	serveAndExit(Type[T, P](""))
}

// JobType is one of the kinds of job that a plugin serves. [Type] makes one.
type JobType struct {
	name   string
	newJob func() Job
}

// Type returns a job type whose job is the struct T. The name may have letters, digits, - and _.
func Type[T any, P interface {
	*T
	Job
}](name string) JobType {
	return JobType{name, func() Job { return P(new(T)) }}
}

// ServeAll is like [Serve] for a plugin with several job types. Each type has its own schema.
// If the program is built as sidereal-plugin-billing, a job selects the type named
// invoice with "plugin: billing/invoice". The runs of all types share one process.
func ServeAll(types ...JobType) {
	if len(types) == 0 || slices.ContainsFunc(types, func(t JobType) bool { return t.name == "" }) {
		fmt.Fprintln(os.Stderr, `sdk.ServeAll needs job types that have names, such as sdk.Type[Invoice]("invoice")`)
		os.Exit(1)
	}
	serveAndExit(types...)
}

func serveAndExit(types ...JobType) {
	fmt.Fprintln(os.Stderr, serve(types))
	os.Exit(1)
}
