package cli

import (
	"errors"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// finding is an error, a warning or a note in the output of check --json.
type finding struct {
	Level  event.Level `json:"level"`
	File   string      `json:"file,omitempty"`
	Line   int         `json:"line,omitempty"`
	Column int         `json:"column,omitempty"`
	Cause  string      `json:"cause"`
	Remedy string      `json:"remedy,omitempty"`
}

// checkedTrigger is a trigger in the output of check --json, with its job's limits and node labels.
type checkedTrigger struct {
	triggerSummary
	Limits []string `json:"limits,omitempty"`
	RunOn  []string `json:"run_on,omitempty"`
}

// calendarDescription is a calendar in the output of check --json. A time is excluded if any item covers it.
type calendarDescription struct {
	Calendar string   `json:"calendar"`
	Excludes []string `json:"excludes"`
}

func newCheck(c *console) *cobra.Command {
	var path string
	format := "text"
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find errors in a config, and describe its schedules",
		Long: `Report every error in the config. If there are none, describe each schedule and
calendar, and warn about likely mistakes. The command exits with 1 for errors,
and with --strict for warnings too.

Plugins are started to check each job's data. No job runs, no state is
written, and references are not resolved, so no secret is needed.`,
		Example: `  sidereal check
  sidereal check -f deploy/jobs/ --json
  sidereal check --strict --format github`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON && format != "text" {
				return usagef("--json and --format %s are two formats; give one", format)
			}
			// An interrupted check still removes its copies of the plugins.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			cfg, err := app.Check(ctx, path)
			stop()
			problems, isInvalid := errors.AsType[config.Problems](err)
			switch {
			case format == "github":
				err = c.printCheckForGitHub(cfg, err)
			case isInvalid && asJSON:
				err = errors.Join(err, c.printFindings(event.LevelError, problems))
			case err != nil:
			case asJSON:
				err = c.printCheckJSON(cfg, now())
			default:
				c.printCheckText(path, cfg, now())
			}
			if err != nil || !strict {
				return err
			}
			if warnings := cfg.Warnings(now()); len(warnings) > 0 {
				return fmt.Errorf("the config has %s, and --strict allows none", show.Count(len(warnings), "warning"))
			}
			return nil
		},
	}
	configFlag(cmd, &path)
	varFlag(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 if there are warnings")
	choiceFlag(cmd, &format, "format", "plain text, or annotations for GitHub Actions", "text", "github")
	return cmd
}

func (c *console) printFindings(level event.Level, problems config.Problems) error {
	for _, p := range problems {
		if err := c.json(finding{level, p.Pos.File, int(p.Pos.Line), int(p.Pos.Column), p.Cause, p.Remedy}); err != nil {
			return err
		}
	}
	return nil
}

func (c *console) printCheckJSON(cfg *config.Config, now time.Time) error {
	for _, job := range cfg.Jobs {
		var list []triggerSummary
		for _, t := range job.Triggers {
			list = append(list, summarizeTrigger(job, t, nextTimes(t.Schedule, now, 1)))
		}
		for _, summary := range append(list, untimedTriggers(job)...) {
			if err := c.json(checkedTrigger{summary, job.Limits, job.RunOn}); err != nil {
				return err
			}
		}
	}
	for _, calendar := range describeCalendars(cfg) {
		if err := c.json(calendar); err != nil {
			return err
		}
	}
	if err := c.printFindings(event.LevelInfo, cfg.WithheldNotices()); err != nil {
		return err
	}
	return c.printFindings(event.LevelWarn, cfg.Warnings(now))
}

func (c *console) printCheckText(path string, cfg *config.Config, now time.Time) {
	table := c.table("JOB", "TRIGGER", "NEXT", "LIMITS", "RUN ON", "SCHEDULE")
	var triggers, listeners int
	for _, job := range cfg.Jobs {
		addRow := func(trigger, next, description string) {
			table.Add(show.Plain, job.Key, trigger, next, strings.Join(job.Limits, ","), job.RunOn.String(), description+partitioningOf(job))
		}
		count := len(job.Triggers) + len(job.RequestTriggers())
		triggers += count
		if job.Listener != nil {
			listeners++
		} else if count == 0 {
			addRow("-", "-", "no trigger")
		}
		for _, t := range job.Triggers {
			next := "-"
			if job.Paused {
				next = "paused"
			} else if at, ok := t.Schedule.Bind(now).Next(now); ok {
				next = show.Time(at, t.Schedule.Zone())
			}
			addRow(t.Label(), next, t.Schedule.Describe())
		}
		for _, summary := range untimedTriggers(job) {
			addRow(summary.Trigger, "-", summary.describe())
		}
	}
	table.Print(c.out)
	if len(cfg.Jobs) > 0 {
		c.printf("")
	}
	for _, calendar := range describeCalendars(cfg) {
		c.printCalendar(calendar)
	}
	for _, notice := range cfg.WithheldNotices() {
		notice.Cause = "note: " + notice.Cause
		c.note("%s", notice)
	}
	warnings := cfg.Warnings(now)
	for _, w := range warnings {
		w.Cause = "warning: " + w.Cause
		c.note("%s", w)
	}
	counts := show.Count(len(cfg.Jobs)-listeners, "job") + ", " + show.Count(triggers, "trigger")
	if listeners > 0 {
		counts += ", " + show.Count(listeners, "listener")
	}
	c.printf("%s is valid: %s, %s", path, counts, show.Count(len(warnings), "warning"))
}

func describeCalendars(cfg *config.Config) (list []calendarDescription) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Calendars)) {
		list = append(list, calendarDescription{name, append([]string{}, cfg.Calendars[name].Describe()...)})
	}
	return list
}

func (c *console) printCalendar(d calendarDescription) {
	switch len(d.Excludes) {
	case 0:
		c.printf("Calendar %s excludes nothing.", d.Calendar)
	case 1:
		c.printf("Calendar %s excludes %s.", d.Calendar, d.Excludes[0])
	default:
		c.printf("Calendar %s excludes each of these:", d.Calendar)
		for _, item := range d.Excludes {
			c.printf("  - %s", item)
		}
	}
	c.printf("")
}
