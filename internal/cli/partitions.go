package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

type partitionsCommand struct {
	target
	query     client.PartitionsQuery
	count     uint
	unhealthy bool
}

func newPartitions(c *console) *cobra.Command {
	p := &partitionsCommand{target: target{console: c}}
	cmd := p.command(&cobra.Command{
		Use:   "partitions JOB",
		Short: "List a job's partitions and their states",
		Long: `List the partitions of a job that has for_each, partition_by or each_node, whether or
not the scheduler is running. Those that are failing, overdue or stuck come first.`,
		Example: `  sidereal partitions invoices
  sidereal partitions remind --prefix 42
  sidereal partitions remind --unhealthy -n 0 --json`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) error {
		p.query.Job = args[0]
		if p.unhealthy {
			p.query.Only = "unhealthy"
		}
		return p.withJobs(ctx, func(source jobSource) error { return p.list(ctx, source) })
	})
	cmd.Flags().UintVarP(&p.count, "count", "n", 100, "show the first `N` partitions, or 0 for all")
	cmd.Flags().StringVar(&p.query.Prefix, "prefix", "", "list only the partitions whose names start with this `TEXT`")
	cmd.Flags().BoolVar(&p.unhealthy, "unhealthy", false, "list only the partitions that are failing, overdue or stuck")
	return cmd
}

func (p *partitionsCommand) list(ctx context.Context, source jobSource) error {
	table := p.table("PARTITION", "STATE", "LAST RUN", "LAST SUCCESS", "ERROR")
	now := time.Now()
	p.query.Limit = pageSize
	var listed uint
	for {
		if p.count > 0 {
			p.query.Limit = int(min(p.count-listed, pageSize))
		}
		page, err := source.Partitions(ctx, p.query)
		if err != nil {
			return err
		}
		for i := range page.Partitions {
			listed++
			if !p.asJSON {
				addPartition(table, &page.Partitions[i], now)
			} else if err := p.json(&page.Partitions[i]); err != nil {
				return err
			}
		}
		p.query.After = page.Next
		if page.Next == "" || p.count > 0 && listed == p.count {
			break
		}
	}
	table.Print(p.out)
	switch {
	case p.query.After != "":
		p.note("there are more partitions; -n 0 shows all")
	case listed > 0:
	case p.query.Prefix != "" || p.unhealthy:
		p.note("no partition matches")
	default:
		p.note("%s has no partitions", p.query.Job)
	}
	return nil
}

func addPartition(table *show.Table, p *client.Partition, now time.Time) {
	last, cause := "-", ""
	if p.Last != nil {
		last = fmt.Sprint(p.Last.Status, " ", show.Span(now.Sub(p.Last.FinishedAt.Time)), " ago")
		cause = show.Brief(cmp.Or(p.Last.Error, string(p.Last.Reason)))
	}
	colour := show.Plain
	if p.Failing || p.Overdue || p.Stuck {
		colour = show.Red
	} else if p.Paused {
		colour = show.Yellow
	}
	var states []string
	add := func(applies bool, text string) {
		if applies {
			states = append(states, text)
		}
	}
	add(!p.RemovedAt.IsZero(), "removed")
	add(p.Failing, "failing")
	add(p.Overdue, "overdue")
	add(p.Stuck, "stuck")
	add(p.Paused, "paused")
	add(p.Running > 0, "running")
	add(p.Queued > 0, fmt.Sprint(p.Queued, " queued"))
	add(states == nil, "idle")
	table.Add(colour, p.Partition, strings.Join(states, ", "), last, cmp.Or(show.Relative(p.LastSuccessAt.Time, now), "never"), cause)
}

// partitionsIn lists, in parentheses, the job's unhealthy partitions that meet a condition. count is their number.
func partitionsIn(summary *client.PartitionSummary, count int64, condition func(*client.Partition) bool) string {
	const maxShown = 3
	var names []string
	for i := range summary.Unhealthy {
		if p := &summary.Unhealthy[i]; condition(p) && len(names) < maxShown {
			names = append(names, p.Partition)
		}
	}
	switch others := count - int64(len(names)); {
	case count == 0:
		return ""
	case names == nil:
		return " (" + show.Count(count, "partition") + ")"
	case others > 0:
		return fmt.Sprintf(" (%s and %d more)", strings.Join(names, ", "), others)
	}
	return " (" + strings.Join(names, ", ") + ")"
}

// describePartitioning returns text that can follow a job's schedule, or "" if the job has no partitions.
func describePartitioning(forEach string, values int, partitionBy string, eachNode bool) string {
	switch {
	case forEach != "":
		return fmt.Sprintf(", for each %s (%d)", forEach, values)
	case partitionBy != "":
		return ", partitioned by " + partitionBy
	case eachNode:
		return ", on each node"
	}
	return ""
}

// partitioningOf is describePartitioning for a job of the config.
func partitioningOf(job *config.Job) string {
	return describePartitioning(job.ForEach.Input, len(job.ForEach.Values), job.PartitionBy, job.EachNode)
}

// partitionFlag adds --partition to a command that has been passed to command.
func (t *target) partitionFlag(usage string) {
	t.flags.StringVar(&t.partition, "partition", "", usage)
	_ = t.cmd.RegisterFlagCompletionFunc("partition", t.completePartitions) // The flag exists.
}

// joinSelected is like joinNames for jobs or triggers, and adds the partition that --partition selects.
func (t *target) joinSelected(names []string, total int) string {
	if t.partition == "" {
		return joinNames(names, total)
	}
	return fmt.Sprintf("the partition %s of %s", t.partition, joinNames(names, total))
}

// withPartition adds --partition to the words of a command, if a partition is given.
func withPartition(partition string, words ...string) []string {
	if partition == "" {
		return words
	}
	return append(words, "--partition", partition)
}

// completePartitions completes the partitions of the job in the first argument. If the scheduler does not answer
// quickly, it uses the config's.
func (t *target) completePartitions(cmd *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 || readEnvVars(t.flags) != nil || t.connect() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), probeTimeout)
	defer cancel()
	job, _, _ := strings.Cut(args[0], ":")
	page, err := t.client.Partitions(ctx, client.PartitionsQuery{Job: job, Prefix: typed, Limit: pageSize})
	if err != nil && t.url == "" {
		return completeForEach(&t.path)(cmd, []string{job}, typed)
	}
	for i := range page.Partitions {
		names = append(names, show.Text(page.Partitions[i].Partition))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeForEach completes the for_each values of the job in the first argument, from the config at *path.
func completeForEach(path *string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) == 0 || readEnvVars(cmd.Flags()) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		cfg, _, _ := config.Load(*path) // A config with errors still has names.
		if cfg == nil || cfg.Job(args[0]) == nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		for _, value := range cfg.Job(args[0]).ForEach.Values {
			if strings.HasPrefix(value, typed) {
				names = append(names, show.Text(value))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
