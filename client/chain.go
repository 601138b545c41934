package client

import (
	"context"
	"net/http"
	"time"
)

// ChainQuery selects the jobs that are connected to one job by after triggers, and one scheduled time of that job.
type ChainQuery struct {
	Job       string    `query:"job" required:"true" doc:"The job's key."`
	Partition string    `query:"partition" doc:"Only this partition of the job, and of the jobs that follow it partition by partition."`
	At        time.Time `query:"at" doc:"One of the job's scheduled times. The default is the latest recorded time of the job or its parents."`
}

// Chain has the outcome of each job of a chain for one scheduled time.
type Chain struct {
	// At is the scheduled time. It is zero if the query had none, and nothing is recorded.
	At Time `json:"at,omitzero"`
	// Jobs has each job after its parents. It is empty if the job has neither parents nor followers.
	Jobs []ChainJob `json:"jobs"`
	// More is true if the chain has more jobs than are listed. The 30 nearest to the job are listed.
	More bool `json:"more,omitempty"`
}

// ChainJob is one job of a Chain.
type ChainJob struct {
	Job string `json:"job"`
	// Partition is set if the outcome is for only that partition.
	Partition string `json:"partition,omitempty"`
	// After has the job's after triggers. Each lists only the parents that are in the Chain.
	After []After `json:"after,omitempty"`
	// Record is the job's newest record for the time, without inputs and results. It is nil if there is none.
	// For several partitions, it belongs to the one that most needs attention.
	Record *Run `json:"record,omitempty"`
	// Statuses counts the job's partitions by the status of their newest record. It is set if several have a record.
	Statuses map[string]int `json:"statuses,omitempty"`
	// Incomplete is true if the job has more than 1,000 records for the time. Only the newest 1,000 were considered.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Chain returns the jobs that are connected to a job by after triggers, with their outcomes for one scheduled time.
func (c *Client) Chain(ctx context.Context, q ChainQuery) (Chain, error) {
	return call[Chain](ctx, c, http.MethodGet, "/chain", q)
}
