package wire

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Ticket identifies one assignment of a run to a node.
type Ticket struct {
	Run          event.RunID `json:"Run,omitzero"`
	Assignment   int         `json:"Try,omitzero"`
	Epoch        int64       `json:"Term,omitzero"`
	StateVersion int64       `json:"DataVersion,omitzero"`
}

// FromTicket converts from the engine's type.
func FromTicket(t model.Ticket) Ticket {
	return Ticket{Run: t.Run, Assignment: t.Assignment, Epoch: t.Epoch, StateVersion: t.StateVersion}
}

// Model converts to the engine's type.
func (t Ticket) Model() model.Ticket {
	return model.Ticket{Run: t.Run, Assignment: t.Assignment, Epoch: t.Epoch, StateVersion: t.StateVersion}
}

// Offer is a run for a node to start. It names the job and its veto listeners, which the
// node looks up in its own copy of the config.
type Offer struct {
	Ticket
	JobKey        string          `json:"JobKey,omitzero"`
	VetoKeys      []string        `json:"VetoKeys,omitzero"`
	Added         *config.JobSpec `json:"Added,omitzero"`
	Trigger       string          `json:"Trigger,omitzero"`
	TriggerData   *data.Value     `json:"Own,omitzero"`
	ScheduledAt   time.Time       `json:"ScheduledAt,omitzero"`
	StartedAt     time.Time       `json:"StartedAt,omitzero"`
	PreviousAt    time.Time       `json:"PreviousAt,omitzero"`
	NextAt        time.Time       `json:"NextAt,omitzero"`
	LastSuccessAt time.Time       `json:"LastSuccessAt,omitzero"`
	OthersFailing bool            `json:"OthersFailing,omitzero"`
	Attempt       int             `json:"Attempt,omitzero"`
	LastAttempt   bool            `json:"LastAttempt,omitzero"`
	Recovering    bool            `json:"Recovering,omitzero"`
	Backfill      bool            `json:"Backfill,omitzero"`
	Rerun         *model.Rerun    `json:"Rerun,omitzero"`
	Inputs        input.Values    `json:"Inputs,omitzero"`
	Key           string          `json:"Key,omitzero"`
	Event         *Event          `json:"Event,omitzero"`
	File          []byte          `json:"File,omitzero"`
	VetoedStamp   *string         `json:"VetoedStamp,omitzero"`
	// State is sent as opaque bytes. If it were embedded as JSON, a deeply nested state would make the whole message unreadable.
	State   []byte        `json:"State,omitzero"`
	Node    string        `json:"Node,omitzero"`
	Session model.Session `json:"Session,omitzero"`
	Leased  bool          `json:"Leased,omitzero"`

	ParentResults model.ParentResults `json:"ParentResults,omitzero"`
	Partition     string              `json:"Partition,omitzero"`
	MustConfirm   bool                `json:"MustConfirm,omitzero"`
}

// FromOffer converts from the engine's type.
func FromOffer(o model.Start) Offer {
	return Offer{
		Ticket: FromTicket(o.Ticket), JobKey: o.Job.Key, VetoKeys: Map(o.Vetoes, jobKey), Added: o.Added,
		Trigger: o.Trigger, TriggerData: o.TriggerData, ScheduledAt: o.ScheduledAt, StartedAt: o.StartedAt, PreviousAt: o.PreviousAt,
		NextAt: o.NextAt, LastSuccessAt: o.LastSuccessAt, OthersFailing: o.OthersFailing, Attempt: o.Attempt,
		LastAttempt: o.LastAttempt, Recovering: o.Recovering, Inputs: o.Inputs, Key: o.Key, Event: optional(o.Event, FromEvent),
		File: o.File, VetoedStamp: o.VetoedStamp, State: o.State, Node: o.Node, Session: o.Session, Leased: o.Leased,
		Backfill: o.Backfill, Rerun: o.Rerun, ParentResults: o.ParentResults, Partition: o.Partition, MustConfirm: o.MustConfirm,
	}
}

