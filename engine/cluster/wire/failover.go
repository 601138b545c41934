package wire

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// CommitID identifies a leader's commit.
type CommitID struct {
	Number  int64         `json:"number,omitzero"`
	Session model.Session `json:"session,omitzero,string"`
}

// StoreKnowledge is what a node knows about the store's server and commits. The nodes compare it after a failover.
type StoreKnowledge struct {
	// Server and Timeline identify the last database server to which the node has finished reporting.
	Server   string `json:"server,omitzero"`
	Timeline string `json:"timeline,omitzero"`
	// Latest is the latest commit that the node has made or seen.
	Latest CommitID `json:"latest,omitzero"`
	// WasLeader is true if the node still held the lease when the server changed.
	WasLeader bool `json:"led,omitzero"`
	// JournalFirst and JournalLast are the range of commits that the node can replay.
	JournalFirst int64 `json:"journal_first,omitzero"`
	JournalLast  int64 `json:"journal_last,omitzero"`
}

// ReportedRun is a node's report of an attempt that it started.
type ReportedRun struct {
	Ticket      Ticket        `json:"ticket"`
	Job         string        `json:"job"`
	Trigger     string        `json:"trigger,omitzero"`
	ScheduledAt time.Time     `json:"scheduled_at,omitzero"`
	StartedAt   time.Time     `json:"started_at,omitzero"`
	Attempt     int           `json:"attempt,omitzero"`
	Node        string        `json:"node,omitzero"`
	Session     model.Session `json:"session,omitzero,string"`
	Inputs      input.Values  `json:"inputs,omitzero"`
	Event       *Event        `json:"event,omitzero"`
	File        []byte        `json:"file,omitzero"`
	TriggerData *data.Value   `json:"own,omitzero"`
	Backfill    bool          `json:"backfill,omitzero"`
	Rerun       *model.Rerun  `json:"rerun,omitzero"`
	Result      *Result       `json:"result,omitzero"`

	ParentResults model.ParentResults `json:"parent_results,omitzero"`
	Partition     string              `json:"partition,omitzero"`
}

// FromReportedRun converts from the engine's type.
func FromReportedRun(r core.ReportedRun) ReportedRun {
	return ReportedRun{
		Ticket: FromTicket(r.Ticket), Job: r.Job, Trigger: r.Trigger, ScheduledAt: r.ScheduledAt, StartedAt: r.StartedAt,
		Attempt: r.Attempt, Node: r.Node, Session: r.Session, Inputs: r.Inputs, Event: optional(r.Event, FromEvent),
		File: r.File, TriggerData: r.TriggerData, Backfill: r.Backfill, Rerun: r.Rerun, Result: optional(r.Result, FromResult),
		ParentResults: r.ParentResults, Partition: r.Partition,
	}
}

// Model converts to the engine's type.
func (r ReportedRun) Model() core.ReportedRun {
	return core.ReportedRun{
		Ticket: r.Ticket.Model(), Job: r.Job, Trigger: r.Trigger, ScheduledAt: r.ScheduledAt, StartedAt: r.StartedAt,
		Attempt: r.Attempt, Node: r.Node, Session: r.Session, Inputs: r.Inputs, Event: optional(r.Event, Event.Model),
		File: r.File, TriggerData: r.TriggerData, Backfill: r.Backfill, Rerun: r.Rerun, Result: optional(r.Result, Result.Model),
		ParentResults: r.ParentResults, Partition: r.Partition,
	}
}
