package try

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
)

// Request describes the run to try. Only Job is required.
type Request struct {
	Job, Partition, Trigger string
	Inputs                  map[string]string
	// After has the values of ${after:} references, by JOB.NAME.
	After map[string]string
	// State is a JSON object.
	State string
	// File is the file for a watch trigger, and Event is the kind of event for a listener.
	File, Event string
}

// Plan returns the run that a request describes.
func Plan(cfg *config.Config, req Request) (*model.Start, error) {
	job, err := findJob(cfg, req.Job)
	if err != nil {
		return nil, err
	}
	req.Inputs = job.InputSchemas.FromText(inputsWithPartition(job, req))
	if err := job.CheckInputs(req.Inputs); err != nil {
		return nil, err
	}
	node, _ := os.Hostname() // The name is only for display.
	now := time.Now().UTC().Truncate(time.Millisecond)
	start := &model.Start{
		Ticket: model.Ticket{Run: newRunID()}, Job: new(*job), Trigger: model.LabelManual, Data: job.Data, Inputs: req.Inputs,
		ScheduledAt: now, StartedAt: now, Attempt: 1, LastAttempt: true, Node: node,
	}
	start.Job.Ping = "" // A monitor must not mistake this for a real run.
	if req.State != "" {
		var object map[string]json.RawMessage
		start.State = []byte(req.State)
		if json.Unmarshal(start.State, &object) != nil || object == nil {
			return nil, errors.New(`--state is not a JSON object; write one such as '{"cursor": 42}'`)
		}
	}
	if err := pickPartition(start, req); err != nil {
		return nil, err
	}
	if err := pickTrigger(start, req); err != nil {
		return nil, err
	}
	if err := setParentResults(start, req); err != nil {
		return nil, err
	}
	return start, pickEvent(cfg, start, req)
}

// newRunID is random, because jobs send the id to servers as an idempotency key.
func newRunID() event.RunID { return event.FirstRunID + event.RunID(rand.Uint64()>>4) }

func findJob(cfg *config.Config, key string) (*config.Job, error) {
	if job := cfg.Job(key); job != nil {
		return job, nil
	}
	var keys []string
	for _, job := range cfg.Jobs {
		keys = append(keys, job.Key)
	}
	if near, ok := data.Nearest(key, keys); ok {
		return nil, fmt.Errorf("no job named %q; did you mean %q?", key, near)
	}
	return nil, fmt.Errorf("no job named %q; `sidereal check` lists them", key)
}

// anyTrigger is a trigger of any kind.
type anyTrigger struct {
	label string
	data  *data.Value
	watch *config.WatchTrigger
}

func triggersOf(job *config.Job) (triggers []anyTrigger) {
	for _, t := range job.Triggers {
		triggers = append(triggers, anyTrigger{t.Label(), t.Data, nil})
	}
	for _, after := range job.After {
		triggers = append(triggers, anyTrigger{after.Label, after.Data, nil})
	}
	for _, w := range job.Watches {
		triggers = append(triggers, anyTrigger{w.Label, w.Data, w})
	}
	return triggers
}

// pickTrigger chooses the named trigger, or the watch trigger that matches the file, or the job's only trigger.
func pickTrigger(start *model.Start, req Request) error {
	all := triggersOf(start.Job)
	matching := slices.DeleteFunc(slices.Clone(all), func(t anyTrigger) bool { return req.Trigger != "" && t.label != req.Trigger })
	if req.Trigger != "" && len(matching) == 0 {
		var labels []string
		for _, t := range all {
			labels = append(labels, fmt.Sprintf("%q", t.label))
		}
		return fmt.Errorf("%s has no trigger %q; it has %s", req.Job, req.Trigger, cmp.Or(strings.Join(labels, ", "), "none"))
	}
	if req.File != "" {
		return pickWatch(start, matching, req)
	}
	if len(matching) > 0 && !slices.ContainsFunc(matching, func(t anyTrigger) bool { return t.watch == nil }) {
		return fmt.Errorf("%s runs for a file; name one with --file", req.Job)
	}
	if len(matching) == 1 {
		start.Trigger = matching[0].label
		start.Data = matching[0].data
	} else if labels := start.Job.TriggerChoices(); req.Trigger == "" && len(labels) > 0 {
		if len(labels) > 1 {
			return fmt.Errorf("each trigger of %s has its own data, so name one with --trigger; it has %q", req.Job, labels)
		}
		req.Trigger = labels[0]
		return pickTrigger(start, req)
	}
	return nil
}

// pickWatch accepts a file at any path, so that a sample file need not be where a running scheduler would find it.
func pickWatch(start *model.Start, triggers []anyTrigger, req Request) error {
	triggers = slices.DeleteFunc(triggers, func(t anyTrigger) bool { return t.watch == nil })
	if len(triggers) == 0 {
		return fmt.Errorf("--file is for a watch trigger, and this run of %s has none", req.Job)
	}
	path, err := filepath.Abs(req.File)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return fmt.Errorf("--file: %w", err)
	}
	i := max(0, slices.IndexFunc(triggers, func(t anyTrigger) bool { return watch.Matches(t.watch, path) }))
	start.Trigger = triggers[i].label
	start.Data = triggers[i].data
	start.File = model.Path(path)
	return nil
}
