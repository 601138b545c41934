package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
)

// The limits of a TriggerBatch: the number of its items, and the size of its JSON.
const (
	MaxBatchTriggers = 10_000
	MaxBatchBytes    = 16 << 20
)

// TriggersQuery selects a page of triggers, sorted by job and then by name.
type TriggersQuery struct {
	Job       string `query:"job" doc:"A job key or a glob."`
	Search    string `query:"search" doc:"Words to find in the job's key or description, in any order and ignoring case."`
	Only      string `query:"only" enum:"failing,overdue,paused,running,queued,added,orphaned" doc:"Only the triggers of the jobs in this condition."`
	Trigger   string `query:"trigger" doc:"A trigger's exact name."`
	Match     string `query:"match" doc:"A glob of trigger names."`
	Partition string `query:"partition" doc:"Only the added triggers whose inputs name this partition."`
	After     string `query:"after" doc:"The value of next in the previous page."`
	Limit     int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The maximum number of triggers."`
}

// TriggerPage is a page of triggers.
type TriggerPage struct {
	Triggers []Trigger `json:"triggers"`
	Next     string    `json:"next,omitempty" doc:"The after of the next page. It is left out on the last page. Any other page may be short or empty."`
}

// TriggerQuery names one trigger.
type TriggerQuery struct {
	Job     string `json:"job" minLength:"1" doc:"The job's key."`
	Trigger string `json:"trigger" minLength:"1" doc:"The trigger's exact name."`
}

// RemoveTriggersQuery selects added triggers of one job. It must have either Trigger or Match.
type RemoveTriggersQuery struct {
	Job     string `query:"job" required:"true" doc:"The job's key."`
	Trigger string `query:"trigger" doc:"A trigger's exact name."`
	Match   string `query:"match" doc:"A glob of trigger names, instead of trigger."`
}

// TriggerBatch changes many added triggers in one commit. It can name each trigger only once.
type TriggerBatch struct {
	// Put adds triggers, or replaces added triggers that have the same names.
	Put []NewTrigger `json:"put,omitempty"`
	// Remove removes added triggers. A trigger that does not exist is ignored.
	Remove []TriggerQuery `json:"remove,omitempty"`
}

// TriggerBatchResult is the reply to a TriggerBatch.
type TriggerBatchResult struct {
	Changed bool `json:"changed"`
	Put     int  `json:"put" doc:"The number of triggers that were added or changed."`
	Removed int  `json:"removed" doc:"The number of triggers that were removed."`
}

// Triggers returns a page of triggers.
func (c *Client) Triggers(ctx context.Context, q TriggersQuery) (TriggerPage, error) {
	return call[TriggerPage](ctx, c, http.MethodGet, "/triggers", q)
}

// AllTriggers yields the selected triggers of all pages. It stops after an error.
func (c *Client) AllTriggers(ctx context.Context, q TriggersQuery) iter.Seq2[Trigger, error] {
	return func(yield func(Trigger, error) bool) {
		for query := q; ; {
			page, err := c.Triggers(ctx, query)
			if err != nil {
				yield(Trigger{}, err)
				return
			}
			for i := range page.Triggers {
				if !yield(page.Triggers[i], nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			query.After = page.Next
		}
	}
}

// AddTrigger adds a trigger. It replaces an added trigger that has the same name.
func (c *Client) AddTrigger(ctx context.Context, t NewTrigger) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, "/triggers", t)
}

// EditTriggers applies the whole batch, or none of it. If an item is refused, the error names it.
func (c *Client) EditTriggers(ctx context.Context, batch TriggerBatch) (TriggerBatchResult, error) {
	return call[TriggerBatchResult](ctx, c, http.MethodPost, "/triggers/batch", batch)
}

// EditTriggersJSON is like EditTriggers, for a batch that is already encoded, such as one from a file.
func (c *Client) EditTriggersJSON(ctx context.Context, batch json.RawMessage) (TriggerBatchResult, error) {
	return call[TriggerBatchResult](ctx, c, http.MethodPost, "/triggers/batch", batch)
}

// RemoveTrigger removes a trigger that was added.
func (c *Client) RemoveTrigger(ctx context.Context, job, trigger string) (Result, error) {
	return call[Result](ctx, c, http.MethodDelete, "/triggers", RemoveTriggersQuery{Job: job, Trigger: trigger})
}

// RemoveMatchingTriggers removes the job's added triggers whose names match a glob. It uses one commit for each 1,000
// triggers, so after an error some may have been removed. Result.Matched is the number of removed triggers.
func (c *Client) RemoveMatchingTriggers(ctx context.Context, job, glob string) (Result, error) {
	return call[Result](ctx, c, http.MethodDelete, "/triggers", RemoveTriggersQuery{Job: job, Match: glob})
}
