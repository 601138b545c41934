package try

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const sampleOutput = "the last lines\nof the run's output"

// pickEvent gives a listener a sample event, or a veto listener a sample run.
func pickEvent(cfg *config.Config, start *model.Start, req Request) error {
	l := start.Job.Listener
	switch {
	case req.Event != "" && (l == nil || l.Veto):
		return fmt.Errorf("--event is for a listener that has events, and %s has none", req.Job)
	case l == nil:
	case l.Veto && req.State != "":
		return fmt.Errorf("%s is a veto listener, which has no state; leave out --state", req.Job)
	case l.Veto:
		subject := config.NewJob("")
		subject.Key, start.Trigger = sampleSource(cfg, l)
		start.Vetoes = []*config.Job{start.Job}
		start.Job = subject
		start.Partition = samplePartition(cfg, subject.Key)
	case req.Event != "" && !slices.Contains(l.Events, req.Event):
		return fmt.Errorf("%s does not listen to %q; it listens to %s", req.Job, req.Event, strings.Join(l.Events, ", "))
	default:
		start.Trigger = cmp.Or(req.Event, l.Events[0])
		start.Event = sampleEvent(cfg, start)
	}
	return nil
}

// sampleSource returns a job and a trigger that the listener matches, or placeholders if the file has none.
func sampleSource(cfg *config.Config, l *config.Listener) (job, trigger string) {
	for _, job := range cfg.Jobs {
		for _, t := range append(triggersOf(job), anyTrigger{label: model.LabelManual}) {
			if job.Listener == nil && l.Matches(job.Key, t.label) {
				return job.Key, t.label
			}
		}
	}
	return "example", model.LabelManual
}

// sampleEvent returns an event with the fields of a real one. Its summary says that it is a
// sample, because the listener may send it to a real chat.
func sampleEvent(cfg *config.Config, start *model.Start) *event.Event {
	e := new(event.Event)
	kind := event.Kind(start.Trigger)
	job, trigger := sampleSource(cfg, start.Job.Listener)
	noun, _, _ := strings.Cut(start.Trigger, ".")
	switch {
	case noun == "run" || kind == event.JobFailing || kind == event.JobStuck || kind == event.JobHealthy:
		e = &event.Event{Job: job, Trigger: trigger, Run: newRunID(), ScheduledAt: start.StartedAt, Attempt: 1, Node: start.Node}
	case noun == "fire":
		e = &event.Event{Job: job, Trigger: trigger, Run: newRunID(), ScheduledAt: start.StartedAt, Count: 1, Reason: event.ReasonOverlap}
	case noun == "trigger":
		e = &event.Event{Job: job, Trigger: trigger}
	case noun == "job":
		e = &event.Event{Job: job}
	case noun == "plugin":
		e = &event.Event{Plugin: "exec"}
	}
	if e.Run != 0 {
		e.Partition = samplePartition(cfg, job)
	}
	if e.Partition != "" && kind.Lasts() {
		e.Partitions = []string{e.Partition}
		e.Count = 1
	}
	e.Time = start.StartedAt
	e.Kind = kind
	switch e.Kind {
	case event.RunFailed, event.JobFailing, event.RunRetrying:
		e.Reason = event.ReasonError
		e.Error = "exit status 1"
		e.Output = sampleOutput
	case event.JobStuck:
		e.Took = time.Hour
		e.Output = sampleOutput
	case event.SchedulerOutage:
		e.Took = time.Hour
		e.Since = e.Time.Add(-e.Took)
		e.Count = 1
		e.Jobs = []string{job}
	case event.RunSkipped:
		e.Reason = event.ReasonNothingToDo
	case event.RunCancelled:
		e.Reason = event.ReasonOperator
	case event.RunInterrupted:
		e.Reason = event.ReasonShutdown
	case event.SchedulerError, event.ConfigRejected, event.PluginRejected, event.PluginCrashed:
		e.Error = "something went wrong"
	}
	if noun == "job" && kind.IsAlert() {
		e.HealthKey = job + " (sample)" // A sample must not resolve a real incident.
	}
	if kind.Lasts() {
		e.Since = e.Time
	}
	if e.Kind == event.RunSucceeded || e.Kind == event.RunSkipped || e.Kind == event.RunFailed || e.Kind == event.RunRetrying {
		e.Took = 10 * time.Second
	}
	if e.Kind == event.SchedulerStandby || e.Kind == event.SchedulerResumed {
		e.Note = "a sample from sidereal try"
	} else {
		e.Note = e.Summary() + " (a sample from sidereal try)"
	}
	return e
}
