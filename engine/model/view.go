package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Orphans counts the work that was accepted for a job at run time, and that the
// config no longer lets run.
type Orphans struct {
	Job string
	// Requests are queued, and Triggers were added and have times left.
	Requests int64
	Triggers int
	// Error says why: that the job was removed, or what its first trigger lacks.
	Error string
}

// Summary reads "2 queued requests and 1 added trigger".
func (o Orphans) Summary() string {
	var parts []string
	if o.Requests > 0 {
		parts = append(parts, Plural(o.Requests, "queued request"))
	}
	if o.Triggers > 0 {
		parts = append(parts, Plural(int64(o.Triggers), "added trigger"))
	}
	if parts == nil {
		return "an added job"
	}
	return strings.Join(parts, " and ")
}

func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

// Overview is the scheduler as it stands. Its lists are the first of what its counts count.
type Overview struct {
	Name, Node        string
	StartedAt         time.Time
	Standby, Stopping bool
	Members           []Member
	Pools             []PoolView

	Jobs, Paused, Failing, Overdue, Unfinished int
	Queued                                     int64
	// OrphanedRequests are among the Queued.
	OrphanedRequests         int64
	OrphanedTriggers         int
	Orphans                  []Orphans
	FailingJobs, OverdueJobs []JobView
	// Runs are unfinished, oldest first.
	Runs []Run
	// Next are the coming times, with those that are due and held first.
	Next []UpcomingTrigger
}

// PoolView is a thread pool as it stands. Size is for each member.
type PoolView struct {
	Name                   string
	Size, Running, Waiting int
	Holders                []string
}

// UpcomingTrigger is a trigger's next time.
type UpcomingTrigger struct {
	Job string
	TriggerView
}

// Member is an engine that is alive, and so keeps the runs that it has.
type Member struct {
	Session Session
	Node    string
	// Ready says that it takes new runs.
	Ready bool
	// Plugins are those that it has. Nil means all.
	Plugins []string
	// OldRelease says that it runs a release that ignores Start.VetoedStamp and Start.OthersFailing.
	OldRelease bool
}

// JobView is a job as it stands.
type JobView struct {
	JobRecord
	Description, Plugin, Pool    string
	Listener                     *config.Listener
	Overlap                      config.Overlap
	Timeout, ExpectSuccessWithin time.Duration
	Attempts                     int
	Recover, PausedInFile        bool
	Inputs                       []string
	// Runs are the first of its Unfinished runs.
	Runs       []Run
	Unfinished int
	// NextRequest is when its first queued request is due. It is zero for a removed job.
	NextRequest time.Time
	// NextFire is the earliest next time of the triggers that will run. It is set only for Query.NoTriggers.
	NextFire time.Time
	Triggers []TriggerView
	// Data, whose references are unresolved, and State are given for a single job.
	Data  *data.Value
	State json.RawMessage
	// MovingFrom are its former keys under which the store still has requests or history.
	MovingFrom []string
	// Orphans is set if the job has any.
	Orphans *Orphans `json:",omitempty"`
	// PoolFull, for a single job too, says who holds its pool if no slot is free.
	PoolFull string
}

// NextAt is the soonest time of its unpaused triggers and its queued requests, or zero.
func (v *JobView) NextAt() time.Time {
	next := v.NextRequest
	if next.IsZero() || !v.NextFire.IsZero() && v.NextFire.Before(next) {
		next = v.NextFire
	}
	for i := range v.Triggers {
		if t := &v.Triggers[i]; t.WillRun() && (next.IsZero() || t.Next.Before(next)) {
			next = t.Next
		}
	}
	return next
}

// HealthOf returns the health of the trigger with that label, or nil if it shares the job's.
func (v *JobView) HealthOf(label string) *TriggerHealth {
	i := slices.IndexFunc(v.TriggerHealth, func(h TriggerHealth) bool { return h.Trigger == label && h.RemovedAt.IsZero() })
	if i < 0 {
		return nil
	}
	return &v.TriggerHealth[i]
}

// LastOutcome returns the latest run of a failing trigger, with that trigger's
// label, or else the job's latest run. Another trigger's success does not hide a failure.
func (v *JobView) LastOutcome() (last Outcome, trigger string) {
	for _, h := range v.TriggerHealth {
		if h.IsFailing() && !h.Last.At.Before(last.At) {
			last = h.Last
			trigger = h.Trigger
		}
	}
	return cmp.Or(last, v.Last), trigger
}

// Schedule says in words when it runs.
func (v *JobView) Schedule() string {
	var parts []string
	for i := range v.Triggers {
		if t := &v.Triggers[i]; t.RemovedAt.IsZero() {
			parts = append(parts, t.Description)
		}
	}
	switch {
	case v.Listener != nil && v.Listener.Veto:
		return "before each run that it may veto"
	case v.Listener != nil:
		return "on " + strings.Join(v.Listener.Events, ", ")
	case len(parts) == 0:
		return "on demand"
	}
	return strings.Join(parts, "; ")
}

// TriggerView is a trigger as it stands. An after or watch trigger has only the first three fields.
type TriggerView struct {
	Label, Description string
	Paused             bool

	HasSchedule         bool
	ID                  TriggerID
	Next, Previous      time.Time
	LoadedAt, RemovedAt time.Time
	// RestartedAt is when a misfire began its interval again. Its times before that are not known.
	RestartedAt    time.Time
	Zone, Calendar string
	// Moves says that its calendar moves times, and does not drop them.
	Moves    bool
	Jitter   time.Duration
	Misfire  config.Misfire
	Priority int
	Added    *config.TriggerSpec
	Stopped  bool
	// Orphaned is why it cannot run, if it was added at run time and the config does not allow it.
	Orphaned string `json:",omitempty"`
	// WaitReason is why it is due and has not started.
	WaitReason  event.Reason
	WaitMessage string
	// Times are those that the query asked for, on its present schedule, also from
	// before it was loaded.
	Times []time.Time
	// TimesError is set if Times may be wrong, because the calendar does not cover the query's range.
	TimesError string
	// For a single job, Excluded are those that its calendar drops or moves, and
	// Before and After its times on each side of the range.
	Excluded      []time.Time
	Before, After time.Time
}

// WillRun reports whether it has a next time, and is to run it.
func (t *TriggerView) WillRun() bool { return !t.Next.IsZero() && !t.Paused && t.RemovedAt.IsZero() }
