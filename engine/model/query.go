package model

import "time"

// Query asks how things stand. It and its Answer survive JSON.
type Query struct {
	// Overview asks for the scheduler as a whole, in place of jobs.
	Overview bool
	// Check asks only whether a run could commit that command.
	Check *Command

	// Job is a key or a glob; empty is all. With a key, a removed job is found
	// too, and the answer has its data, its state and its removed triggers.
	Job string
	// List has a key taken as a glob is: for a job in force, if there is one.
	List bool
	// Search is text in a listed job's key or description, in any case, and Only a condition that it is in.
	Search string
	Only   Condition
	// After and Limit page through the jobs by key. A Limit of 0 is none.
	After string
	Limit int
	// Times asks for up to that many of each trigger's times in [From, Until).
	Times       int
	From, Until time.Time

	// KeysOnly lists keys in Answer.Keys instead of views in Answer.Jobs.
	KeysOnly bool
	// NoTriggers leaves JobView.Triggers empty.
	NoTriggers bool
	// ScanLimit bounds how many jobs and triggers a listing visits, and 0 is no limit.
	// ScanAfter continues a listing from the ScannedThrough of its previous answer.
	ScanLimit int
	ScanAfter string
}

// Condition is something that is so of some jobs.
type Condition string

// The conditions.
const (
	IsFailing Condition = "failing"
	IsOverdue Condition = "overdue"
	IsPaused  Condition = "paused"
	IsRunning Condition = "running"
	IsQueued  Condition = "queued"
	IsAdded   Condition = "added"
	// HasOrphans is the one condition that lists removed jobs too.
	HasOrphans Condition = "orphaned"
	// HasAdded is true of an added job, and of a job that has had an added trigger.
	HasAdded Condition = "has-added"
)

// Answer is the reply to a Query. It shares nothing that can change.
type Answer struct {
	Refusal *Refusal
	// StartedAt is when the engine that schedules started.
	Now, StartedAt    time.Time
	Standby, Stopping bool
	// Zone is the scheduler's.
	Zone string
	// Horizon and MaxRuns are limits on history. Nodes of earlier versions read them to tell what was pruned.
	Horizon time.Time
	MaxRuns int

	Overview *Overview
	Jobs     []JobView
	// More says that there are jobs after these. Total counts those on all pages.
	More  bool
	Total int
	// Keys is set instead of Jobs for Query.KeysOnly.
	Keys []string
	// ScannedThrough is the last key visited, if the listing stopped at Query.ScanLimit.
	ScannedThrough string
}
