package wire

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// verbRunTrigger is sent for a model.DoTrigger that names a trigger. A leader of version 0 would ignore
// the name and run the job with the wrong data. Such a leader does not know this verb, so it refuses the command instead.
const verbRunTrigger model.Verb = "run-named-trigger"

// newOptionsSuffix is added to the verb of a command for which HasNewOptions is true. A leader of version 0 does not
// know the resulting verb, so it refuses the command.
const newOptionsSuffix = "-with-options"

// HasNewOptions reports whether a leader of version 0 knows the command's verb, but would ignore one of its options.
func HasNewOptions(c model.Command) bool {
	switch c.Verb {
	case model.DoBackfill, model.DoCancel, model.DoResume, model.DoResetState:
		return c.Partition != ""
	case model.DoAddJob:
		return len(c.Edits) > 0 || c.NewJob != nil && c.NewJob.HasNewKeys()
	case model.DoPause, model.DoStandby:
		return c.For != 0 || c.Reason != "" || c.Partition != ""
	case model.DoTrigger, verbRunTrigger:
		return c.WaitIfPaused || c.Partition != ""
	case model.DoAddTrigger:
		return c.NewTrigger != nil && (c.NewTrigger.From != "" || c.NewTrigger.Paused)
	default:
		return false
	}
}

// Command is a change that is asked for at run time.
type Command struct {
	Verb       model.Verb          `json:"verb"`
	Job        string              `json:"job,omitzero"`
	Trigger    string              `json:"trigger,omitzero"`
	Run        event.RunID         `json:"run,omitzero,string"`
	Key        string              `json:"key,omitzero"`
	At         time.Time           `json:"at,omitzero"`
	Inputs     input.Values        `json:"inputs,omitzero"`
	NewTrigger *config.TriggerSpec `json:"new_trigger,omitzero"`
	NewJob     *config.JobSpec     `json:"new_job,omitzero"`
	Files      []File              `json:"files,omitzero"`
	Note       string              `json:"note,omitzero"`
	Actor      string              `json:"actor,omitzero"`
	Accepted   bool                `json:"accepted,omitzero"`
	Alert      *Alert              `json:"alert,omitzero"`
	Work       *model.Detail       `json:"work,omitzero"`

	Backfill         string `json:"backfill,omitzero"`
	PreviousBackfill string `json:"previous_backfill,omitzero"`
	Paged            bool   `json:"paged,omitzero"`
	After            string `json:"after,omitzero"`

	For    time.Duration `json:"for,omitzero"`
	Reason string        `json:"reason,omitzero"`

	WaitIfPaused bool `json:"wait_if_paused,omitzero"`

	Partition string    `json:"partition,omitzero"`
	Glob      string    `json:"glob,omitzero"`
	Edits     []Command `json:"edits,omitzero"`

	Ticket *Ticket `json:"ticket,omitzero"`
	// State is sent as opaque bytes, for the same reason as Offer.State.
	State    []byte          `json:"state,omitzero"`
	Progress *model.Progress `json:"progress,omitzero"`
}

// FromCommand converts from the engine's type.
func FromCommand(c model.Command) Command {
	if c.Verb == model.DoTrigger && c.Trigger != "" {
		c.Verb = verbRunTrigger
	}
	if HasNewOptions(c) {
		c.Verb += newOptionsSuffix
	}
	return Command{
		Verb: c.Verb, Job: c.Job, Trigger: c.Trigger, Run: c.Run, Key: c.Key, At: c.At, Inputs: c.Inputs,
		NewTrigger: c.NewTrigger, NewJob: c.NewJob, Work: c.Work, Files: Map(c.Files, FromFile), Note: c.Note, Accepted: c.Accepted,
		Alert: optional(c.Alert, FromAlert), Backfill: c.Backfill, PreviousBackfill: c.PreviousBackfill,
		Paged: c.Paged, After: c.After,
		For: c.For, Reason: c.Reason, Actor: c.Actor, WaitIfPaused: c.WaitIfPaused,
		Partition: c.Partition, Glob: c.Glob, Edits: Map(c.Edits, FromCommand),
		Ticket: optional(c.Ticket, FromTicket), State: c.State, Progress: c.Progress,
	}
}

// Model converts to the engine's type.
func (c Command) Model() model.Command {
	c.Verb = model.Verb(strings.TrimSuffix(string(c.Verb), newOptionsSuffix))
	if c.Verb == verbRunTrigger {
		c.Verb = model.DoTrigger
	}
	return model.Command{
		Verb: c.Verb, Job: c.Job, Trigger: c.Trigger, Run: c.Run, Key: c.Key, At: c.At, Inputs: c.Inputs,
		NewTrigger: c.NewTrigger, NewJob: c.NewJob, Work: c.Work, Files: Map(c.Files, File.Model), Note: c.Note, Accepted: c.Accepted,
		Alert: optional(c.Alert, Alert.Model), Backfill: c.Backfill, PreviousBackfill: c.PreviousBackfill,
		Paged: c.Paged, After: c.After,
		For: c.For, Reason: c.Reason, Actor: c.Actor, WaitIfPaused: c.WaitIfPaused,
		Partition: c.Partition, Glob: c.Glob, Edits: Map(c.Edits, Command.Model),
		Ticket: optional(c.Ticket, Ticket.Model), State: c.State, Progress: c.Progress,
	}
}

// File is the version of a file that a watch has seen.
type File struct {
	Job          string    `json:"Job,omitzero"`
	Path         []byte    `json:"Path,omitzero"`
	Stamp        string    `json:"Stamp,omitzero"`
	PresentSince time.Time `json:"PresentSince,omitzero"`
}

