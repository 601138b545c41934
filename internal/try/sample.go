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

// pickEvent gives a listener something to hear, or a run to be asked about.
func pickEvent(cfg *config.Config, start *model.Start, req Request) error {
	switch l := start.Job.Listener; {
	case req.Event != "" && (l == nil || l.Veto):
		return fmt.Errorf("--event is for a listener that has events, and %s has none", req.Job)
	case l == nil:
	case l.Veto && req.State != "":
		return fmt.Errorf("%s is a veto listener, which has no state; leave out --state", req.Job)
	case l.Veto:
		subject := &config.Job{}
		subject.Key, start.Trigger = heardBy(cfg, l)
		start.Job, start.Vetoes = subject, []*config.Job{start.Job}
	case req.Event != "" && !slices.Contains(l.Events, req.Event):
		return fmt.Errorf("%s does not hear %q; it hears %s", req.Job, req.Event, strings.Join(l.Events, ", "))
	default:
		start.Trigger = cmp.Or(req.Event, l.Events[0])
		start.Event = sample(cfg, start)
	}
	return nil
}

// heardBy names a job and trigger that the listener follows, if the file has one.
func heardBy(cfg *config.Config, l *config.Listener) (job, trigger string) {
	for _, job := range cfg.Jobs {
		for _, c := range append(choicesOf(job), choice{label: model.LabelManual}) {
			if job.Listener == nil && l.Matches(job.Key, c.label) {
				return job.Key, c.label
			}
		}
	}
	return "example", model.LabelManual
}

// sample is an event with the fields of a real one. It says what it is, since it may land in a real chat.
func sample(cfg *config.Config, start *model.Start) *event.Event {
	e := &event.Event{Time: start.StartedAt, Kind: event.Kind(start.Trigger)}
	job, trigger := heardBy(cfg, start.Job.Listener)
	noun, _, _ := strings.Cut(start.Trigger, ".")
	switch {
	case noun == "run" || e.Kind == event.JobFailing || e.Kind == event.JobHealthy:
		e.Job, e.Trigger, e.Run, e.ScheduledAt, e.Attempt, e.Node = job, trigger, newRunID(), e.Time, 1, start.Node
	case noun == "fire":
		e.Job, e.Trigger, e.Run, e.ScheduledAt, e.Count, e.Reason = job, trigger, newRunID(), e.Time, 1, event.ReasonOverlap
	case noun == "trigger":
		e.Job, e.Trigger = job, trigger
	case noun == "job":
		e.Job = job
	case noun == "plugin":
		e.Plugin = "exec"
	}
	switch e.Kind {
	case event.RunFailed, event.JobFailing, event.RunRetrying:
		e.Reason, e.Error = event.ReasonError, "exit status 1"
	case event.RunCancelled:
		e.Reason = event.ReasonOperator
	case event.RunInterrupted:
		e.Reason = event.ReasonShutdown
	case event.SchedulerError, event.ConfigRejected, event.PluginRejected, event.PluginCrashed:
		e.Error = "something went wrong"
	}
	if e.Kind == event.RunSucceeded || e.Kind == event.RunFailed || e.Kind == event.RunRetrying {
		e.Took = 10 * time.Second
	}
	if e.Kind == event.SchedulerStandby || e.Kind == event.SchedulerResumed {
		e.Note = "a sample from sidereal try"
	} else {
		e.Note = e.Summary() + " (a sample from sidereal try)"
	}
	return e
}