// Model converts to the engine's type.
func (o Offer) Model() model.Start {
	return model.Start{
		Ticket: o.Ticket.Model(), Added: o.Added, Trigger: o.Trigger, TriggerData: o.TriggerData, ScheduledAt: o.ScheduledAt,
		StartedAt: o.StartedAt, PreviousAt: o.PreviousAt, NextAt: o.NextAt, LastSuccessAt: o.LastSuccessAt,
		OthersFailing: o.OthersFailing, Attempt: o.Attempt, LastAttempt: o.LastAttempt, Recovering: o.Recovering,
		Inputs: o.Inputs, Key: o.Key, Event: optional(o.Event, Event.Model), File: o.File, VetoedStamp: o.VetoedStamp, State: o.State,
		Node: o.Node, Session: o.Session, Leased: o.Leased,
		Backfill: o.Backfill, Rerun: o.Rerun, ParentResults: o.ParentResults, Partition: o.Partition, MustConfirm: o.MustConfirm,
	}
}

func jobKey(job *config.Job) string { return job.Key }

// Result is how a run ended.
type Result struct {
	Ticket
	Status     model.Status  `json:"Status,omitzero"`
	Reason     event.Reason  `json:"Reason,omitzero"`
	Error      string        `json:"Error,omitzero"`
	FinishedAt time.Time     `json:"FinishedAt,omitzero"`
	ClaimedAt  time.Time     `json:"ClaimedAt,omitzero"`
	Output     []byte        `json:"Output,omitzero"`
	OutputTail string        `json:"OutputTail,omitzero"`
	Permanent  bool          `json:"Permanent,omitzero"`
	RetryAfter time.Duration `json:"RetryAfter,omitzero"`
	State      []byte        `json:"State,omitzero"`
	Commands   []Command     `json:"Commands,omitzero"`
	Usage      *model.Usage  `json:"Usage,omitzero"`

	Results map[string]string `json:"Results,omitzero"`

	PluginVersion     string           `json:"PluginVersion,omitzero"`
	Unschedule        model.Unschedule `json:"Unschedule,omitzero"`
	StateCheckpointed bool             `json:"StateCheckpointed,omitzero"`
}

// FromResult converts from the engine's type.
func FromResult(r model.Result) Result {
	return Result{
		Ticket: FromTicket(r.Ticket), Status: r.Status, Reason: r.Reason, Error: r.Error, FinishedAt: r.FinishedAt,
		ClaimedAt: r.ClaimedAt, Output: r.Output, OutputTail: r.OutputTail, Permanent: r.Permanent, RetryAfter: r.RetryAfter, State: r.State,
		Commands: Map(r.Commands, FromCommand), Usage: r.Usage, Results: r.Results,
		PluginVersion: r.PluginVersion, Unschedule: r.Unschedule, StateCheckpointed: r.StateCheckpointed,
	}
}

// Model converts to the engine's type.
func (r Result) Model() model.Result {
	return model.Result{
		Ticket: r.Ticket.Model(), Status: r.Status, Reason: r.Reason, Error: r.Error, FinishedAt: r.FinishedAt,
		ClaimedAt: r.ClaimedAt, Output: r.Output, OutputTail: r.OutputTail, Permanent: r.Permanent, RetryAfter: r.RetryAfter, State: r.State,
		Commands: Map(r.Commands, Command.Model), Usage: r.Usage, Results: r.Results,
		PluginVersion: r.PluginVersion, Unschedule: r.Unschedule, StateCheckpointed: r.StateCheckpointed,
	}
}

// Output is a run's output so far.
type Output struct {
	Run  event.RunID `json:"Run,omitzero"`
	Data []byte      `json:"Data,omitzero"`
}

// FromOutput converts from the engine's type.
func FromOutput(o model.Output) Output {
	return Output{Run: o.Run, Data: o.Data}
}

// Model converts to the engine's type.
func (o Output) Model() model.Output {
	return model.Output{Run: o.Run, Data: o.Data}
}

// Cancel tells a node to end a run.
type Cancel struct {
	Run     event.RunID   `json:"Run,omitzero"`
	Session model.Session `json:"Session,omitzero"`
	Reason  event.Reason  `json:"Reason,omitzero"`
}

// FromCancel converts from the engine's type.
func FromCancel(c model.Cancel) Cancel {
	return Cancel{Run: c.Run, Session: c.Session, Reason: c.Reason}
}

// Model converts to the engine's type.
func (c Cancel) Model() model.Cancel {
	return model.Cancel{Run: c.Run, Session: c.Session, Reason: c.Reason}
}
