package model

import "github.com/sidereal-scheduler/sidereal/engine/event"

// ParentResults has the results that a run received through an after trigger. The key is the parent job's key at the
// time when its run ended. A parent that set no results has no entry. Never modify the maps in place.
type ParentResults map[string]map[string]string

// Size estimates the bytes of memory that the results take.
func (p ParentResults) Size() (size int) {
	for job, results := range p {
		size += entryOverhead + len(job) + InputsSize(results)
	}
	return size
}

// CountsAsSuccess reports whether the run succeeded, or ran and found nothing to do.
func (r *Run) CountsAsSuccess() bool {
	return r.Status == Succeeded || r.Status == Skipped && r.Reason == event.ReasonNothingToDo
}

// RecordedStatus returns the status that the run's record gets if this is its last attempt.
func (r *Result) RecordedStatus() Status {
	if r.Status == Succeeded && r.Reason == event.ReasonNothingToDo {
		return Skipped
	}
	return r.Status
}
