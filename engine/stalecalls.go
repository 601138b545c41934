package engine

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// adjustStaleCommands adjusts the commands that a backup's inbox holds from a node that is gone.
// They may have been carried out after the backup. A request for now is dated before
// the restore, so that it is recorded as skipped. A backfill is dropped, since its times have records.
func (t *term) adjustStaleCommands(from model.Session, commands []model.Command) []model.Command {
	before, restoring := t.machine.State().BeforeRestore()
	if !restoring || t.roster.peer(from) != nil {
		return commands
	}
	for i := range commands {
		if c := &commands[i]; c.Verb == model.DoTrigger && c.At.IsZero() {
			c.At = before
		}
	}
	return slices.DeleteFunc(commands, func(c model.Command) bool { return c.Verb == model.DoBackfill })
}
