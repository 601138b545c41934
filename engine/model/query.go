package model

import "time"

// Query asks for the current state of the scheduler or its jobs.
type Query struct {
	// Overview asks for a summary of the whole scheduler, instead of jobs.
	Overview bool
	// Check asks whether the command would be accepted if a run sent it, without applying it. It can also be a
	// DoRerun. Answer.Refusal has the result.
	Check *Command

	// Job is a key or a glob, or empty for all jobs. An exact key also finds a removed job. For an exact key, the
	// answer includes the job's data, state and removed triggers.
	Job string
	// Partition asks for one partition of the job with the exact key Job.
	Partition string
	// List treats a key like a glob, so the answer is a listing of one job or none.
	List bool
	// Search selects the jobs that have each of its words in their key or description, ignoring case.
	Search string
	// Only selects the jobs that meet a condition.
	Only Condition
	// Scope limits a listing, and its total, to some jobs.
	Scope Scope
	// After and Limit select a page of jobs, ordered by key. A Limit of 0 means no limit.
	After string
	Limit int
	// Times is the maximum number of scheduled times to list for each trigger, within [From, Until).
	Times       int
	From, Until time.Time
	// TimesLimit makes the Times limit apply to each job instead of each trigger, because a job may have thousands of
	// triggers. If TimesLimit and Trigger are both set, only the trigger with that label lists its scheduled times.
	// For an exact key, Trigger also adds the paged trigger with that name to the job's view.
	TimesLimit TimesLimit
	Trigger    string

	// KeysOnly lists keys in Answer.Keys instead of views in Answer.Jobs.
	KeysOnly bool
	// NoTriggers leaves JobView.Triggers empty.
	NoTriggers bool
	// NoTotal lets a listing stop when its page is full. Answer.Total is then 0.
	NoTotal bool
	// ScanLimit bounds the work of a listing, and 0 means no limit. ScanAfter continues a listing from the
	// ScannedThrough of its previous answer. core.AskInChunks sets both.
	ScanLimit int
	ScanAfter string
}

// TimesLimit says which of a job's scheduled times a query needs. The answer may include more times than that. With a
// TimesLimit, removed triggers list no times, and TriggerView's Excluded, Before and After are not set.
type TimesLimit string

// The limits.
const (
	// AnyTimes asks for up to Query.Times scheduled times, from any of the triggers.
	AnyTimes TimesLimit = "any"
	// NextTimes asks for the earliest scheduled times that will run, up to Query.Times.
	NextTimes TimesLimit = "next"
)

// Condition is a filter for a listing of jobs.
type Condition string

// The conditions.
const (
	IsFailing Condition = "failing"
	IsOverdue Condition = "overdue"
	IsPaused  Condition = "paused"
	IsRunning Condition = "running"
	IsQueued  Condition = "queued"
	IsAdded   Condition = "added"
	// HasOrphans selects the jobs that have orphaned triggers or requests. It is the only condition that also lists
	// removed jobs.
	HasOrphans Condition = "orphaned"
	// HasAdded selects the jobs that were added at run time, or that have had a trigger added.
	HasAdded Condition = "has-added"
)

// Answer is the reply to a Query. It shares no memory that the core will modify.
type Answer struct {
	Refusal *Refusal
	// Now is the time of the core's latest step. StartedAt is the time of its first step.
	Now, StartedAt    time.Time
	Standby, Stopping bool
	// StandbyUntil is when the standby ends, or zero if it has no end.
	StandbyUntil  time.Time
	StandbyReason string
	// Zone is the scheduler's time zone.
	Zone string
	// Horizon and MaxRuns are the limits on history. Nodes of earlier releases use them to tell what was pruned.
	Horizon time.Time
	MaxRuns int

	Overview *Overview
	Jobs     []JobView
	// More means that there is another page. Total counts the jobs on all pages.
	More  bool
	Total int
	// Keys is set instead of Jobs for Query.KeysOnly.
	Keys []string
	// ScannedThrough is the last key visited, if the listing stopped at Query.ScanLimit.
	ScannedThrough string
}
