package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// maxListed bounds the -n flag of next and diff.
const maxListed = 1_000_000

type nextCommand struct {
	*console
	path, from, cron, timezone string
	count                      uint
	asJSON                     bool
}

func newNext(c *console) *cobra.Command {
	n := &nextCommand{console: c}
	cmd := &cobra.Command{
		Use:   "next [JOB...]",
		Short: "Show the next scheduled times of jobs or of a cron expression",
		Long: `Describe each trigger's schedule, and list its times after --from, as if the
config were first loaded at that time. JOB is a key, a glob or JOB:TRIGGER.`,
		Example: `  sidereal next
  sidereal next backup 'reports/*' -n 10 --from 2027-03-01
  sidereal next --cron '0 18 10 ? * 6#3' --timezone Europe/Berlin`,
		ValidArgsFunction: completeJobs(&n.path, maxListed),
		RunE: func(cmd *cobra.Command, args []string) error {
			given := cmd.Flags().Changed
			switch {
			case n.count < 1 || n.count > maxListed:
				return usagef("-n is %d; it must be from 1 to the limit of %d", n.count, maxListed)
			case n.cron != "" && len(args) > 0:
				return usagef("--cron takes no job, but %q follows; put the whole expression in quotes", args[0])
			case given("cron") && given("config"):
				return usagef("--cron reads no config; leave out -f, and give the zone with --timezone")
			case n.cron != "" || given("cron"):
				return n.printExpression()
			case given("timezone"):
				return usagef("--timezone requires --cron; a job's zone is in the config")
			}
			return n.printJobs(args)
		},
	}
	configFlag(cmd, &n.path)
	varFlag(cmd)
	cmd.Flags().StringVar(&n.from, "from", "now", "the `TIME` to start from")
	cmd.Flags().UintVarP(&n.count, "count", "n", 5, "show `N` times of each trigger")
	cmd.Flags().StringVar(&n.cron, "cron", "", "show this cron `EXPRESSION` instead of the config's jobs")
	cmd.Flags().StringVar(&n.timezone, "timezone", "", "the time `ZONE` for --cron (default: the machine's)")
	jsonFlag(cmd, &n.asJSON)
	return cmd
}

func (n *nextCommand) printExpression() (err error) {
	if strings.TrimSpace(n.cron) == "" {
		return errors.New(`--cron is empty; give it an expression, such as "0 3 * * *"`)
	}
	fields := schedule.Fields{Cron: n.cron, Zone: time.Local, ZoneGiven: n.timezone != ""}
	if fields.ZoneGiven {
		fields.Zone, err = schedule.LoadZone(n.timezone)
		if err != nil {
			return err
		}
	}
	spec, problems := schedule.Parse(fields)
	for _, problem := range problems {
		err = errors.Join(err, problem)
	}
	if err != nil {
		return err
	}
	if spec.NeedsUnknownZone() {
		return unknownZoneError("give --timezone")
	}
	from, err := parseTime("--from", n.from, spec.Zone(), now())
	if err != nil {
		return err
	}
	for _, warning := range spec.Warnings(from) {
		n.note("warning: %s", warning)
	}
	return n.print(config.NewJob(""), config.NewTrigger(spec), from)
}

func (n *nextCommand) printJobs(patterns []string) error {
	cfg, _, err := config.Load(n.path)
	if err != nil {
		return err
	}
	from, err := parseTime("--from", n.from, cfg.Scheduler.Timezone, now())
	if err != nil {
		return err
	}
	chosen, err := chooseTriggers(cfg, patterns)
	if err != nil {
		return err
	}
	if len(cfg.Jobs) == 0 {
		n.note("%s has no jobs", n.path)
	}
	var refusals config.Problems
	for _, job := range cfg.Jobs {
		labels, ok := chosen[job]
		if !ok {
			continue
		}
		if len(job.Refusals) > 0 {
			refusals = append(refusals, job.Refusals...)
		} else if err := n.printJob(job, labels, from); err != nil {
			return err
		}
	}
	return refusals.Merge(nil).Err()
}

