package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/forecast"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

type simulateCommand struct {
	*console
	path, from, until string
	outages, takes    []string
	lines             uint
	asJSON            bool
}

func newSimulate(c *console) *cobra.Command {
	s := &simulateCommand{console: c}
	cmd := &cobra.Command{
		Use:   "simulate --until TIME",
		Short: "Simulate a config on a virtual clock",
		Long: `Run the scheduler on a virtual clock, with the config first loaded at --from. No job
really runs. Each succeeds immediately, or after the duration given with --takes.

It prints a timeline, then each job's runs, missed times and worst wait, then
each pool's use. With --json it prints the events of "sidereal run" instead.`,
		Example: `  sidereal simulate --until +1d
  sidereal simulate --until +7d --takes '*=30s' --takes 'reports/*=20m'
  sidereal simulate --from 2027-03-01 --until +1d --outage +2h/+5h`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case s.until == "":
				return usagef("simulate needs --until; give it a time, or a duration such as +7d")
			case s.asJSON && cmd.Flags().Changed("lines"):
				return usagef("--json prints every event; leave out --lines")
			}
			plan, err := s.plan()
			switch {
			case err != nil:
				return err
			case s.asJSON:
				return s.printEvents(cmd.Context(), plan)
			}
			return forecast.Print(cmd.Context(), s.out, plan, forecast.Style{Lines: s.lines, Coloured: show.Coloured(s.stdout)})
		},
	}
	configFlag(cmd, &s.path)
	varFlag(cmd)
	cmd.Flags().StringVar(&s.from, "from", "now", "the `TIME` to start at")
	cmd.Flags().StringVar(&s.until, "until", "", "the last `TIME`; a relative one counts from --from")
	cmd.Flags().StringArrayVar(&s.outages, "outage", nil, "simulate downtime during `FROM/UNTIL`; may be repeated")
	cmd.Flags().StringArrayVar(&s.takes, "takes", nil, "set the duration of runs, as `JOB=5m`, where JOB may be a glob; may be repeated")
	cmd.Flags().UintVar(&s.lines, "lines", 30, "show `N` runs and N problems in the timeline, or 0 for all")
	jsonFlag(cmd, &s.asJSON)
	return cmd
}

func (s *simulateCommand) plan() (plan virtual.Forecast, err error) {
	plan.Config, _, err = config.Load(s.path)
	if err != nil {
		return plan, err
	}
	if err := plan.Config.Refusals().Err(); err != nil {
		return plan, err
	}
	zone := plan.Config.Scheduler.Timezone
	span, err := parseRange(s.from, s.until, zone)
	if err != nil {
		return plan, err
	}
	plan.From, plan.Until = span.From, span.Until
	if err := checkCalendarsKnown(plan.Config, span); err != nil {
		return plan, err
	}
	for _, text := range s.outages {
		outage, err := parseOutage(text, zone, plan.From)
		if err != nil {
			return plan, err
		}
		if outage.From.After(plan.Until) || !outage.Until.After(plan.From) {
			s.note("warning: the outage %s lies outside --from and --until, so it changes nothing", text)
			continue
		}
		plan.Outages = append(plan.Outages, outage)
	}
	if i := slices.IndexFunc(plan.Config.Jobs, func(job *config.Job) bool { return len(job.Watches) > 0 }); i >= 0 {
		s.note("warning: files are not simulated, so watch triggers, such as the one of %s, do not fire", plan.Config.Jobs[i].Key)
	}
	if i := slices.IndexFunc(plan.Config.Jobs, func(job *config.Job) bool { return job.EachNode }); i >= 0 {
		s.note("warning: one node is simulated, so a job with each_node, such as %s, runs once at each time", plan.Config.Jobs[i].Key)
	}
	durations, err := parseTakes(plan.Config, s.takes)
	plan.Takes = func(job *config.Job) time.Duration { return durations[job] }
	return plan, err
}

func parseOutage(text string, zone *time.Location, base time.Time) (p schedule.Period, err error) {
	ends := splitAtSlashes(text)
	if len(ends) != 2 {
		return p, usagef("--outage %q is not two times with a slash between; write it as +2h/+5h or 2027-03-01T02:00/2027-03-01T05:00", text)
	}
	p.From, err = parseTime("--outage", ends[0], zone, base)
	if err != nil {
		return p, err
	}
	p.Until, err = parseTime("--outage", ends[1], zone, base)
	if err == nil && p.Until.Before(p.From) {
		err = usagef("--outage %q ends before it begins; give the earlier time first, and note that both relative times count from --from", text)
	}
	return p, err
}

// splitAtSlashes splits text at each slash that is not part of a date.
func splitAtSlashes(text string) (times []string) {
	const dateParts = 3
	for parts := strings.Split(text, "/"); len(parts) > 0; {
		n := 1
		if len(parts) >= dateParts && schedule.LooksLikeDate(strings.Join(parts[:dateParts], "/")) {
			n = dateParts
		}
		times = append(times, strings.Join(parts[:n], "/"))
		parts = parts[n:]
	}
	return times
}

// parseTakes returns each job's duration. A rule with the job's exact key takes precedence.
// Otherwise the last matching glob applies. A glob does not match listeners.
func parseTakes(cfg *config.Config, rules []string) (map[*config.Job]time.Duration, error) {
	durations := map[*config.Job]time.Duration{}
	named := map[*config.Job]bool{}
	for _, rule := range rules {
		cut := strings.LastIndexByte(rule, '=')
		if cut < 1 {
			return nil, usagef("--takes %q is not JOB=DURATION; write it as backup=5m, or '*=5m' for every job", rule)
		}
		duration, err := schedule.ParseDuration(rule[cut+1:])
		if err != nil {
			return nil, usagef("--takes: %w", err)
		}
		if duration > maxRange {
			return nil, usagef("--takes %s is past the limit of 100 years; give a shorter duration", rule)
		}
		jobs, err := matchJobs(cfg, rule[:cut])
		if err != nil {
			return nil, fmt.Errorf("--takes: %w", err)
		}
		for _, job := range jobs {
			exact := job.Key == rule[:cut]
			if exact || (!named[job] && job.Listener == nil) {
				durations[job] = duration
				named[job] = exact
			}
		}
	}
	return durations, nil
}

// checkCalendarsKnown rejects a range that includes years whose holidays are not known.
func checkCalendarsKnown(cfg *config.Config, span schedule.Period) error {
	for _, job := range cfg.Jobs {
		for _, t := range job.Triggers {
			if err := cmp.Or(t.Schedule.CheckKnown(span.From), t.Schedule.CheckKnown(span.Until)); err != nil {
				return fmt.Errorf("%s: %w", job.Key, err)
			}
		}
	}
	return nil
}

// printEvents blocks on a slow reader. It does not use eventlog.Log, which would drop lines.
func (s *simulateCommand) printEvents(ctx context.Context, plan virtual.Forecast) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var line []byte
	plan.OnEvents = func(events []event.Event) {
		for i := range events {
			line = eventlog.AppendJSON(line[:0], &events[i])
			if _, err := s.out.Write(line); err != nil {
				stop(err)
			}
		}
	}
	err := plan.Run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}
