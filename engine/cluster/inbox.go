package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// decodeEntry returns the inputs in an inbox entry, and submits its requests to the leader.
func (t *term) decodeEntry(entry *store.InboxEntry) (core.Inputs, error) {
	switch entry.Kind {
	case store.FromApplication:
		command, err := wire.Decode[wire.Command](entry.Body)
		if err == nil {
			command.Accepted = true
			command.Actor = cmp.Or(command.Actor, "database") // The SQL functions of earlier schemas name no role.
			t.leader.Submit(&leader.Request{Commands: []model.Command{command.Model()}})
		}
		return core.Inputs{}, err
	case store.Claimed:
		receipt, err := wire.Decode[wire.Receipt](entry.Body)
		claimed := func(ticket wire.Ticket) model.Claim { return model.Claim{Ticket: ticket.Model()} }
		return core.Inputs{Claims: wire.Map(receipt, claimed)}, err
	case store.Expired:
		receipt, err := wire.Decode[wire.Receipt](entry.Body)
		unstarted := func(ticket wire.Ticket) model.Result {
			return model.Result{Ticket: ticket.Model(), Status: model.Queued, OfferExpired: true, FinishedAt: t.roster.Now}
		}
		return core.Inputs{Results: wire.Map(receipt, unstarted)}, err
	case store.FromNode:
		message, err := wire.Decode[wire.ToLeader](entry.Body)
		if err != nil {
			return core.Inputs{}, err
		}
		t.submitCalls(entry.From, &message)
		return t.inputsFrom(&message), nil
	default:
		return core.Inputs{}, fmt.Errorf("its kind is %q", entry.Kind)
	}
}

func (t *term) inputsFrom(message *wire.ToLeader) core.Inputs {
	in := core.Inputs{
		Claims:         confirmedClaims(wire.Map(message.Started, wire.Ticket.Model)),
		Results:        wire.Map(message.Results, wire.Result.Model),
		Progress:       wire.Map(message.Progress, wire.Output.Model),
		ExternalEvents: wire.Map(message.Notices, wire.Event.Model),
	}
	if t.restores {
		in.ReportedRuns = wire.Map(message.ReportedRuns, wire.ReportedRun.Model)
	}
	return in
}

// confirmedClaims returns the claims for runs that a node has started.
func confirmedClaims(started []model.Ticket) []model.Claim {
	return wire.Map(started, func(ticket model.Ticket) model.Claim { return model.Claim{Ticket: ticket, Confirmed: true} })
}

func (t *term) submitCalls(from model.Session, message *wire.ToLeader) {
	if message.Server != "" && message.Server != t.server {
		return // The calls were sent before a failover, so a lost commit may already have executed them.
	}
	for _, call := range message.Calls {
		r := &leader.Request{
			Commands: t.adjustRestoredCommands(from, wire.Map(call.Commands, wire.Command.Model)),
			Remote:   leader.RemoteCaller{Session: from, Number: call.Number, WireVersion: message.Version},
		}
		if message.Version == 0 {
			for i := range r.Commands {
				r.Commands[i].Actor = "node of an earlier release"
			}
		}
		if call.Query != nil {
			r.Query = new(call.Query.Model())
		}
		t.leader.Submit(r)
	}
}

// adjustRestoredCommands keeps commands from taking effect twice after the store is restored from a backup.
// It applies to commands from a node that has left, which may have been executed after the backup was made.
// A command to run a job now gets a time before the restore, so that the run is recorded as skipped.
// A backfill or rerun command is dropped, because its scheduled times already have records.
func (t *term) adjustRestoredCommands(from model.Session, commands []model.Command) []model.Command {
	before, restoring := t.leader.State().BeforeRestore()
	if !restoring || t.roster.Peer(from) != nil {
		return commands
	}
	for i := range commands {
		if c := &commands[i]; c.Verb == model.DoTrigger && c.At.IsZero() {
			c.At = before
		}
	}
	return slices.DeleteFunc(commands, func(c model.Command) bool { return c.Verb == model.DoBackfill || c.Verb == model.DoRerun })
}
