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

// Orphans counts a job's requests and triggers that were accepted at run time, and that the active config does not
// let run.
type Orphans struct {
	Job string
	// Requests counts queued requests. Triggers counts added triggers that have times left.
	Requests int64
	Triggers int
	// Error explains why the work cannot run. It says that the job was removed, or gives the first orphaned trigger's
	// error.
	Error string
}

// Summary returns text such as "2 queued requests and 1 added trigger".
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

// Plural returns a count with its noun, such as "1 job" or "2 jobs".
func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

// Overview summarizes the scheduler. Its counts are complete, and its lists have only the first few items.
type Overview struct {
	Name, Node        string
	StartedAt         time.Time
	Standby, Stopping bool
	Members           []Member
	Pools             []PoolView
	Limits            []LimitView

	Jobs, Paused, Failing, Overdue, Unfinished int
	Queued                                     int64
	// OrphanedRequests are included in Queued.
	OrphanedRequests int64
	OrphanedTriggers int
	Orphans          []Orphans
	// FailingJobs has the latest failure first.
	FailingJobs, OverdueJobs []JobView
	// Stuck counts StuckRuns, and Undelivered counts UndeliveredAlerts.
	Stuck, Undelivered int
	StuckRuns          []Run
	UndeliveredAlerts  []UndeliveredAlert
	LastOutage         *Outage
	// PausedJobs are the jobs that are paused, or that have a paused trigger.
	PausedJobs []JobView
	// Runs are the unfinished runs, oldest first.
	Runs []Run
	// Next lists the triggers with the earliest next scheduled times. Triggers that are due and waiting come first. A
	// trigger is listed for each partition in which it waits. The list also has the requests and retries that wait for a
	// missing node. Their HasSchedule is false.
	Next []UpcomingTrigger
}

// PoolView describes a thread pool. Size is the number of slots on each node. Holders are the jobs that occupy a slot.
type PoolView struct {
	Name                   string
	Size, Running, Waiting int
	Holders                []string
}

// UpcomingTrigger is a trigger with its job's key.
type UpcomingTrigger struct {
	Job string
	TriggerView
}

// Member is a live engine. Runs stay assigned to an engine for as long as it is a member.
type Member struct {
	Session Session
	Node    string
	// Ready means that the engine takes new runs.
	Ready bool
	// Plugins are the plugins that the engine can run. Nil means all.
	Plugins []string
	// Labels are from the engine's command line.
	Labels config.Labels
	// OldRelease means that the engine is an earlier release, which ignores Start.VetoedStamp, Start.OthersFailing
	// and Start.ParentResults.
	OldRelease bool
}

// JobView describes a job or one of its partitions, for an Answer. Key is always the job's key.
//
// In the view of a whole job, Failing, Overdue, Last, LastSuccess, SucceededAt, Queued, Runs and Unfinished include
// its partitions. Rows has the totals, and Triggers leaves out the paged triggers.
type JobView struct {
	JobRecord
	// Partition is set in the view of one partition. LastPartition is the partition that Last is about.
	Partition, LastPartition     string
	Partitioning                 config.Partitioning
	Description, Plugin, Pool    string
	Listener                     *config.Listener
	Overlap                      config.Overlap
	Timeout, ExpectSuccessWithin time.Duration
	Attempts                     int
	Recover, PausedInFile        bool
	Inputs, Limits               []string
	// InputSchemas is a JSON object, or empty if the job's inputs are a list of names.
	InputSchemas string
	RunOn        config.Labels
	// AllTriggersPaused means that the job is not paused itself, but every trigger that could start a run is.
	AllTriggersPaused bool
	// Runs has the first few unfinished runs, and Unfinished counts them all.
	Runs       []Run
	Unfinished int
	// NextRequest is when the first queued request is due. It is zero for a removed job.
	NextRequest time.Time
	// NextFire is the earliest next time of the triggers that will run. Without Query.NoTriggers, it covers only the
	// paged triggers.
	NextFire time.Time
	// FirstWakeAt is a lower bound for the WakeAt of the job's paged triggers, or zero.
	FirstWakeAt time.Time
	Triggers    []TriggerView
	// Data and State are set only when a single job is asked for. The references in Data are unresolved.
	Data  *data.Value
	State json.RawMessage
	// MovingFrom are the job's former keys under which the store still has requests or history.
	MovingFrom []string
	// Orphans is set if the job has orphaned requests or triggers.
	Orphans *Orphans `json:",omitempty"`
	// PoolFull says which jobs fill the pool, if it has no free slot. It is set only for a single job.
	PoolFull string
	// LimitFull and NoNode are like PoolFull, for a limit that has no room and for labels that no node has.
	LimitFull, NoNode string
}

// NextAt returns when the job is next due, from an unpaused trigger or a queued request. It returns zero if there is
// neither.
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

// HealthOf returns the health of the trigger with the given label, or nil if the trigger has no health entry of its
// own.
func (v *JobView) HealthOf(label string) *TriggerHealth {
	i := slices.IndexFunc(v.TriggerHealth, func(h TriggerHealth) bool { return h.Trigger == label && h.RemovedAt.IsZero() })
	if i < 0 {
		return nil
	}
	return &v.TriggerHealth[i]
}

