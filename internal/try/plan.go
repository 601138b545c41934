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

// Request is what to try. Only Job is needed.
type Request struct {
	Job, Trigger string
	Inputs       map[string]string
	// State is a JSON object.
	State string
	// File is what a watch saw, and Event the name of what a listener heard.
	File, Event string
}

// Plan returns the run that a request describes.
func Plan(cfg *config.Config, req Request) (*model.Start, error) {
	job, err := findJob(cfg, req.Job)
	if err != nil {
		return nil, err
	}
	if err := job.CheckInputs(req.Inputs); err != nil {
		return nil, err
	}
	node, _ := os.Hostname() // It is only shown.
	now := time.Now().UTC().Truncate(time.Millisecond)
	start := &model.Start{
		Ticket: model.Ticket{Run: newRunID()}, Job: new(*job), Trigger: model.LabelManual, Data: job.Data, Inputs: req.Inputs,
		ScheduledAt: now, StartedAt: now, Attempt: 1, LastAttempt: true, Node: node,
	}
	start.Job.Ping = "" // A monitor must not take a try for the real thing.
	if req.State != "" {
		var object map[string]json.RawMessage
		start.State = []byte(req.State)
		if json.Unmarshal(start.State, &object) != nil || object == nil {
			return nil, errors.New(`--state is not a JSON object; write one such as '{"cursor": 42}'`)
		}
	}
	if err := pickTrigger(start, req); err != nil {
		return nil, err
	}
	return start, pickEvent(cfg, start, req)
}

// newRunID is random, since it leaves as an idempotency key.
func newRunID() event.RunID { return event.FirstRunID + event.RunID(rand.Uint64()>>4) }

func findJob(cfg *config.Config, key string) (*config.Job, error) {
	var keys []string
	for _, job := range cfg.Jobs {
		if job.Key == key {
			return job, nil
		}
		keys = append(keys, job.Key)
	}
	if near, ok := data.Nearest(key, keys); ok {
		return nil, fmt.Errorf("no job named %q; did you mean %q?", key, near)
	}
	return nil, fmt.Errorf("no job named %q; `sidereal check` lists them", key)
}

// choice is a trigger of any kind.
type choice struct {
	label string
	data  *data.Value
	watch *config.WatchTrigger
}

func choicesOf(job *config.Job) (choices []choice) {
	for _, t := range job.Triggers {
		choices = append(choices, choice{t.Label(), t.Data, nil})
	}
	for _, after := range job.After {
		choices = append(choices, choice{after.Label, after.Data, nil})
	}
	for _, w := range job.Watches {
		choices = append(choices, choice{w.Label, w.Data, w})
	}
	return choices
}

// pickTrigger takes the trigger that is named, or the watch that the file fits, or the only one.
func pickTrigger(start *model.Start, req Request) error {
	all := choicesOf(start.Job)
	left := slices.DeleteFunc(slices.Clone(all), func(c choice) bool { return req.Trigger != "" && c.label != req.Trigger })
	if req.Trigger != "" && len(left) == 0 {
		var labels []string
		for _, c := range all {
			labels = append(labels, fmt.Sprintf("%q", c.label))
		}
		return fmt.Errorf("%s has no trigger %q; it has %s", req.Job, req.Trigger, cmp.Or(strings.Join(labels, ", "), "none"))
	}
	if req.File != "" {
		return pickWatch(start, left, req)
	}
	if len(left) > 0 && !slices.ContainsFunc(left, func(c choice) bool { return c.watch == nil }) {
		return fmt.Errorf("%s runs for a file; name one with --file", req.Job)
	}
	if len(left) == 1 {
		start.Trigger, start.Data = left[0].label, left[0].data
	} else if labels := start.Job.TriggersToChoose(); req.Trigger == "" && len(labels) > 0 {
		if len(labels) > 1 {
			return fmt.Errorf("each trigger of %s has its own data, so name one with --trigger; it has %q", req.Job, labels)
		}
		req.Trigger = labels[0]
		return pickTrigger(start, req)
	}
	return nil
}

// pickWatch takes a file from anywhere, so that a sample need not lie where a scheduler would run it.
func pickWatch(start *model.Start, choices []choice, req Request) error {
	choices = slices.DeleteFunc(choices, func(c choice) bool { return c.watch == nil })
	if len(choices) == 0 {
		return fmt.Errorf("--file is for a watch trigger, and this run of %s has none", req.Job)
	}
	path, err := filepath.Abs(req.File)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return fmt.Errorf("--file: %w", err)
	}
	i := max(0, slices.IndexFunc(choices, func(c choice) bool { return watch.Matches(c.watch, path) }))
	start.Trigger, start.Data, start.File = choices[i].label, choices[i].data, model.Path(path)
	return nil
}
