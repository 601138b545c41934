package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// outputLine is one line of a run's output, as --json prints it.
type outputLine struct {
	Run       string       `json:"run"`
	Job       string       `json:"job"`
	Partition string       `json:"partition,omitempty"`
	Stream    event.Stream `json:"stream"`
	Line      string       `json:"line"`
}

// unstartedError means that the job exists, but none of its runs has started.
type unstartedError struct{ error }

func newLogs(c *console) *cobra.Command {
	t := &target{console: c}
	var follow bool
	cmd := t.command(&cobra.Command{
		Use:   "logs JOB[:TRIGGER]|RUN",
		Short: "Print a run's output",
		Long: `Print the output of a run, or of a job's latest run that started, whether or
not the scheduler is running. The run's id and status go to standard error.

--follow keeps printing until the run ends. For a job, it then follows each later run.`,
		Example: `  sidereal logs backup
  sidereal logs backup --follow
  sidereal logs 1c9k2v0q7m3ab --json`,
		Args: expectArgs("a job or a run's id"),
	}, func(ctx context.Context, args []string) error {
		if follow {
			return t.followLogs(ctx, args[0])
		}
		return t.withHistory(ctx, func(h history) error { return t.printLogs(ctx, h, args[0]) })
	})
	cmd.Flags().BoolVar(&follow, "follow", false, "keep printing the output as it arrives")
	t.partitionFlag("use only the runs of the partition with this `NAME`")
	return cmd
}

func (t *target) printLogs(ctx context.Context, h history, name string) error {
	run, err := findRun(ctx, h, name, t.partition)
	if err != nil {
		return err
	}
	output, err := h.Output(ctx, run.Run, 0)
	if err != nil {
		return err
	}
	lines := slices.Concat(output.Lines, output.Open)
	outcome := describeOutcome(&run)
	if len(lines) == 0 {
		outcome += ", with no output"
	}
	if p := run.Progress; p != nil {
		outcome += "; progress: " + show.Progress(p.Done, p.Total, p.Message)
	}
	if run.PluginVersion != "" {
		outcome += "; plugin version " + run.PluginVersion
	}
	t.note("%s: %s", describeRun(&run), outcome)
	return t.printLines(&run, lines, t.printLine)
}

func (t *target) printLine(line client.Line) { t.printf("%s", line.Line) }

// printToStream prints a line of a run's stdout to stdout, and any other line to stderr.
func (c *console) printToStream(line client.Line) {
	if line.Stream == event.Stdout {
		c.printf("%s", line.Line)
	} else {
		c.note("%s", line.Line)
	}
}

// printLines prints each line as JSON with --json, and otherwise with printText.
func (t *target) printLines(run *client.Run, lines []client.Line, printText func(client.Line)) error {
	for _, line := range lines {
		if !t.asJSON {
			printText(line)
		} else if err := t.json(outputLine{run.Run, run.Job, run.Partition, line.Stream, line.Line}); err != nil {
			return err
		}
	}
	return t.out.Flush()
}

// findRun returns the run with that id, or else the latest started run of the job with that key. A key may look like an id.
func findRun(ctx context.Context, h history, name, partition string) (client.Run, error) {
	var runNotFound error
	if _, isID := event.ParseRunID(name); isID && partition == "" {
		run, err := h.Run(ctx, name)
		if !service.IsNotFound(err) {
			return run, err
		}
		runNotFound = err
	}
	job, trigger, err := splitTrigger(name)
	if err != nil {
		return client.Run{}, err
	}
	// The second query only decides which error to return.
	for _, started := range []bool{true, false} {
		page, err := h.Runs(ctx, client.RunsQuery{Job: job, Partition: partition, Trigger: trigger, Started: started, Limit: 1})
		switch {
		case service.IsNotFound(err):
			return client.Run{}, cmp.Or(runNotFound, err)
		case err != nil:
			return client.Run{}, err
		case len(page.Runs) > 0 && started:
			return page.Runs[0], nil
		case len(page.Runs) > 0:
			return client.Run{}, unstartedError{fmt.Errorf(`no run of %s has started; "sidereal runs %s" says why`, event.Subject(name, partition), name)}
		}
	}
	return client.Run{}, unstartedError{fmt.Errorf(`no run of %s is recorded; "sidereal next %s" shows its next scheduled times`, event.Subject(name, partition), job)}
}

func describeRun(run *client.Run) string {
	return fmt.Sprintf("run %s of %s, scheduled for %s", run.Run, event.Subject(run.Job, run.Partition), show.Time(run.ScheduledAt.Truncate(precisionOf(run)), time.Local))
}

// describeOutcome returns a run's status, with its cause.
func describeOutcome(run *client.Run) string {
	if why := cmp.Or(run.Error, string(run.Reason)); why != "" {
		return fmt.Sprintf("%s (%s)", run.Status, why)
	}
	return string(run.Status)
}
