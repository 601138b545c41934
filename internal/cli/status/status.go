// Package status prints a scheduler's status: a headline, each problem with the
// command to try, and then what is running and what runs next.
package status

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// The tables are short, so that the status fits on one screen.
const (
	maxRows     = 8
	maxUpcoming = 5
)

// Style says how a status is printed.
type Style struct {
	Coloured bool
	// Suggest returns the sidereal command line with those arguments.
	Suggest func(words ...string) string
	// CanRerun reports whether a run's work needs repeating, and can be repeated. If it cannot, refusal says why.
	CanRerun func(run string) (repeatable bool, refusal string)
}

type page struct {
	*client.Status
	Style
	w *bufio.Writer
	// blocked are the triggers that are due and cannot start. upcoming are the others.
	blocked, upcoming []client.Trigger
}

// Print writes the status.
func Print(w *bufio.Writer, s *client.Status, style Style) {
	p := &page{Status: s, Style: style, w: w}
	for _, t := range s.Next {
		if t.Held != "" {
			p.blocked = append(p.blocked, t)
		} else {
			p.upcoming = append(p.upcoming, t)
		}
	}
	p.headline()
	p.schedulerProblems()
	p.rejection()
	p.rejectedPlugins()
	p.failing()
	p.overdue()
	p.stuck()
	p.undelivered()
	p.orphans()
	p.outage()
	p.waiting()
	p.paused()
	p.running()
	p.next()
	p.pools()
	p.limits()
	p.nodes()
}

func (p *page) headline() {
	var problems []string
	add := func(applies bool, text string) {
		if applies {
			problems = append(problems, text)
		}
	}
	add(p.StoreError != "", "the store cannot be written")
	add(p.Blocked != "", "due runs cannot start")
	add(p.PruneError != "", "history cannot be pruned")
	add(p.Stopping, "stopping")
	add(p.Standby, "on standby")
	add(p.Config.Rejected != nil, "the jobs file is rejected")
	add(len(p.Config.RejectedPlugins) > 0, show.Count(len(p.Config.RejectedPlugins), "plugin")+" rejected")
	add(p.Counts.Failing > 0, show.Count(p.Counts.Failing, "job")+" failing")
	add(p.Counts.Overdue > 0, show.Count(p.Counts.Overdue, "job")+" overdue")
	add(p.Counts.Stuck > 0, show.Count(p.Counts.Stuck, "job")+" stuck")
	add(p.Counts.Undelivered > 0, show.Count(p.Counts.Undelivered, "alert")+" not delivered")
	add(len(p.Orphaned) > 0, "work that was added at run time cannot run")
	add(slices.ContainsFunc(p.Nodes, func(n client.Node) bool { return !n.Ready }), "a node is not accepting runs")
	switch {
	case problems != nil:
		p.line(show.Red, "%s needs attention: %s", p.Name, strings.Join(problems, ", "))
	case p.blocked != nil:
		p.line(show.Yellow, "%s is running, and some jobs are waiting to start", p.Name)
	default:
		p.line(show.Green, "%s is running, and all is well", p.Name)
	}
	jobs := show.Count(p.Counts.Jobs, "job")
	if p.Counts.Paused > 0 {
		jobs += fmt.Sprintf(" (%d paused)", p.Counts.Paused)
	}
	p.line(show.Plain, "Up for %s on %s: %s, %d running, %d queued",
		show.Span(p.Now.Sub(p.StartedAt.Time)), p.Node, jobs, p.Counts.Running, p.Counts.Queued)
}

func (p *page) running() {
	table := p.table("RUNNING", "RUN", "FOR", "NOTE")
	for _, run := range first(p.Running, maxRows) {
		var elapsed, note string
		if !run.StartedAt.IsZero() {
			elapsed = show.Span(p.Now.Sub(run.StartedAt.Time))
		}
		colour := show.Plain
		if run.Status == client.Retrying {
			colour = show.Yellow
			note = fmt.Sprintf("attempt %d failed, next %s: %s", run.Attempt, p.when(run.RetryAt), errorText(run.Error, run.Reason))
		} else if run.Attempt > 1 {
			note = fmt.Sprint("attempt ", run.Attempt)
		}
		if progress := run.Progress; progress != nil {
			note = strings.TrimPrefix(note+", "+show.Brief(show.Progress(progress.Done, progress.Total, progress.Message)), ", ")
		}
		table.Add(colour, event.Subject(run.Job, run.Partition), run.Run, elapsed, note)
	}
	p.section(table, len(p.Running))
	p.hintIfTruncated(p.Counts.Running, "jobs", "--only", "running")
}

