package model

import (
	"slices"
	"strings"
	"time"
)

// Pause is one command's pause of a job or a trigger. Commands with different selections each add their own Pause.
type Pause struct {
	// Trigger is the trigger's label, or empty for the whole job.
	Trigger string `json:"trigger,omitempty"`
	// Glob is the command's selection, as JOB or JOB:TRIGGER. It is empty if the command gave the exact name.
	Glob string `json:"glob,omitempty"`
	// Until is when the pause ends, or zero if it lasts until it is resumed. Length is the duration that was asked for.
	Until  time.Time     `json:"until,omitzero"`
	Length time.Duration `json:"length,omitempty"`
	Reason string        `json:"reason,omitempty"`
	// Ended marks a pause that was resumed or has expired, while another pause continues. It is kept so that resuming
	// with its Glob, even a second time, leaves that other pause alone.
	Ended bool `json:"ended,omitempty"`
}

// StandbyPeriod is the time that the scheduler spent on one timed standby.
type StandbyPeriod struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// PauseOf returns when a trigger stops being paused, and the reasons that were given. An empty label means the job
// itself. The time is zero if the trigger is not paused, or if one of its pauses has no end.
func (v *JobView) PauseOf(label string) (until time.Time, reason string) {
	_, paused := slices.BinarySearch(v.PausedTriggers, label)
	if !paused {
		return v.PauseWith(nil)
	}
	return v.PauseWith(v.storedPauses(label, true))
}

// PauseWith is like PauseOf, for a trigger that has the given pauses.
func (v *JobView) PauseWith(own []Pause) (until time.Time, reason string) {
	pauses := slices.Concat(v.storedPauses("", v.PausedByHand), own)
	endless := v.PausedInFile
	var reasons []string
	for _, pause := range pauses {
		if pause.Ended {
			continue
		}
		endless = endless || pause.Until.IsZero()
		if pause.Until.After(until) {
			until = pause.Until
		}
		if pause.Reason != "" && !slices.Contains(reasons, pause.Reason) {
			reasons = append(reasons, pause.Reason)
		}
	}
	if endless {
		until = time.Time{}
	}
	return until, strings.Join(reasons, "; ")
}

func (j *JobRecord) storedPauses(label string, paused bool) []Pause {
	first, found := slices.BinarySearchFunc(j.Pauses, label, func(p Pause, label string) int { return strings.Compare(p.Trigger, label) })
	if paused && !found {
		return []Pause{{Trigger: label}}
	}
	end := first
	for end < len(j.Pauses) && j.Pauses[end].Trigger == label {
		end++
	}
	return j.Pauses[first:end]
}
