// Package status tells a scheduler's status to someone in a hurry: the verdict,
// each trouble with the command to try, and then what is running and next.
package status

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// How many rows a table has, so that the whole fits a screen.
const (
	mostRows = 8
	mostNext = 5
)

// Style says how a status is printed.
type Style struct {
	Coloured bool
	// Suggest writes the command line that has those arguments.
	Suggest func(words ...string) string
}

type page struct {
	*client.Status
	Style
	w *bufio.Writer
	// held are the triggers that are due and cannot start, and coming the others.
	held, coming []client.Trigger
}

// Print writes the status.
func Print(w *bufio.Writer, s *client.Status, style Style) {
	p := &page{Status: s, Style: style, w: w}
	for _, t := range s.Next {
		if t.Held != "" {
			p.held = append(p.held, t)
		} else {
			p.coming = append(p.coming, t)
		}
	}
	p.verdict()
	p.engineTroubles()
	p.rejection()
	p.rejectedPlugins()
	p.failing()
	p.overdue()
	p.orphans()
	p.waiting()
	p.running()
	p.next()
	p.pools()
	p.nodes()
}

func (p *page) verdict() {
	var troubles []string
	add := func(is bool, text string) {
		if is {
			troubles = append(troubles, text)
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
	add(len(p.Orphaned) > 0, "work that was added at run time cannot run")
	add(slices.ContainsFunc(p.Nodes, func(n client.Node) bool { return !n.Ready }), "a node takes no runs")
	switch {
	case troubles != nil:
		p.line(show.Red, "%s needs attention: %s", p.Name, strings.Join(troubles, ", "))
	case p.held != nil:
		p.line(show.Yellow, "%s is running, and some jobs are held up", p.Name)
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
	for _, run := range first(p.Running, mostRows) {
		var lasted, note string
		if !run.StartedAt.IsZero() {
			lasted = show.Span(p.Now.Sub(run.StartedAt.Time))
		}
		colour := show.Plain
		if run.Status == client.Retrying {
			colour, note = show.Yellow, fmt.Sprintf("attempt %d failed, next %s: %s", run.Attempt, p.when(run.RetryAt), cause(run.Error, run.Reason))
		} else if run.Attempt > 1 {
			note = fmt.Sprint("attempt ", run.Attempt)
		}
		table.Add(colour, run.Job, run.Run, lasted, note)
	}
	p.section(table, len(p.Running))
	p.more(p.Counts.Running, "jobs", "--only", "running")
}

func (p *page) next() {
	table := p.table("NEXT", "WHEN", "SCHEDULE")
	for _, t := range first(p.coming, mostNext) {
		table.Add(show.Plain, t.Job, p.when(t.NextAt), show.Brief(t.Description))
	}
	p.section(table, len(p.coming))
}

// pools leaves out the idle ones, and those whose room is plain to see.
func (p *page) pools() {
	table, rows := p.table("POOL", "IN USE", "WAITING", "HELD BY"), 0
	for _, pool := range p.Pools {
		size := pool.Size * max(len(p.Nodes), 1)
		if pool.Running == 0 || pool.Running < size && pool.Waiting == 0 {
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

func (p *page) nodes() {
	if len(p.Nodes) == 0 || len(p.Nodes) == 1 && p.Nodes[0].SeenAt.IsZero() {
		return // It is no cluster.
	}
	table := p.table("NODE", "ROLE")
	for _, node := range p.Nodes {
		role, colour := "runs jobs", show.Plain
		if !node.Ready {
			role, colour = "takes no runs", show.Yellow
		}
		if node.Leader {
			role = "leads, and " + role
		}
		if node.Silent {
			role += "; silent for " + show.Span(p.Now.Sub(node.SeenAt.Time))
		}
		if node.FileDiffers {
			role, colour = role+"; its file differs from the one in force", show.Yellow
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

// more follows a table that shows only some of all there are.
func (p *page) more(all int, command ...string) {
	if all > mostRows {
		p.try(fmt.Sprintf("see the other %d", all-mostRows), command...)
	}
}

func (p *page) try(purpose string, command ...string) {
	p.line(show.Plain, "  To %s:  %s", purpose, p.Suggest(command...))
}

func (p *page) when(t client.Time) string { return show.Relative(t.Time, p.Now.Time) }

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }
