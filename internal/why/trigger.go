package why

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// narrow makes the inquiry one about a single trigger of the job.
func (in *inquiry) narrow() error {
	job := in.job
	if err := CheckTrigger(job, in.trigger); err != nil {
		return err
	}
	job.Triggers = slices.DeleteFunc(slices.Clone(job.Triggers), func(t model.TriggerView) bool { return t.Label != in.trigger })
	if h := job.HealthOf(in.trigger); h != nil {
		job.Failing = h.Failing
		job.Last = h.Last
	} else {
		job.Failing = false // Its newest record is told instead.
	}
	job.TriggerHealth = nil
	job.NextRequest = time.Time{} // The queue is the job's.
	return nil
}

// CheckTrigger returns a *core.Refusal unless the job has, or lately had, a trigger with that label.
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
	return model.UnknownTrigger(job.Key, label, labels)
}

// subject is the job's key, or JOB:TRIGGER.
func (in *inquiry) subject() string {
	if in.trigger == "" {
		return in.job.Key
	}
	return in.job.Key + ":" + in.trigger
}

// runInProgress returns the first unfinished run that the inquiry is about, or nil.
func (in *inquiry) runInProgress() *model.Run {
	for i := range in.job.Runs {
		if run := &in.job.Runs[i]; in.trigger == "" || run.Trigger == in.trigger {
			return run
		}
	}
	return nil
}

// stoppedNote tells of the file's triggers that a run has stopped. It is empty if there is none.
func (in *inquiry) stoppedNote() string {
	for i := range in.job.Triggers {
		if t := &in.job.Triggers[i]; t.Stopped && t.RemovedAt.IsZero() {
			return fmt.Sprintf("a run stopped its trigger %q, which `sidereal resume` starts again", t.Label)
		}
	}
	return ""
}

// orphanNote tells of the work that was added at run time and cannot run. It is empty if there is none.
func (in *inquiry) orphanNote() string {
	if in.trigger == "" && in.job.Orphans != nil {
		return fmt.Sprintf("%s cannot run: %s", in.job.Orphans.Summary(), firstLine(in.job.Orphans.Error))
	}
	for i := range in.job.Triggers {
		if t := &in.job.Triggers[i]; t.Orphaned != "" {
			return "it was added at run time, and cannot run: " + firstLine(t.Orphaned)
		}
	}
	return ""
}