// LastOutcome returns the outcome to show for the job. If any trigger is failing, that is the latest outcome among the
// failing triggers, returned with its trigger's label. Otherwise it is the job's latest outcome. This keeps one
// trigger's success from hiding another trigger's failure.
func (v *JobView) LastOutcome() (last Outcome, trigger string) {
	for _, h := range v.TriggerHealth {
		if h.IsFailing() && !h.Last.At.Before(last.At) {
			last = h.Last
			trigger = h.Trigger
		}
	}
	return cmp.Or(last, v.Last), trigger
}

// Zone returns the time zone of the job's first trigger that has a schedule, or else schedulerZone.
func (v *JobView) Zone(schedulerZone string) string {
	if i := slices.IndexFunc(v.Triggers, func(t TriggerView) bool { return t.HasSchedule && t.RemovedAt.IsZero() }); i >= 0 {
		return v.Triggers[i].Zone
	}
	return schedulerZone
}

// PagedTriggers counts the job's added triggers that are paged. It returns 0 for a partition, which has no count.
func (v *JobView) PagedTriggers() int64 {
	if v.Rows == nil || v.Partition != "" {
		return 0
	}
	return v.Rows.Triggers.Stored
}

// SetPagedTriggers changes the result of PagedTriggers, for a caller that has changed the list of Triggers.
func (v *JobView) SetPagedTriggers(count int64) {
	if v.Rows != nil {
		v.Rows = new(*v.Rows)
		v.Rows.Triggers.Stored = count
	}
}

// MayHavePagedTriggers reports whether the job has paged triggers, which may belong to the view's partition.
func (v *JobView) MayHavePagedTriggers() bool { return v.Rows != nil && v.Rows.Triggers.Stored > 0 }

// Schedule describes in words when the job runs.
func (v *JobView) Schedule() string {
	const maxAddedDescribed = 10
	added := v.PagedTriggers()
	for i := range v.Triggers {
		if t := &v.Triggers[i]; t.RemovedAt.IsZero() && t.Added != nil {
			added++
		}
	}
	countAdded := added > maxAddedDescribed || v.PagedTriggers() > 0
	var parts []string
	for i := range v.Triggers {
		if t := &v.Triggers[i]; t.RemovedAt.IsZero() && (t.Added == nil || !countAdded) {
			parts = append(parts, t.Description)
		}
	}
	if countAdded {
		parts = append(parts, "by "+Plural(added, "added trigger"))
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

// TriggerView describes a trigger. For an `after` or `watch` trigger, only the first five fields are set.
type TriggerView struct {
	Label, Description string
	Paused             bool
	// Unnamed means that the trigger has no name, so that Label is its schedule.
	Unnamed bool `json:",omitempty"`
	// Follows is the key of an `after` trigger's first parent. AfterTrigger has the rest.
	Follows      string     `json:",omitempty"`
	AfterTrigger *AfterView `json:",omitempty"`
	// Partition is set for an added trigger that belongs to one.
	Partition string `json:",omitempty"`

	HasSchedule         bool
	ID                  TriggerID
	Next, Previous      time.Time
	LoadedAt, RemovedAt time.Time
	// RestartedAt is when the interval was last restarted. The scheduled times before then are not known.
	RestartedAt time.Time
	// FromFinish means that the interval counts from the end of the previous run. Only Previous and Next are then known,
	// and Next is zero while AwaitedRun is set.
	FromFinish bool
	AwaitedRun event.RunID
	// Interval is the schedule's interval of elapsed time, or 0 if it has none.
	Interval       time.Duration
	Zone, Calendar string
	// Moves means that the calendar moves excluded times instead of dropping them.
	Moves    bool
	Jitter   time.Duration
	Misfire  config.Misfire
	Priority int
	Added    *config.TriggerSpec
	Stopped  bool
	// Orphaned says why an added trigger cannot run with the active config.
	Orphaned string `json:",omitempty"`
	// WaitReason is why a due trigger has not started. WaitMessage has the details, such as the jobs that fill its pool.
	WaitReason  event.Reason
	WaitMessage string
	// Times are the scheduled times that the query asked for. They follow the current schedule, even for times before
	// the trigger was loaded.
	Times []time.Time
	// TimesError is set if Times may be wrong, because the calendar does not cover the query's range.
	TimesError string
	// These are set only for a single job. Excluded are the times in the range that the calendar drops or moves.
	// Before and After are the nearest scheduled times outside the range.
	Excluded      []time.Time
	Before, After time.Time
}

// AfterView describes what an `after` trigger waits for.
type AfterView struct {
	Jobs, Statuses []string
	Within         time.Duration
	// These are as in config.AfterTrigger.
	All, IsJoin, PerPartition bool
}

// WillRun reports whether the trigger has a next time, and is neither paused nor removed.
func (t *TriggerView) WillRun() bool { return !t.Next.IsZero() && !t.Paused && t.RemovedAt.IsZero() }
