package cli

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

var timeOfDay = regexp.MustCompile(`^\d\d?:\d\d(:\d\d)?$`)

func newWhy(c *console) *cobra.Command {
	t := &target{console: c}
	var key string
	cmd := t.command(&cobra.Command{
		Use:   "why JOB[:TRIGGER] [TIME]",
		Short: "Explain why a job did or did not run",
		Long: `Explain what happened to a job at TIME, or why nothing was due then. Without TIME,
explain what the job is waiting for now. If the job runs after another that failed,
explain that failure. This works whether or not the scheduler is running.

TIME is in the job's zone. A time of day without a date means its most recent
occurrence. A date without a time means that whole day.`,
		Example: `  sidereal why backup
  sidereal why backup 03:00
  sidereal why invoices --partition acme
  sidereal why backup 2027-03-01 03:00
  sidereal why backup -- -2h`,
		Args: expectArgs("a job", "[DAY]", "[MONTH]", "[YEAR]", "[TIME]", "[AM|PM]"), // A time may be typed without quotes.
	}, func(ctx context.Context, args []string) error {
		return t.withJobs(ctx, func(source jobSource) error { return t.why(ctx, source, args, key) })
	})
	cmd.Flags().StringVar(&key, "key", "", "explain the request with this `KEY`, instead of a time")
	t.partitionFlag("explain only the partition with this `NAME`")
	return cmd
}

func (t *target) why(ctx context.Context, source jobSource, args []string, key string) error {
	job, trigger, err := splitTrigger(args[0])
	if err := cmp.Or(err, rejectEmpty(t.flags, "key")); err != nil {
		return err
	}
	query := client.WhyQuery{Job: job, Partition: t.partition, Trigger: trigger, Key: key}
	if len(args) > 1 {
		zone, err := t.zoneFrom(ctx, source, job, trigger)
		if err != nil {
			return err
		}
		query.At, query.Until, err = zone.parsePast(strings.TrimSpace(strings.Join(args[1:], " ")), time.Now())
		if err != nil {
			return err
		}
	}
	answer, err := source.Why(ctx, query)
	if err != nil {
		return err
	}
	err = t.printReply(answer, "%s", answer.Summary)
	if err != nil || t.asJSON {
		return err
	}
	// While the scheduler is down, the only command that works is the one that prints stored output.
	_, down := source.(*service.Offline)
	if purpose, command := nextStep(&answer, len(args) == 1); command != nil && (!down || command[0] == "logs" && answer.Run.Status.Final()) {
		t.printf("  To %s:  %s", purpose, t.commandLine(command...))
	}
	if run := answer.Run; !down && run != nil && (run.Status == client.Failed || run.Status == client.Interrupted) {
		if repeatable, _ := t.canRerun(ctx, run.Run); repeatable {
			t.printf("  To run it again:  %s", t.commandLine("rerun", run.Run, "--wait"))
		}
	}
	return nil
}

// parsePast parses the TIME argument. until is zero unless it is a whole day.
func (z jobZone) parsePast(text string, now time.Time) (at, until time.Time, err error) {
	day := func(t time.Time, addDays int) string {
		year, month, date := t.In(z.Location).Date()
		return time.Date(year, month, date+addDays, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	dated := text
	if timeOfDay.MatchString(text) {
		dated = day(now, 0) + " " + text
	}
	if _, err := parseTime("TIME", dated, time.UTC, now); err != nil && !schedule.LooksLikeDate(text) {
		return at, until, usagef("TIME: %q is not a time; write 03:00, 2027-03-01, 2027-03-01 03:00, 2027-03-01T03:00:00Z or now", text)
	}
	if dated != text {
		at, err = z.parse("TIME", dated, now)
		if at.After(now) && err == nil {
			at, err = z.parse("TIME", day(now, -1)+" "+text, now)
		}
		return at, until, err
	}
	at, err = z.parse("TIME", text, now.Truncate(time.Second))
	if schedule.IsDate(text) && err == nil {
		until, err = z.parse("TIME", day(at, 1), now)
	}
	return at, until, err
}

// nextStep returns the command to try next, if there is one. aboutNow is true if the question had no TIME.
func nextStep(answer *client.Why, aboutNow bool) (purpose string, command []string) {
	ran := answer.Run != nil && !answer.Run.StartedAt.IsZero()
	cause := answer.Cause
	switch {
	case ran && !answer.Run.Status.Final():
		return "watch it", []string{"logs", answer.Run.Run, "--follow"}
	case ran && cause != client.CauseRan:
		return "see its output", []string{"logs", answer.Run.Run}
	case aboutNow && cause == client.CauseStandby:
		return "start jobs again", []string{"standby", "--off"}
	case cause == client.CauseRejected:
		return "see the errors", []string{"status"}
	case !aboutNow && answer.Run != nil && (answer.Run.Status == client.Missed || cause == client.CauseRestored) && !answer.At.IsZero():
		return "run that time now", []string{"rerun", answer.Run.Run, "--at", answer.At.UTC().Format(time.RFC3339Nano)}
	}
	return "", nil
}
