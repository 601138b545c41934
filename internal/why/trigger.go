package why

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// selectTrigger reduces the job's view to the trigger in question, if there is one.
func (e *explainer) selectTrigger() error {
	if e.trigger == "" {
		return nil
	}
	job := e.job
	if err := CheckTrigger(job, e.trigger); err != nil {
		return err
	}
	job.Triggers = slices.DeleteFunc(slices.Clone(job.Triggers), func(t model.TriggerView) bool { return t.Label != e.trigger })
	if h := job.HealthOf(e.trigger); h != nil {
		job.Failing = h.Failing
		job.Last = h.Last
	} else {
		job.Failing = false // The explanation then uses its newest record.
	}
	job.TriggerHealth = nil
	job.SetPagedTriggers(0)
	job.NextRequest = time.Time{} // Queued requests belong to the job, not to a trigger.
	return nil
}

// CheckTrigger returns a *model.Refusal unless the job has, or recently had, a trigger with that label.
func CheckTrigger(job *model.JobView, label string) error {
	var labels []string
	for i := range job.Triggers {
		t := &job.Triggers[i]
		if t.Label == label {
			return nil
		}
		if t.RemovedAt.IsZero() {
			labels = append(labels, t.Label)
		}
	}
	if job.PagedTriggers() > 0 {
		return model.Refuse(model.NotFound, "%s has no trigger %q; `sidereal triggers` lists those that it has", job.Key, label)
	}
	return model.UnknownTrigger(job.Key, label, labels)
}

// Subject returns JOB, or JOB:TRIGGER if a trigger is given.
func Subject(job, trigger string) string {
	if trigger == "" {
		return job
	}
	return job + ":" + trigger
}

// runInProgress returns the first unfinished run of the job or trigger in question, or nil.
func (e *explainer) runInProgress() *model.Run {
	for i := range e.job.Runs {
		if run := &e.job.Runs[i]; e.trigger == "" || run.Trigger == e.trigger {
			return run
		}
	}
	return nil
}

// stoppedNote describes the first trigger that a run has stopped, or returns "".
func (e *explainer) stoppedNote() string {
	for i := range e.job.Triggers {
		if t := &e.job.Triggers[i]; t.Stopped && t.RemovedAt.IsZero() {
			return fmt.Sprintf("a run stopped its trigger %q; `sidereal resume` starts it again", t.Label)
		}
	}
	return ""
}

// orphanNote describes the requests and added triggers that cannot run with the active config, or returns "".
func (e *explainer) orphanNote() string {
	if e.trigger == "" && e.job.Orphans != nil {
		return fmt.Sprintf("%s cannot run: %s", e.job.Orphans.Summary(), firstLine(e.job.Orphans.Error))
	}
	for i := range e.job.Triggers {
		if t := &e.job.Triggers[i]; t.Orphaned != "" {
			return "it was added at run time, and cannot run: " + firstLine(t.Orphaned)
		}
	}
	return ""
}