func (p *page) next() {
	table := p.table("NEXT", "WHEN", "SCHEDULE")
	for _, t := range first(p.upcoming, maxUpcoming) {
		table.Add(show.Plain, triggerTitle(&t), p.when(t.NextAt), show.Brief(t.Description))
	}
	p.section(table, len(p.upcoming))
}

// triggerTitle returns JOB:TRIGGER, or only the job if the trigger has no name.
func triggerTitle(t *client.Trigger) string {
	if t.Trigger == "" || t.Unnamed {
		return t.Job
	}
	return t.Job + ":" + t.Trigger
}

// pools lists only the pools that are in use, and are full or have runs waiting.
func (p *page) pools() {
	table := p.table("POOL", "IN USE", "WAITING", "USED BY")
	rows := 0
	for _, pool := range p.Pools {
		size := pool.Size * max(len(p.Nodes), 1)
		if pool.Running == 0 || (pool.Running < size && pool.Waiting == 0) {
			continue
		}
		colour := show.Plain
		rows++
		if pool.Waiting > 0 {
			colour = show.Yellow
		}
		table.Add(colour, pool.Name, fmt.Sprintf("%d of %d", pool.Running, size), fmt.Sprint(pool.Waiting), show.Brief(strings.Join(pool.Holders, ", ")))
	}
	p.section(table, rows)
}

// limits lists only the limits that are held or have waiters.
func (p *page) limits() {
	table := p.table("LIMIT", "IN USE", "HELD BY", "WAITING")
	rows := 0
	for _, limit := range p.Limits {
		if limit.Running+limit.Waiting == 0 {
			continue
		}
		rows++
		use := fmt.Sprint(limit.Running)
		if limit.Max > 0 {
			use += fmt.Sprint(" of ", limit.Max)
		}
		if limit.Rate != "" {
			use += ", at most " + limit.Rate
		}
		colour := show.Plain
		if limit.Waiting > 0 {
			colour = show.Yellow
		}
		table.Add(colour, limit.Name, use, show.Brief(strings.Join(limit.Holders, ", ")), show.Brief(strings.Join(limit.Waiters, ", ")))
	}
	p.section(table, rows)
}

func (p *page) nodes() {
	if len(p.Nodes) == 0 || (len(p.Nodes) == 1 && p.Nodes[0].SeenAt.IsZero()) {
		return // This is not a cluster.
	}
	table := p.table("NODE", "ROLE")
	for _, node := range p.Nodes {
		role := "follower"
		if node.Leader {
			role = "leader"
		}
		if len(node.Labels) > 0 {
			role += "; " + strings.Join(node.Labels, ", ")
		}
		if !node.Ready {
			role += "; not accepting runs"
		}
		if node.Silent {
			role += "; no heartbeat for " + show.Span(p.Now.Sub(node.SeenAt.Time))
		}
		if node.FileDiffers {
			role += "; its file differs from the active config"
		}
		colour := show.Plain
		if !node.Ready || node.FileDiffers {
			colour = show.Yellow
		}
		table.Add(colour, node.Name, role)
	}
	p.section(table, len(p.Nodes))
}

func (p *page) line(colour show.Colour, format string, args ...any) {
	text := show.Text(fmt.Sprintf(format, args...))
	if p.Coloured {
		text = colour.Paint(text)
	}
	fmt.Fprintln(p.w, text)
}

func (p *page) table(headings ...string) *show.Table { return show.NewTable(p.Coloured, headings...) }

func (p *page) section(table *show.Table, rows int) {
	if rows > 0 {
		fmt.Fprintln(p.w)
		table.Print(p.w)
	}
}

// hintIfTruncated prints the command that lists the rest, if the table was truncated.
func (p *page) hintIfTruncated(total int, command ...string) {
	if total > maxRows {
		p.hint(fmt.Sprintf("see the other %d", total-maxRows), command...)
	}
}

func (p *page) hint(purpose string, command ...string) {
	onlyReads := []string{"jobs", "logs", "partitions", "runs", "why"}
	lacksAccess := p.ReadOnly || p.Access == client.AccessTrigger && command[0] != "trigger"
	if lacksAccess && !slices.Contains(onlyReads, command[0]) {
		purpose += ", with a token that can make changes"
	}
	p.line(show.Plain, "  To %s:  %s", purpose, p.Suggest(command...))
}

func (p *page) when(t client.Time) string { return show.Relative(t.Time, p.Now.Time) }

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }
