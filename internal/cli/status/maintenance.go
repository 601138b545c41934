package status

import (
	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

func (p *page) standby() {
	if p.StandbyUntil.IsZero() {
		p.printProblem("The scheduler is on standby, so no jobs start. Scheduled times that pass become late.")
	} else {
		p.printProblem("The scheduler is on standby for another %s, so no jobs start. Scheduled times that pass become late.",
			show.Span(p.StandbyUntil.Sub(p.Now.Time)))
	}
	if p.StandbyReason != "" {
		p.line(show.Plain, "  Reason: %s", p.StandbyReason)
	}
	p.hint("start jobs again", "standby", "--off")
}

// paused lists the paused jobs, and the paused triggers of other jobs.
func (p *page) paused() {
	table := p.table("PAUSED", "ENDS", "REASON")
	rows := 0
	add := func(name string, until client.Time, reason string) {
		rows++
		if rows > maxRows {
			return
		}
		ends := "when resumed"
		if !until.IsZero() {
			ends = p.when(until)
		}
		table.Add(show.Plain, name, ends, show.Brief(reason))
	}
	for _, job := range p.Paused {
		if job.Paused {
			add(job.Job, job.PausedUntil, job.PauseReason)
			continue
		}
		if job.Partitions != nil && job.Partitions.Paused > 0 {
			rows++
			table.Add(show.Plain, job.Job+" ("+show.Count(job.Partitions.Paused, "partition")+")", "", "")
		}
		for _, t := range job.Triggers {
			if t.Paused {
				add(job.Job+":"+t.Trigger, t.PausedUntil, t.PauseReason)
			}
		}
		if job.MorePausedTriggers > 0 {
			rows++
			table.Add(show.Plain, job.Job+" ("+show.Count(int(job.MorePausedTriggers), "added trigger")+" not listed here)", "", "")
		}
	}
	p.section(table, rows)
	if rows > maxRows {
		p.hint("see them all", "jobs", "--only", "paused")
	}
}
