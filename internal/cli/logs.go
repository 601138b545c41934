package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// outputLine is the JSON of one line that a run printed.
type outputLine struct {
	Run    string       `json:"run"`
	Job    string       `json:"job"`
	Stream event.Stream `json:"stream"`
	Line   string       `json:"line"`
}

// unstartedError is about a job that exists, and has no run with output.
type unstartedError struct{ error }

func newLogs(c *console) *cobra.Command {
	t := &target{console: c}
	var follow bool
	cmd := t.command(&cobra.Command{
		Use:   "logs JOB[:TRIGGER]|RUN",
		Short: "Print what a run printed",
		Long: `Print the output of a run, or of a job's latest run that started, whether or
not the scheduler is running. Which run it is goes to standard error.

--follow goes on until the run ends or, for a job, through each later run too.`,
		Example: `  sidereal logs backup
  sidereal logs backup --follow
  sidereal logs 1c9k2v0q7m3ab --json`,
		Args: operands("a job or a run's id"),
	}, func(ctx context.Context, args []string) error {
		if follow {
			return t.followLogs(ctx, args[0])
		}
		return t.withHistory(ctx, func(h history) error { return t.printLogs(ctx, h, args[0]) })
	})
	cmd.Flags().BoolVar(&follow, "follow", false, "keep printing the output as it comes")
	return cmd
}

func (t *target) printLogs(ctx context.Context, h history, name string) error {
	run, err := findRun(ctx, h, name)
	if err != nil {
		return err
	}
	output, err := h.Output(ctx, run.Run, 0)
	if err != nil {
		return err
	}
	lines := slices.Concat(output.Lines, output.Open)
	if len(lines) > 0 {
		t.note("%s: %s", introduce(&run), outcomeOf(&run))
	} else {
		t.note("%s: %s, with no output", introduce(&run), outcomeOf(&run))
	}
	return t.printLines(&run, lines, t.printLine)
}

func (t *target) printLine(line client.Line) { t.printf("%s", line.Line) }

// printLines writes JSON, or else has text write each line.
func (t *target) printLines(run *client.Run, lines []client.Line, text func(client.Line)) error {
	for _, line := range lines {
		if !t.asJSON {
			text(line)
		} else if err := t.json(outputLine{run.Run, run.Job, line.Stream, line.Line}); err != nil {
			return err
		}
	}
	return t.out.Flush()
}

// findRun takes name for a run's id or, since a job may be named like one, a job's key.
func findRun(ctx context.Context, h history, name string) (client.Run, error) {
	var noRun error
	if _, isID := event.ParseRunID(name); isID {
		run, err := h.Run(ctx, name)
		if !service.IsNotFound(err) {
			return run, err
		}
		noRun = err
	}
	job, trigger, err := splitTrigger(name)
	if err != nil {
		return client.Run{}, err
	}
	for _, started := range []bool{true, false} {
		switch page, err := h.Runs(ctx, client.RunsQuery{Job: job, Trigger: trigger, Started: started, Limit: 1}); {
		case service.IsNotFound(err):
			return client.Run{}, cmp.Or(noRun, err)
		case err != nil:
			return client.Run{}, err
		case len(page.Runs) > 0 && started:
			return page.Runs[0], nil
		case len(page.Runs) > 0:
			return client.Run{}, unstartedError{fmt.Errorf(`no run of %s has started; "sidereal runs %[1]s" says why`, name)}
		}
	}
	return client.Run{}, unstartedError{fmt.Errorf(`no run of %s is on record; "sidereal next %s" shows its coming times`, name, job)}
}

func isUnstarted(err error) bool {
	_, is := errors.AsType[unstartedError](err)
	return is
}

func introduce(run *client.Run) string {
	return fmt.Sprintf("run %s of %s, scheduled for %s", run.Run, run.Job, show.Time(run.ScheduledAt.Truncate(precisionOf(run)), time.Local))
}

// outcomeOf is a run's status, with its cause.
func outcomeOf(run *client.Run) string {
	if why := cmp.Or(run.Error, string(run.Reason)); why != "" {
		return fmt.Sprintf("%s (%s)", run.Status, why)
	}
	return string(run.Status)
}
