package client

import "github.com/sidereal-scheduler/sidereal/engine/event"

// Outage is a period in which the scheduler was down and scheduled times were missed.
type Outage struct {
	// Since is the last time at which the scheduler is known to have been running. After a crash, the outage may have
	// begun later.
	Since Time `json:"since"`
	Until Time `json:"until"`
	// Missed counts the missed times, and JobCount counts their jobs.
	Missed   int64 `json:"missed"`
	JobCount int   `json:"job_count"`
	// Jobs are the first of those jobs by key, at most 20.
	Jobs []OutageJob `json:"jobs"`
	// Incomplete means that the counts are lower bounds, because too many added triggers were due to count them at once.
	// The history has all the missed times.
	Incomplete bool `json:"incomplete,omitempty"`
}

// OutageJob is a job that missed times in an Outage.
type OutageJob struct {
	Job    string `json:"job"`
	Missed int64  `json:"missed"`
}

// UndeliveredAlert is an alert that a listener has failed to deliver, and that will be sent again.
type UndeliveredAlert struct {
	Listener string     `json:"listener"`
	Event    event.Kind `json:"event"`
	Job      string     `json:"job,omitempty"`
	Summary  string     `json:"summary"`
	// Since is when the alert was raised.
	Since Time `json:"since"`
	// Error is why the last delivery failed.
	Error string `json:"error"`
	// RetryAt is the earliest time of the next delivery. It is omitted while the listener is paused.
	RetryAt Time `json:"retry_at,omitzero"`
}
