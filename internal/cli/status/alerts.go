package status

import (
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// recentOutage is for how long after its end an outage is shown in colour, and with its jobs.
const recentOutage = 24 * time.Hour

func (p *page) stuck() {
	if len(p.Stuck) == 0 {
		return
	}
	table := p.table("STUCK", "RUN", "STARTED")
	for _, run := range first(p.Stuck, maxRows) {
		table.Add(show.Red, event.Subject(run.Job, run.Partition), run.Run, p.ago(run.StartedAt))
	}
	p.section(table, len(p.Stuck))
	p.hint("see its output", "logs", p.Stuck[0].Run)
	p.hint("cancel it", "cancel", p.Stuck[0].Run)
}

func (p *page) undelivered() {
	if len(p.Undelivered) == 0 {
		return
	}
	table := p.table("UNDELIVERED ALERT", "RAISED", "LISTENER", "NEXT TRY", "ERROR")
	for _, alert := range first(p.Undelivered, maxRows) {
		next := p.when(alert.RetryAt)
		if alert.RetryAt.IsZero() {
			next = "paused"
		} else if !alert.RetryAt.After(p.Now.Time) {
			next = "waiting"
		}
		name := strings.TrimSpace(string(alert.Event) + " " + alert.Job)
		table.Add(show.Red, name, p.ago(alert.Since), alert.Listener, next, show.Brief(alert.Error))
	}
	p.section(table, len(p.Undelivered))
	p.hint("see the listener's runs", "runs", p.Undelivered[0].Listener)
}

func (p *page) outage() {
	outage := p.LastOutage
	if outage == nil {
		return
	}
	recent := p.Now.Sub(outage.Until.Time) < recentOutage
	colour := show.Plain
	if recent {
		colour = show.Yellow
	}
	jobs, times := show.Count(outage.JobCount, "job"), show.Count(int(outage.Missed), "scheduled time")
	if outage.Incomplete {
		jobs = "At least " + jobs
		times = "at least " + times
	}
	fmt.Fprintln(p.w)
	p.line(colour, "The last outage ended %s, and lasted up to %s. %s missed %s.", p.ago(outage.Until),
		show.Span(outage.Until.Sub(outage.Since.Time)), jobs, times)
	if !recent {
		return
	}
	var names []string
	for _, job := range first(outage.Jobs, maxRows) {
		format := "%s (%d)"
		if outage.Incomplete {
			format = "%s (at least %d)"
		}
		names = append(names, fmt.Sprintf(format, job.Job, job.Missed))
	}
	if others := outage.JobCount - len(names); others > 0 {
		names = append(names, fmt.Sprintf("and %d more", others))
	}
	p.line(show.Plain, "  %s", strings.Join(names, ", "))
	p.hint("list the missed times", "runs", "--status", "missed")
}
