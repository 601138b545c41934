package model

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// OpenAlert is an alert that may have to be sent again, as a reminder or because a listener failed to deliver it.
type OpenAlert struct {
	// Event has no output or inputs, and its error is shortened. Never modify it in place.
	Event *event.Event `json:"event"`
	// HealthEntry is the TriggerHealth.Trigger of the entry that the alert is about, or empty.
	HealthEntry string `json:"health_entry,omitempty"`
	// Trigger is the trigger of the event that raised the alert, and decides which listeners match. Event may describe a
	// later failure of another trigger.
	Trigger string `json:"trigger,omitempty"`
	// Deliveries has an item for each listener that has failed to deliver the alert, or has been sent it again.
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// DeliveryBy returns the state of the alert's delivery by a listener. Only its Listener is set if there is none.
func (a *OpenAlert) DeliveryBy(listener string) Delivery {
	if i := slices.IndexFunc(a.Deliveries, func(d Delivery) bool { return d.Listener == listener }); i >= 0 {
		return a.Deliveries[i]
	}
	return Delivery{Listener: listener}
}

// SetDelivery adds or replaces the delivery by d.Listener. It does not modify the existing list.
func (a *OpenAlert) SetDelivery(d Delivery) {
	a.Deliveries = slices.DeleteFunc(slices.Clone(a.Deliveries), func(old Delivery) bool { return old.Listener == d.Listener })
	a.Deliveries = append(a.Deliveries, d)
}

// Delivery is the state of one alert at one listener.
type Delivery struct {
	Listener string `json:"listener"`
	// At is when the alert was last queued again, or when its delivery last failed.
	At time.Time `json:"at,omitzero"`
	// Failures counts the consecutive failed deliveries, and Error is the cause of the last.
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"error,omitempty"`
}

// FailedDeliveries counts how often a listener has failed to deliver alerts since its last success.
type FailedDeliveries struct {
	Count  int       `json:"count"`
	LastAt time.Time `json:"last_at"`
}

// UndeliveredAlert describes an alert that a listener has failed to deliver, for an Overview.
type UndeliveredAlert struct {
	Listener string
	Event    *event.Event
	Error    string
	// RetryAt is the earliest time of the next delivery. It is zero while the listener is paused.
	RetryAt time.Time
}

// BlockingRun is a run that has kept a scheduled time of its own job from starting.
type BlockingRun struct {
	Run event.RunID `json:"run,string"`
	// Since is when the run first did so. It is in the future if only times from before the run are waiting.
	Since time.Time `json:"since"`
	// Stuck means that job.stuck was raised for the run.
	Stuck bool `json:"stuck,omitempty"`
}

// LongSuccess is the duration and the end of a successful run.
type LongSuccess struct {
	Took time.Duration `json:"took"`
	At   time.Time     `json:"at"`
}

// Outage is a period in which no engine was scheduling, and scheduled times were missed.
type Outage struct {
	// Since is the last time at which an engine is known to have been scheduling.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Missed counts the missed times, and JobCount counts their jobs. Jobs has the first few of those jobs by key.
	Missed   int64       `json:"missed"`
	JobCount int         `json:"job_count"`
	Jobs     []OutageJob `json:"jobs"`
	// Incomplete means that the counts are lower bounds, because some paged triggers that were due had not been read yet.
	Incomplete bool `json:"incomplete,omitempty"`
}

// OutageJob is a job that missed times in an Outage.
type OutageJob struct {
	Job    string `json:"job"`
	Missed int64  `json:"missed"`
}
