package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/try"
)

// tryOutcome is the last line of try --json. It includes what a real run would have committed.
type tryOutcome struct {
	Job        string            `json:"job"`
	Status     model.Status      `json:"status"`
	Reason     event.Reason      `json:"reason,omitempty"`
	Error      string            `json:"error,omitempty"`
	TookMS     int64             `json:"took_ms"`
	State      json.RawMessage   `json:"state,omitempty"`
	Changes    []model.Command   `json:"changes,omitempty"`
	Results    map[string]string `json:"results,omitempty"`
	Unschedule model.Unschedule  `json:"unschedule,omitempty"`
}

type tryCommand struct {
	*console
	try.Request
	path   string
	inputs []string
	after  []string
	asJSON bool
	// mu guards the console, because a plugin may print from several goroutines, even after its run.
	mu sync.Mutex
	// start is the run in progress. Output is discarded while it is nil.
	start *model.Start
}

func newTry(c *console) *cobra.Command {
	t := &tryCommand{console: c}
	cmd := &cobra.Command{
		Use:   "try JOB",
		Short: "Run a job once in the foreground, without a scheduler",
		Long: `Run a job or a listener once in the foreground. It does its real work, but
nothing is stored. Its results, the runs that it queues, and its changes to state
and triggers are only printed.

Its timeout applies. It is not retried, listeners are not called, and its ping is
not sent. Ctrl-C cancels it.`,
		Example: `  sidereal try backup
  sidereal try export --input customer=42 --state '{"cursor": 100}'
  sidereal try load --after extract.file=orders.csv
  sidereal try import --file samples/orders.csv
  sidereal try page-me --event job.overdue`,
		Args: expectArgs("a job"),
		RunE: func(cmd *cobra.Command, args []string) error {
			t.Job = args[0]
			return t.run(cmd.Context())
		},
	}
	configFlag(cmd, &t.path)
	varFlag(cmd)
	cmd.Flags().StringArrayVar(&t.inputs, "input", nil, "an input, as `NAME=VALUE`; may be repeated")
	cmd.Flags().StringArrayVar(&t.after, "after", nil, "a result of a job that it runs after, as `JOB.NAME=VALUE`; may be repeated")
	cmd.Flags().StringVar(&t.Partition, "partition", "", "run the partition with this `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("partition", completeForEach(&t.path)) // The flag exists.
	cmd.Flags().StringVar(&t.Trigger, "trigger", "", "run with the data of the trigger with this `NAME`")
	cmd.Flags().StringVar(&t.State, "state", "", "the state to start from, as a `JSON` object")
	cmd.Flags().StringVar(&t.File, "file", "", "the `PATH` of the file to pass, as a watch trigger would")
	cmd.Flags().StringVar(&t.Event, "event", "", "for a listener, the `NAME` of the sample event to send")
	jsonFlag(cmd, &t.asJSON)
	return cmd
}

func (t *tryCommand) run(ctx context.Context) (err error) {
	t.Inputs, err = parsePairs("--input", t.inputs)
	if err != nil {
		return err
	}
	t.After, err = parsePairs("--after", t.after)
	if err != nil {
		return err
	}
	cfg, _, err := config.Load(t.path)
	if err != nil {
		return err
	}
	start, err := try.Plan(cfg, t.Request)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process, and its plugins with it.
	t.start = start
	result, err := try.Run(ctx, cfg, start, t, t.printReport)
	t.mu.Lock()
	t.start = nil
	t.mu.Unlock()
	if err != nil {
		return err
	}
	return t.printResult(start, &result)
}

// Publish prints the run's lines as they arrive, each to the stream that it was written to.
func (t *tryCommand) Publish(events ...event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.start == nil {
		return
	}
	for i := range events {
		e := &events[i]
		if t.asJSON {
			_ = t.json(outputLine{t.start.Run.String(), t.Job, t.start.Partition, e.Stream, e.Line}) // execute reports a write error.
		} else {
			t.printToStream(client.Line{Stream: e.Stream, Line: e.Line})
		}
	}
	t.out.Flush()
}

// printReport prints a checkpoint or a progress report of the run.
func (t *tryCommand) printReport(c *model.Command) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.start == nil:
	case c.Verb == model.DoCheckpoint:
		t.note("it would save the checkpoint %s", c.State)
	case c.Verb == model.DoReportProgress:
		t.note("progress: %s", show.Progress(c.Progress.Done, c.Progress.Total, c.Progress.Message))
	}
}

func (t *tryCommand) printResult(start *model.Start, result *model.Result) error {
	took := result.FinishedAt.Sub(start.StartedAt)
	if t.asJSON {
		outcome := tryOutcome{t.Job, result.RecordedStatus(), result.Reason, result.Error, took.Milliseconds(), result.State, result.Commands, result.Results, result.Unschedule}
		if err := t.json(outcome); err != nil {
			return err
		}
	}
	switch {
	case result.Status == model.Cancelled:
		return fmt.Errorf("%s was cancelled", t.Job)
	case result.Status != model.Succeeded && len(start.Vetoes) > 0:
		return errors.New(start.Job.Key + " would not run: " + result.Error)
	case result.Status != model.Succeeded:
		return fmt.Errorf("%s failed: %s%s", t.Job, result.Error, retryRequest(result))
	case t.asJSON:
	case len(start.Vetoes) > 0:
		t.note("%s would let %s run", t.Job, start.Job.Key)
	default:
		t.noteSuccess(t.Job, result.Reason, took)
		t.showChanges(result)
	}
	return nil
}

func retryRequest(result *model.Result) string {
	switch {
	case result.Unschedule == model.UnscheduleTrigger:
		return "\nit asks not to be retried, and to stop its trigger"
	case result.Unschedule == model.UnscheduleAll:
		return "\nit asks not to be retried, and to pause its job"
	case result.Permanent:
		return "\nit asks not to be retried"
	case result.RetryAfter > 0:
		return "\nit asks to be retried after " + show.Duration(result.RetryAfter)
	}
	return ""
}

func (t *tryCommand) showChanges(result *model.Result) {
	for _, name := range slices.Sorted(maps.Keys(result.Results)) {
		t.note("it would save the result %s=%q", name, result.Results[name])
	}
	if result.State != nil {
		t.note("it would save the state %s", result.State)
	}
	for _, c := range result.Commands {
		if c.Verb == model.DoTrigger {
			t.note("it would queue a run of %s", describeRequest(&c))
			continue
		}
		if c.Verb == model.DoRemoveTrigger {
			t.note("it would remove the trigger %s:%s", c.Job, c.Trigger)
			continue
		}
		spec, _ := json.Marshal(c.NewTrigger) // It was decoded from JSON, so this cannot fail.
		t.note("it would add the trigger %s:%s, as %s", c.Job, c.NewTrigger.Name, spec)
	}
}

func describeRequest(c *model.Command) string {
	parts := []string{c.Job}
	if !c.At.IsZero() {
		parts = append(parts, "for "+event.FormatTime(c.At))
	}
	if c.Key != "" {
		parts = append(parts, "key "+c.Key)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		parts = append(parts, name+"="+c.Inputs.Text(name))
	}
	return strings.Join(parts, ", ")
}