func (n *nextCommand) printJob(job *config.Job, labels []string, from time.Time) (err error) {
	if len(labels) == 0 && !n.asJSON {
		n.printf("%s has no trigger in the file", job.Key)
	}
	for _, t := range job.Triggers {
		if slices.Contains(labels, t.Label()) && err == nil {
			err = n.print(job, t, from)
		}
	}
	for _, summary := range untimedTriggers(job) {
		if slices.Contains(labels, summary.Trigger) && err == nil {
			err = n.printHeading(summary)
		}
	}
	return err
}

// chooseTriggers returns the labels of the triggers that the patterns select, by job.
// If there are no patterns, it selects every trigger.
func chooseTriggers(cfg *config.Config, patterns []string) (map[*config.Job][]string, error) {
	chosen := map[*config.Job][]string{}
	if len(patterns) == 0 {
		for _, job := range cfg.Jobs {
			chosen[job] = labelsOf(job)
		}
	}
	for _, pattern := range patterns {
		key, label, _ := strings.Cut(pattern, ":")
		jobs, err := matchJobs(cfg, key)
		if err != nil {
			return nil, err
		}
		var all []string
		for _, job := range jobs {
			labels := labelsOf(job)
			all = append(all, labels...)
			if label == "" {
				chosen[job] = labels
			} else if slices.Contains(labels, label) {
				chosen[job] = append(chosen[job], label)
			}
		}
		if label != "" && !slices.Contains(all, label) {
			return nil, fmt.Errorf("%s has no trigger %q; %s", key, label, suggestTrigger(key, label, all))
		}
	}
	return chosen, nil
}

func labelsOf(job *config.Job) (labels []string) {
	for _, t := range job.Triggers {
		labels = append(labels, t.Label())
	}
	for _, summary := range untimedTriggers(job) {
		labels = append(labels, summary.Trigger)
	}
	return labels
}

func suggestTrigger(job, typed string, labels []string) string {
	if near, ok := data.Nearest(typed, labels); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return fmt.Sprintf(`"sidereal next %s" lists its triggers`, job)
}

// printHeading prints a trigger's description. With --json it prints the times too.
func (n *nextCommand) printHeading(summary triggerSummary) error {
	switch {
	case n.asJSON:
		return n.json(summary)
	case summary.Job == "":
		n.printf("%s", summary.Description)
	default:
		n.printf("%s (%s): %s", summary.Job, summary.Trigger, summary.describe())
	}
	return nil
}

func (n *nextCommand) print(job *config.Job, t *config.Trigger, from time.Time) error {
	times := nextTimes(t.Schedule, from, int(n.count))
	if t.Schedule.FromFinish() {
		times = times[:min(len(times), 1)]
	}
	for _, at := range append([]time.Time{from}, times...) {
		if err := t.Schedule.CheckKnown(at); err != nil {
			return fmt.Errorf("%s: %w", job.Key, err)
		}
	}
	if err := n.printHeading(summarizeTrigger(job, t, times)); err != nil || n.asJSON {
		return err
	}
	zone := t.Schedule.Zone()
	for _, at := range times {
		n.printf("  %s", show.Time(at, zone))
	}
	switch {
	case t.Schedule.Startup():
	case len(times) == 0:
		n.printf("  no time after %s", show.Time(from, zone))
	case t.Schedule.FromFinish():
		n.printf("  later times depend on how long the runs take; \"sidereal simulate --takes\" shows them")
	case len(times) < int(n.count):
		n.printf("  and no more")
	}
	return nil
}

// nextTimes returns up to n times after from, for a trigger that was first loaded at from.
func nextTimes(spec *schedule.Spec, from time.Time, n int) (times []time.Time) {
	bound := spec.Bind(from)
	for len(times) < n {
		next, ok := bound.Next(from)
		if !ok {
			break
		}
		times = append(times, next)
		from = next
	}
	return times
}
