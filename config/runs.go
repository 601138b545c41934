package config

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Retry says how a failed run is tried again. It is zero for a job with no retry key.
type Retry struct {
	// Attempts counts the first.
	Attempts        int
	Delay, MaxDelay time.Duration
	Multiplier      float64
}

// RequestTrigger is what the triggers that make requests have in common.
type RequestTrigger struct {
	// Label is its name, or else reads "after extract" or "watch inbox/*.csv".
	Label string
	// Description says it in words.
	Description string
	Priority    int
	// Own is its data alone, and Data that merged over the job's.
	Own, Data *data.Value
	Pos       data.Position
}

// ManualTrigger stands for the trigger of a run that was asked for.
const ManualTrigger = "manual"

// RequestTriggers lists the job's after and watch triggers.
func (j *Job) RequestTriggers() (causes []*RequestTrigger) {
	for _, after := range j.After {
		causes = append(causes, &after.RequestTrigger)
	}
	for _, watch := range j.Watches {
		causes = append(causes, &watch.RequestTrigger)
	}
	return causes
}

// AfterTrigger runs a job when a run of another one ends.
type AfterTrigger struct {
	RequestTrigger
	// Job is the other job's key.
	Job string
	// Statuses are among succeeded, failed, cancelled and interrupted.
	Statuses []string
}

// WatchTrigger runs a job for each file that matches a glob.
type WatchTrigger struct {
	RequestTrigger
	// Glob is absolute.
	Glob string
	// Parent is set for a glob that starts with "..". It is the config's folder and
	// those elements, not cleaned, since a symbolic link changes where they lead.
	Parent string
	// Settle is how long a file must stay unchanged.
	Settle time.Duration
}
