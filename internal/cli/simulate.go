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
		Short: "Play a config through on a virtual clock",
		Long: `Run the real engine on a virtual clock, with the config first loaded at --from.
No job runs: each succeeds at once, or after the time that --takes gives it.

It prints a timeline, then each job's runs, missed times and worst wait, then
each pool's use. With --json it prints the events of "sidereal run" instead.`,
		Example: `  sidereal simulate --until +1d
  sidereal simulate --until +7d --takes '*=30s' --takes 'reports/*=20m'
  sidereal simulate --from 2027-03-01 --until +1d --outage +2h/+5h`,
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case s.until == "":
				return usagef("simulate needs --until; give it a time, or a length such as +7d")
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
	cmd.Flags().StringVar(&s.from, "from", "now", "the `TIME` to start at")
	cmd.Flags().StringVar(&s.until, "until", "", "the last `TIME`; a relative one counts from --from")
	cmd.Flags().StringArrayVar(&s.outages, "outage", nil, "have the engine down for `FROM/UNTIL`; may be repeated")
	cmd.Flags().StringArrayVar(&s.takes, "takes", nil, "give runs a length, as `JOB=5m`, where JOB may be a glob; may be repeated")
	cmd.Flags().UintVar(&s.lines, "lines", 30, "show `N` runs and N mishaps in the timeline, or 0 for all")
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
	span, err := readRange(s.from, s.until, zone)
	if err != nil {
		return plan, err
	}
	plan.From, plan.Until = span.From, span.Until
	if err := checkCalendarsKnown(plan.Config, span); err != nil {
		return plan, err
	}
	for _, text := range s.outages {
		outage, err := readOutage(text, zone, plan.From)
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
		s.note("warning: no file arrives in a simulation, so watch triggers such as that of %s do not fire", plan.Config.Jobs[i].Key)
	}
	lengths, err := readTakes(plan.Config, s.takes)
	plan.Takes = func(job *config.Job) time.Duration { return lengths[job] }
	return plan, err
}

func readOutage(text string, zone *time.Location, base time.Time) (p schedule.Period, err error) {
	ends := splitAtSlashes(text)
	if len(ends) != 2 {
		return p, usagef("--outage %q is not two times with a slash between; write it as +2h/+5h or 2027-03-01T02:00/2027-03-01T05:00", text)
	}
	p.From, err = readTime("--outage", ends[0], zone, base)
	if err != nil {
		return p, err
	}
	p.Until, err = readTime("--outage", ends[1], zone, base)
	if err == nil && p.Until.Before(p.From) {
		err = usagef("--outage %q ends before it begins; give the earlier time first, and count relative ones both from --from", text)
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

// readTakes gives jobs their lengths. A job's own key wins over any glob, and
// otherwise the last that matches. A glob leaves out the listeners.
func readTakes(cfg *config.Config, rules []string) (map[*config.Job]time.Duration, error) {
	lengths, named := map[*config.Job]time.Duration{}, map[*config.Job]bool{}
	for _, rule := range rules {
		cut := strings.LastIndexByte(rule, '=')
		if cut < 1 {
			return nil, usagef("--takes %q is not JOB=LENGTH; write it as backup=5m, or '*=5m' for every job", rule)
		}
		length, err := schedule.ParseDuration(rule[cut+1:])
		if err != nil {
			return nil, usagef("--takes: %w", err)
		}
		if length > century {
			return nil, usagef("--takes %s is past the limit of 100 years; give a shorter length", rule)
		}
		jobs, err := matchJobs(cfg, rule[:cut])
		if err != nil {
			return nil, fmt.Errorf("--takes: %w", err)
		}
		for _, job := range jobs {
			if exact := job.Key == rule[:cut]; exact || !named[job] && job.Listener == nil {
				lengths[job], named[job] = length, exact
			}
		}
	}
	return lengths, nil
}

// checkCalendarsKnown refuses a range that reaches years whose holidays are not known.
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

// printEvents waits for its reader, where the log of a live engine would drop lines.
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
