package client

import (
	"context"
	"net/http"
)

// PartitionQuery names a job, or one of its partitions.
type PartitionQuery struct {
	Job       string `query:"job" required:"true" doc:"The job's key."`
	Partition string `query:"partition" doc:"One of the job's partitions."`
}

// PartitionSummary says how a job is divided into partitions, and counts them. At most one of the first three fields
// is set. None is set if the job had partitions before an edit.
type PartitionSummary struct {
	// ForEach and PartitionBy are the names of inputs.
	ForEach     string `json:"for_each,omitempty"`
	PartitionBy string `json:"partition_by,omitempty"`
	EachNode    bool   `json:"each_node,omitempty"`
	// The counts leave out the partitions that were removed. Paused counts those that were paused by name.
	Count   int64 `json:"count"`
	Failing int64 `json:"failing"`
	Overdue int64 `json:"overdue"`
	Stuck   int64 `json:"stuck"`
	Paused  int64 `json:"paused"`
	// Unhealthy has the first 10 partitions by name that are failing, overdue or stuck.
	Unhealthy []Partition `json:"unhealthy,omitempty"`
}

// Partition is the current state of one of a job's partitions.
type Partition struct {
	Job       string `json:"job"`
	Partition string `json:"partition"`
	Failing   bool   `json:"failing"`
	Overdue   bool   `json:"overdue"`
	Stuck     bool   `json:"stuck"`
	// Paused is true if the partition or its job is paused. PausedUntil and PauseReason describe its own pause.
	Paused      bool   `json:"paused"`
	PausedUntil Time   `json:"paused_until,omitzero"`
	PauseReason string `json:"pause_reason,omitempty"`
	// Running counts its runs that are running or retrying. It is set only in a PartitionPage.
	Running int   `json:"running"`
	Queued  int64 `json:"queued"`
	// Last and LastSuccessAt are like those of a Job.
	Last          *Outcome `json:"last,omitempty"`
	LastSuccessAt Time     `json:"last_success_at,omitzero"`
	// Idle is true if it no longer counts towards its job's health. Its next run ends that.
	Idle bool `json:"idle,omitempty"`
	// RemovedAt is set if its value was removed from for_each, or its node has left.
	RemovedAt Time `json:"removed_at,omitzero"`
}

// PartitionsQuery selects a page of a job's partitions. The unhealthy ones come first, and each group is sorted by name.
type PartitionsQuery struct {
	Job    string `query:"job" required:"true" doc:"The job's key."`
	Prefix string `query:"prefix" doc:"Only the partitions whose names start with this text."`
	Only   string `query:"only" enum:"unhealthy" doc:"Only the partitions that are failing, overdue or stuck."`
	After  string `query:"after" doc:"The value of next in the previous page."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The maximum number of partitions."`
}

// PartitionPage is a page of a job's partitions. A page before the last may be short or empty.
type PartitionPage struct {
	Partitions []Partition `json:"partitions"`
	// Next is the After of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// Partitions returns a page of a job's partitions.
func (c *Client) Partitions(ctx context.Context, q PartitionsQuery) (PartitionPage, error) {
	return call[PartitionPage](ctx, c, http.MethodGet, "/partitions", q)
}

// Partition is like Job, for one of the job's partitions. An empty partition means the whole job.
func (c *Client) Partition(ctx context.Context, job, partition string) (JobDetail, error) {
	return call[JobDetail](ctx, c, http.MethodGet, "/job", PartitionQuery{job, partition})
}

// PartitionState returns a partition's state. With an empty partition, it is like State.
func (c *Client) PartitionState(ctx context.Context, job, partition string) (State, error) {
	return call[State](ctx, c, http.MethodGet, "/state", PartitionQuery{job, partition})
}

// ResetPartitionState empties a partition's state. With an empty partition, it is like ResetState.
func (c *Client) ResetPartitionState(ctx context.Context, job, partition string) (Result, error) {
	return call[Result](ctx, c, http.MethodDelete, "/state", PartitionQuery{job, partition})
}
