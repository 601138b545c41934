package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/output"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// outputLine is the JSON of one line that a run printed.
type outputLine struct {
	Run    string       `json:"run"`
	Job    string       `json:"job"`
	Stream event.Stream `json:"stream"`
	Line   string       `json:"line"`
}

type logsCommand struct {
	*console
	historyFlags
	asJSON bool
}

func newLogs(c *console) *cobra.Command {
	l := &logsCommand{console: c}
	cmd := &cobra.Command{
		Use:   "logs JOB|RUN",
		Short: "Print what a run printed",
		Long: `Print the output of a run, or of a job's latest run that started, whether or
not the scheduler is running. Which run it is goes to standard error.`,
		Example: `  sidereal logs backup
  sidereal logs 1c9k2v0q7m3ab --json`,
		Args: operands("a job or a run's id"),
		RunE: func(cmd *cobra.Command, args []string) error { return l.print(cmd.Context(), args[0]) },
	}
	l.add(cmd)
	jsonFlag(cmd, &l.asJSON)
	return cmd
}

func (l *logsCommand) print(ctx context.Context, name string) error {
	history, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	run, err := l.find(ctx, history, name)
	if err != nil {
		return err
	}
	stored, err := history.Output(ctx, run.ID)
	if err != nil {
		return err
	}
	lines := output.Decode(stored)
	l.note("%s", introduce(&run, len(lines) > 0))
	for _, line := range lines {
		if !l.asJSON {
			l.printf("%s", line.Text)
		} else if err := l.json(outputLine{run.ID.String(), run.Job, line.Stream, line.Text}); err != nil {
			return err
		}
	}
	return nil
}

// find takes name for a run's id or, since a job may be named like one, a job's key.
func (l *logsCommand) find(ctx context.Context, history engine.History, name string) (core.Run, error) {
	if name == "" {
		return core.Run{}, usagef("the argument is empty; give a job or a run's id")
	}
	id, isID := event.ParseRunID(name)
	if isID {
		if run, err := history.Run(ctx, id); !errors.Is(err, engine.ErrNoRun) {
			return run, err
		}
	}
	for _, started := range []bool{true, false} {
		runs, err := history.Runs(ctx, engine.RunFilter{Job: name, Started: started, Limit: 1})
		switch {
		case err != nil:
			return core.Run{}, err
		case len(runs) > 0 && started:
			return runs[0], nil
		case len(runs) > 0:
			return core.Run{}, fmt.Errorf(`no run of %s has started; "sidereal runs %[1]s" says why`, name)
		}
	}
	switch unknown := l.refuseUnknown(name); {
	case unknown == nil:
		return core.Run{}, fmt.Errorf(`no run of %s is on record; "sidereal next %[1]s" shows its coming times`, name)
	case isID:
		return core.Run{}, fmt.Errorf(`history has no run %s, or has pruned it; "sidereal runs" lists what it has`, name)
	default:
		return core.Run{}, unknown
	}
}

// introduce says which run this is, and how it ended.
func introduce(run *core.Run, printed bool) string {
	text := fmt.Sprintf("run %s of %s, scheduled for %s: %s", run.ID, run.Job, show.Time(run.ScheduledAt, time.Local), run.Status)
	if why := cmp.Or(run.Error, string(run.Reason)); why != "" {
		text += " (" + why + ")"
	}
	if !printed {
		text += ", with no output"
	}
	return text
}
