// Package sdktest runs a job in a test, with no engine and no plugin process.
package sdktest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Given is what a run starts with. All of it is optional.
type Given struct {
	// Data is the job's data map, as JSON. It is checked against the job's schema
	// and decoded into the job. If it is empty, the job runs as it was passed.
	// Either way, a field that is zero gets its default, unless Data has its key.
	Data string
	// State is the job's state, as JSON: perhaps that of an earlier Result.
	State string
	// Run holds the rest: inputs, times, a listener's event. The default is the
	// first attempt of run "1" of the job "test", scheduled for now by the trigger
	// "test". Its writers, logger, state and scheduler are replaced.
	Run sdk.Run
	// Jobs is what the scheduler lists.
	Jobs []sdk.JobInfo
}

// Result is the outcome of a run. As with the engine, a run that fails leaves the
// state as it was at its last checkpoint, has no results, queues no run, and changes no trigger.
type Result struct {
	// Err is the job's error, or what was wrong with Given. Find an *sdk.Failure
	// in it to see a veto, or what the job asked about retries and its triggers.
	Err                 error
	Stdout, Stderr, Log string
	// State is JSON with no spacing.
	State string
	// Results are what the job passed to SetResult.
	Results map[string]string
	// Skipped is true if the job returned sdk.Skip. Err is then nil.
	Skipped bool
	// Added and Removed are in the order of the calls. Only an engine checks schedules.
	Added   []Added
	Removed []Removed
	// Enqueued are in the order of the calls. Only an engine checks jobs and inputs.
	Enqueued []Enqueued
	// Checkpoints are the states that the job passed to Checkpoint, in order, as JSON with no spacing.
	Checkpoints []string
	// Progress is the job's last report.
	Progress Progress
}

// Enqueued is a call of Enqueue.
type Enqueued struct {
	Job     string
	Request sdk.Request
}

// Progress is a call of Progress.
type Progress struct {
	Done, Total int64
	Message     string
}

// Added is a call of AddTrigger.
type Added struct {
	Job     string
	Trigger sdk.Trigger
}

// Removed is a call of RemoveTrigger.
type Removed struct{ Job, Name string }

// Run does one run of job, a pointer to the job's struct. End ctx to cancel it.
func Run(ctx context.Context, job sdk.Job, given Given) Result {
	var stdout, stderr, log output
	scheduler := &scheduler{jobs: given.Jobs, veto: given.Run.Veto}
	run := withDefaults(given.Run)
	run.Stdout, run.Stderr = &stdout, &stderr
	run.Scheduler = scheduler
	run.State = sdk.State{}
	run.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: dropTime}))
	if err := run.State.Save(json.RawMessage(cmp.Or(given.State, "{}"))); err != nil {
		return Result{Err: fmt.Errorf("the given state: %w", err)}
	}
	result := Result{State: stateOf(run)}
	if given.Data == "" {
		job = asPointer(job)
	}
	if err := fill(job, given.Data); err != nil {
		result.Err = fmt.Errorf("bad data: %w", err)
		return result
	}
	result.Err = job.Run(ctx, run)
	if sdk.IsSkip(result.Err) {
		result.Skipped = true
		result.Err = nil
	}
	result.Stdout = stdout.String()
	result.Stderr = stderr.String()
	result.Log = log.String()
	if result.Err == nil {
		result.State = stateOf(run)
		result.Results = run.Results()
	}
	scheduler.addTo(&result)
	return result
}

func withDefaults(run sdk.Run) *sdk.Run {
	run.ID = cmp.Or(run.ID, "1")
	run.Job = cmp.Or(run.Job, "test")
	run.Trigger = cmp.Or(run.Trigger, "test")
	run.Attempt = cmp.Or(run.Attempt, 1)
	run.AttemptID = cmp.Or(run.AttemptID, strings.ToLower(rand.Text()))
	run.Dir = cmp.Or(run.Dir, ".")
	run.ScheduledAt = cmp.Or(run.ScheduledAt, time.Now().Truncate(time.Second)).UTC()
	completeInputs(&run)
	return &run
}

// completeInputs gives Inputs and TypedInputs the same values, as an engine does.
func completeInputs(run *sdk.Run) {
	typed := sdk.Inputs{}
	maps.Copy(typed, run.Inputs)
	maps.Copy(typed, run.TypedInputs)
	run.TypedInputs = typed
	run.Inputs = make(map[string]string, len(typed))
	for name := range typed {
		run.Inputs[name] = typed.Text(name)
	}
}

func stateOf(run *sdk.Run) string {
	var text json.RawMessage
	_ = run.State.Load(&text) // A state is always JSON.
	return string(text)
}

// asPointer copies a struct that was passed by value, so that its defaults can be set.
func asPointer(job sdk.Job) sdk.Job {
	value := reflect.ValueOf(job)
	if value.Kind() != reflect.Struct {
		return job
	}
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer.Interface().(sdk.Job)
}

func fill(job sdk.Job, data string) error {
	if data == "" {
		_, decodesItself := job.(json.Unmarshaler)
		if decodesItself || reflect.Indirect(reflect.ValueOf(job)).Kind() != reflect.Struct {
			return nil // It has no default= tags to apply.
		}
		return sdk.Decode([]byte("{}"), job)
	}
	schema, err := schemaOf(job)
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(data))
	if err != nil {
		return err
	}
	if err := schema.Validate(document); err != nil {
		return err
	}
	return sdk.Decode([]byte(data), job)
}

func schemaOf(job sdk.Job) (*jsonschema.Schema, error) {
	const url = "job:data"
	text, err := sdk.SchemaOf(job)
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

func dropTime(groups []string, attr slog.Attr) slog.Attr {
	if len(groups) == 0 && attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}

// output is a buffer that is safe for concurrent use.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// scheduler records changes.
type scheduler struct {
	jobs []sdk.JobInfo
	veto bool

	mu          sync.Mutex
	enqueued    []Enqueued
	checkpoints []string
	progress    Progress
	added       []Added
	removed     []Removed
}

func (s *scheduler) Jobs(context.Context) ([]sdk.JobInfo, error) { return s.jobs, nil }

func (s *scheduler) AddTrigger(_ context.Context, job string, trigger sdk.Trigger) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added = append(s.added, Added{job, trigger})
	return nil
}

func (s *scheduler) RemoveTrigger(_ context.Context, job, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removed = append(s.removed, Removed{job, name})
	return nil
}

func (s *scheduler) Enqueue(_ context.Context, job string, request sdk.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	request.Inputs = maps.Clone(request.Inputs) // The job may reuse the map.
	s.enqueued = append(s.enqueued, Enqueued{job, request})
	return nil
}

// RecordProgress is called by sdk.Run.Progress.
func (s *scheduler) RecordProgress(done, total int64, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress = Progress{done, total, message}
}

// RecordCheckpoint is called by sdk.Run.Checkpoint.
func (s *scheduler) RecordCheckpoint(state []byte) error {
	if s.veto {
		return errors.New("a veto listener has no state")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoints = append(s.checkpoints, string(state))
	return nil
}

// addTo adds what an engine would keep of a run with the result's Err.
func (s *scheduler) addTo(result *Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result.Checkpoints = s.checkpoints
	result.Progress = s.progress
	if result.Err == nil {
		result.Added = s.added
		result.Removed = s.removed
		result.Enqueued = s.enqueued
	} else if len(s.checkpoints) > 0 {
		result.State = s.checkpoints[len(s.checkpoints)-1]
	}
}
