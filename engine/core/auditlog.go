package core

import (
	"cmp"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// auditIndexBits is the number of bits in an entry's id that hold its index in the commit. The other bits hold
	// the commit's number. A counter in the Ledger would not work, because a leader of an earlier release drops it.
	auditIndexBits = 22
	// maxAuditText limits each text of an entry, in bytes.
	maxAuditText = 1024

	// schedulerActor is the actor of a command that the scheduler sends itself.
	schedulerActor = "scheduler"
)

// auditGroup identifies the commands of one step that can share an entry.
type auditGroup struct {
	kind                       model.AuditKind
	actor, action, job, reason string
}

func groupOf(e *model.AuditEntry) auditGroup {
	return auditGroup{e.Kind, e.Actor, e.Action, e.Job, e.Reason}
}

// addAuditEntry adds an entry to the batch, and sets its id and time.
func (s *step) addAuditEntry(e model.AuditEntry) {
	changes := &s.batch.Changes
	e.ID = model.AuditID((s.Ledger.Commit+1)<<auditIndexBits + int64(len(changes.Audit)))
	e.Time = s.Now
	changes.Audit = append(changes.Audit, e)
}

// auditCommand records a command that has changed something. It works for any verb, so a new command needs no code here.
func (s *step) auditCommand(c *model.Command, reply *model.Reply) {
	if !reply.Changed || c.Verb == model.DoReportFiles || c.Verb == model.DoRecordAlert {
		return
	}
	e := model.AuditEntry{
		Kind: auditKindOf(c), Actor: shortenAuditText(cmp.Or(c.Actor, schedulerActor)), Action: actionOf(c.Verb),
		Job: shortenAuditText(c.Job), Trigger: shortenAuditText(c.Trigger), Reason: shortenAuditText(c.Reason),
		Until: reply.Until, Count: int64(max(len(reply.Runs), len(reply.Names), 1)),
	}
	e.Partition = shortenAuditText(c.Partition)
	e.IsGlob = config.IsGlob(e.Job)
	if len(reply.Runs) > 0 {
		e.Run = reply.Runs[0]
	}
	if c.NewTrigger != nil {
		e.Trigger = shortenAuditText(c.NewTrigger.Name)
	}
	if c.Glob != "" {
		_, e.Trigger, _ = strings.Cut(shortenAuditText(c.Glob), ":")
	}
	if shared := s.sharedAuditEntry(&e, c.Glob != ""); shared != nil {
		shared.Count += e.Count
		if shared.Partition != e.Partition {
			shared.Partition = ""
		}
		if shared.Trigger != e.Trigger {
			shared.Trigger = ""
		}
		return
	}
	if s.auditIndex == nil {
		s.auditIndex = map[auditGroup]int{}
	}
	s.auditIndex[groupOf(&e)] = len(s.batch.Changes.Audit)
	s.addAuditEntry(e)
}

// sharedAuditEntry returns an earlier entry of this step that can count e too, or nil. This keeps a batch of 10,000
// requests from adding 10,000 entries.
func (s *step) sharedAuditEntry(e *model.AuditEntry, fromGlob bool) *model.AuditEntry {
	entries := s.batch.Changes.Audit
	i, found := s.auditIndex[groupOf(e)]
	if !found {
		return nil
	}
	// Administrative entries keep their order and their details, so only consecutive actions on runs, or on the
	// triggers that one glob has selected, share one.
	if e.Kind == model.AuditAdministrative && (e.Run == 0 && !fromGlob || i != len(entries)-1) {
		return nil
	}
	return &entries[i]
}

func auditKindOf(c *model.Command) model.AuditKind {
	switch c.Verb {
	case model.DoTrigger, model.DoAddTrigger, model.DoRemoveTrigger, model.DoAddJob, model.DoRemoveJob:
		return model.AuditRoutine
	case model.DoCancel:
		if c.Key != "" {
			return model.AuditRoutine
		}
	}
	return model.AuditAdministrative
}

func actionOf(verb model.Verb) string {
	if verb == model.DoStart || verb == model.DoEndUntimedStandby {
		return "standby-off" // Users know it as `sidereal standby --off`.
	}
	return string(verb)
}

func shortenAuditText(text string) string {
	if len(text) <= maxAuditText {
		return text
	}
	return strings.ToValidUTF8(text[:maxAuditText], "") + "…"
}