// FromFile converts from the engine's type.
func FromFile(f model.SeenFile) File {
	return File{Job: f.Job, Path: f.Path, Stamp: f.Stamp, PresentSince: f.PresentSince}
}

// Model converts to the engine's type.
func (f File) Model() model.SeenFile {
	return model.SeenFile{Job: f.Job, Path: f.Path, Stamp: f.Stamp, PresentSince: f.PresentSince}
}

// Reply is the result of a Command.
type Reply struct {
	Refusal *Refusal      `json:"refusal,omitzero"`
	Changed bool          `json:"changed,omitzero"`
	Moved   bool          `json:"moved,omitzero"`
	Runs    []event.RunID `json:"runs,omitzero"`
	Names   []string      `json:"names,omitzero"`

	ContinueAfter string    `json:"continue_after,omitzero"`
	StillPaused   []string  `json:"still_paused,omitzero"`
	Until         time.Time `json:"until,omitzero"`
	Put           int       `json:"put,omitzero"`
	Removed       int       `json:"removed,omitzero"`
}

// FromReply converts from the engine's type.
func FromReply(r model.Reply) Reply {
	return Reply{
		Refusal: optional(r.Refusal, FromRefusal), Changed: r.Changed, Moved: r.Moved, Runs: r.Runs, Names: r.Names,
		ContinueAfter: r.ContinueAfter, StillPaused: r.StillPaused, Until: r.Until, Put: r.Put, Removed: r.Removed,
	}
}

// Model converts to the engine's type.
func (r Reply) Model() model.Reply {
	return model.Reply{
		Refusal: optional(r.Refusal, Refusal.Model), Changed: r.Changed, Moved: r.Moved, Runs: r.Runs, Names: r.Names,
		ContinueAfter: r.ContinueAfter, StillPaused: r.StillPaused, Until: r.Until, Put: r.Put, Removed: r.Removed,
	}
}

// Refusal is why a command or query was refused.
type Refusal struct {
	Kind       model.RefusalKind `json:"fault"`
	Message    string            `json:"message"`
	UnknownJob string            `json:"unknown_job,omitzero"`
	Stale      bool              `json:"stale,omitzero"`
	Edit       int               `json:"edit,omitzero"`
}

// FromRefusal converts from the engine's type.
func FromRefusal(r model.Refusal) Refusal {
	return Refusal{Kind: r.Kind, Message: r.Message, UnknownJob: r.UnknownJob, Stale: r.Stale, Edit: r.Edit}
}

// Model converts to the engine's type.
func (r Refusal) Model() model.Refusal {
	return model.Refusal{Kind: r.Kind, Message: r.Message, UnknownJob: r.UnknownJob, Stale: r.Stale, Edit: r.Edit}
}

// Query asks the leader for the state of the scheduler or its jobs.
type Query struct {
	Overview bool            `json:"Overview,omitzero"`
	Check    *Command        `json:"Check,omitzero"`
	Job      string          `json:"Job,omitzero"`
	List     bool            `json:"List,omitzero"`
	Search   string          `json:"Search,omitzero"`
	Only     model.Condition `json:"Only,omitzero"`
	After    string          `json:"After,omitzero"`
	Limit    int             `json:"Limit,omitzero"`
	Times    int             `json:"Times,omitzero"`
	From     time.Time       `json:"From,omitzero"`
	Until    time.Time       `json:"Until,omitzero"`

	Scope model.Scope `json:"Scope,omitzero"`

	KeysOnly   bool   `json:"KeysOnly,omitzero"`
	NoTriggers bool   `json:"NoTriggers,omitzero"`
	NoTotal    bool   `json:"NoTotal,omitzero"`
	ScanLimit  int    `json:"ScanLimit,omitzero"`
	ScanAfter  string `json:"ScanAfter,omitzero"`

	TimesLimit model.TimesLimit `json:"TimesLimit,omitzero"`
	Trigger    string           `json:"Trigger,omitzero"`
	Partition  string           `json:"Partition,omitzero"`
}

// FromQuery converts from the engine's type.
func FromQuery(q model.Query) Query {
	return Query{
		Scope:    q.Scope,
		Overview: q.Overview, Check: optional(q.Check, FromCommand), Job: q.Job, List: q.List, Search: q.Search,
		Only: q.Only, After: q.After, Limit: q.Limit, Times: q.Times, From: q.From, Until: q.Until,
		KeysOnly: q.KeysOnly, NoTriggers: q.NoTriggers, NoTotal: q.NoTotal, ScanLimit: q.ScanLimit, ScanAfter: q.ScanAfter,
		TimesLimit: q.TimesLimit, Trigger: q.Trigger, Partition: q.Partition,
	}
}

// Model converts to the engine's type.
func (q Query) Model() model.Query {
	return model.Query{
		Scope:    q.Scope,
		Overview: q.Overview, Check: optional(q.Check, Command.Model), Job: q.Job, List: q.List, Search: q.Search,
		Only: q.Only, After: q.After, Limit: q.Limit, Times: q.Times, From: q.From, Until: q.Until,
		KeysOnly: q.KeysOnly, NoTriggers: q.NoTriggers, NoTotal: q.NoTotal, ScanLimit: q.ScanLimit, ScanAfter: q.ScanAfter,
		TimesLimit: q.TimesLimit, Trigger: q.Trigger, Partition: q.Partition,
	}
}
