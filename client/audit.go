package client

import (
	"context"
	"net/http"
	"time"
)

// AuditQuery selects a page of the audit log, newest first.
type AuditQuery struct {
	Job   string    `query:"job" doc:"A job's key. Entries for a glob that matches the key are included."`
	Since time.Time `query:"since" doc:"Only the entries at or after this time."`
	After string    `query:"after" doc:"The value of next in the previous page."`
	Limit int       `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// AuditPage is a page of the audit log.
type AuditPage struct {
	Entries []AuditEntry `json:"entries"`
	// Next is the After of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// AuditEntry records an action or a change to the config.
type AuditEntry struct {
	Time Time `json:"time"`
	// Actor says who acted, as in "user alice", "token ci from 10.0.0.5", "job sync" or "file edit".
	Actor string `json:"actor"`
	// Action is a word such as trigger, pause or edit.
	Action string `json:"action"`
	// Job is a key or a glob. It is empty if the entry is about the whole scheduler.
	Job       string `json:"job,omitempty"`
	Partition string `json:"partition,omitempty"`
	Trigger   string `json:"trigger,omitempty"`
	// Run is the first run that the action queued or cancelled.
	Run string `json:"run,omitempty"`
	// Count is the number of runs, jobs or triggers that the entry covers, if that is more than one.
	Count int64 `json:"count,omitempty"`
	// Reason is the text that the actor gave.
	Reason string `json:"reason,omitempty"`
	// Until is when a timed pause or standby was set to end.
	Until Time `json:"until,omitzero"`
	// Keys are the names of the config keys that an edit changed. Values are never recorded.
	Keys []string `json:"keys,omitempty"`
}

// Audit returns a page of the audit log.
func (c *Client) Audit(ctx context.Context, q AuditQuery) (AuditPage, error) {
	return call[AuditPage](ctx, c, http.MethodGet, "/audit", q)
}
