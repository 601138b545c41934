package wire

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// CommitID identifies a leader's commit.
type CommitID struct {
	Number  int64         `json:"number,omitzero"`
	Session model.Session `json:"session,omitzero,string"`
}

// StoreKnowledge is what a node knows of the store's past. The nodes compare it after a failover.
type StoreKnowledge struct {
	// Server and Timeline are those of the last database server that has all that the node had to report.
	Server   string `json:"server,omitzero"`
	Timeline string `json:"timeline,omitzero"`
	// Latest is the latest commit that it has made or seen.
	Latest CommitID `json:"latest,omitzero"`
	// WasLeader says that it was the leader when it last reached the server before Server.
	WasLeader bool `json:"led,omitzero"`
	// It can make the commits from JournalFirst to JournalLast again.
	JournalFirst int64 `json:"journal_first,omitzero"`
	JournalLast  int64 `json:"journal_last,omitzero"`
}

// WitnessedRun is a node's own account of an attempt that it began.
type WitnessedRun struct {
	Ticket      Ticket            `json:"ticket"`
	Job         string            `json:"job"`
	Trigger     string            `json:"trigger,omitzero"`
	ScheduledAt time.Time         `json:"scheduled_at,omitzero"`
	StartedAt   time.Time         `json:"started_at,omitzero"`
	Attempt     int               `json:"attempt,omitzero"`
	Node        string            `json:"node,omitzero"`
	Session     model.Session     `json:"session,omitzero,string"`
	Inputs      map[string]string `json:"inputs,omitzero"`
	Event       *Event            `json:"event,omitzero"`
	File        []byte            `json:"file,omitzero"`
	Own         *data.Value       `json:"own,omitzero"`
	Backfill    bool              `json:"backfill,omitzero"`
	Result      *Result           `json:"result,omitzero"`
}

// FromWitnessedRun converts from the engine's type.
func FromWitnessedRun(w core.ReportedRun) WitnessedRun {
	return WitnessedRun{
		Ticket: FromTicket(w.Ticket), Job: w.Job, Trigger: w.Trigger, ScheduledAt: w.ScheduledAt, StartedAt: w.StartedAt,
		Attempt: w.Attempt, Node: w.Node, Session: w.Session, Inputs: w.Inputs, Event: optional(w.Event, FromEvent),
		File: w.File, Own: w.TriggerData, Backfill: w.Backfill, Result: optional(w.Result, FromResult),
	}
}

// Model converts to the engine's type.
func (w WitnessedRun) Model() core.ReportedRun {
	return core.ReportedRun{
		Ticket: w.Ticket.Model(), Job: w.Job, Trigger: w.Trigger, ScheduledAt: w.ScheduledAt, StartedAt: w.StartedAt,
		Attempt: w.Attempt, Node: w.Node, Session: w.Session, Inputs: w.Inputs, Event: optional(w.Event, Event.Model),
		File: w.File, TriggerData: w.Own, Backfill: w.Backfill, Result: optional(w.Result, Result.Model),
	}
}
