package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

type auditCommand struct {
	target
	count uint
	since string
}

func newAudit(c *console) *cobra.Command {
	a := &auditCommand{target: target{console: c}}
	var cmd *cobra.Command
	cmd = a.command(&cobra.Command{
		Use:   "audit [JOB]",
		Short: "List who did what, and each change to the config",
		Long: `List the audit log, newest first, whether or not the scheduler is running. It has
each action that changed something, and the names of the keys that each edit changed.`,
		Example: `  sidereal audit
  sidereal audit billing --since -7d
  sidereal audit -n 0 --json`,
		Args: expectArgs("[JOB]"),
	}, func(ctx context.Context, args []string) error {
		query := client.AuditQuery{Job: strings.Join(args, ""), Limit: pageSize}
		if err := rejectEmpty(cmd.Flags(), "since"); err != nil {
			return err
		}
		if a.since != "" {
			var err error
			query.Since, _, err = jobZone{Location: time.Local}.parseSinceUntil(a.since, "", now())
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("count") {
				a.count = 0
			}
		}
		return a.withHistory(ctx, func(h history) error { return a.list(ctx, h, query) })
	})
	cmd.Flags().UintVarP(&a.count, "count", "n", 50, "show the newest `N` entries, or 0 for all")
	cmd.Flags().StringVar(&a.since, "since", "", "show all entries since this `TIME`, such as -1d")
	return cmd
}

func (a *auditCommand) list(ctx context.Context, h history, query client.AuditQuery) error {
	table := a.table("TIME", "ACTOR", "ACTION", "JOB", "PARTITION", "COUNT", "RUN", "UNTIL", "KEYS", "REASON")
	var listed uint
	for {
		if a.count > 0 {
			query.Limit = int(min(a.count-listed, pageSize))
		}
		page, err := h.Audit(ctx, query)
		if err != nil {
			return err
		}
		for i := range page.Entries {
			listed++
			if !a.asJSON {
				addAuditEntry(table, &page.Entries[i])
			} else if err := a.json(&page.Entries[i]); err != nil {
				return err
			}
		}
		query.After = page.Next
		if page.Next == "" || listed == a.count {
			break
		}
	}
	table.Print(a.out)
	if listed == 0 {
		a.note("the audit log has no such entries")
	} else if query.After != "" && !a.asJSON {
		a.note("there are older entries; -n 0 shows all")
	}
	return nil
}

func addAuditEntry(table *show.Table, e *client.AuditEntry) {
	var count, until string
	if e.Count > 0 {
		count = strconv.FormatInt(e.Count, 10)
	}
	if !e.Until.IsZero() {
		until = show.Time(e.Until.Truncate(time.Second), time.Local)
	}
	table.Add(show.Plain, show.Time(e.Time.Truncate(time.Second), time.Local), e.Actor, e.Action, why.Subject(e.Job, e.Trigger),
		e.Partition, count, e.Run, until, strings.Join(e.Keys, ", "), e.Reason)
}
