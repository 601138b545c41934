package status

import (
	"fmt"

	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// orphans lists the queued requests and added triggers that cannot run with the active config.
func (p *page) orphans() {
	if len(p.Orphaned) == 0 {
		return
	}
	table := p.table("ORPHANED", "QUEUED REQUESTS", "ADDED TRIGGERS", "CAUSE")
	for _, o := range first(p.Orphaned, maxRows) {
		table.Add(show.Red, o.Job, fmt.Sprint(o.Requests), fmt.Sprint(o.Triggers), show.Brief(o.Error))
	}
	p.section(table, len(p.Orphaned))
	o := p.Orphaned[0]
	p.line(show.Plain, "  To let them run, undo the change to the config. For a renamed job, add renamed_from.")
	if o.Requests > 0 {
		p.hint("list the requests", "runs", o.Job, "--status", "queued")
	}
	if o.Triggers > 0 {
		p.hint("list the triggers", "triggers", o.Job)
	}
	p.hint("delete them", "cancel", o.Job, "--orphaned")
	p.hintIfTruncated(len(p.Orphaned), "jobs", "--only", "orphaned")
}
