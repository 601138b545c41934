package cli

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

var clockAlone = regexp.MustCompile(`^\d\d?:\d\d(:\d\d)?$`)

func newWhy(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "why JOB[:TRIGGER] [TIME]",
		Short: "Say why a job did or did not run",
		Long: `Say in a sentence what became of a job's time, or why nothing was due then. With
no TIME, say what the job waits for now.

TIME is in the job's zone. A time of day alone is the latest one past, and a
date alone is that whole day.`,
		Example: `  sidereal why backup
  sidereal why backup 03:00
  sidereal why backup 2027-03-01 03:00
  sidereal why backup -- -2h`,
		Args: operands("a job", "[DAY]", "[MONTH]", "[YEAR]", "[TIME]", "[AM|PM]"), // A time may be typed without quotes.
	}, t.why)
}

func (t *target) why(ctx context.Context, args []string) error {
	job, trigger, err := splitTrigger(args[0])
	if err != nil {
		return err
	}
	query := client.WhyQuery{Job: job, Trigger: trigger}
	if len(args) > 1 {
		zone, err := t.zoneOf(ctx, job, trigger)
		if err != nil {
			return err
		}
		query.At, query.Until, err = zone.readPast(strings.TrimSpace(strings.Join(args[1:], " ")), time.Now())
		if err != nil {
			return err
		}
	}
	why, err := t.client.Why(ctx, query)
	if err != nil {
		return err
	}
	if err := t.tell(why, "%s", why.Summary); err != nil || t.asJSON {
		return err
	}
	if purpose, command := remedyOf(&why, len(args) == 1); command != nil {
		t.printf("  To %s:  %s", purpose, t.suggest(command...))
	}
	return nil
}

// readPast reads the time that a question is about. until is zero unless that is a day.
func (z jobZone) readPast(text string, now time.Time) (at, until time.Time, err error) {
	day := func(t time.Time, later int) string {
		year, month, date := t.In(z.Location).Date()
		return time.Date(year, month, date+later, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	dated := text
	if clockAlone.MatchString(text) {
		dated = day(now, 0) + " " + text
	}
	if _, err := readTime("TIME", dated, time.UTC, now); err != nil && !schedule.LooksLikeDate(text) {
		return at, until, usagef("TIME: %q is not a time; write 03:00, 2027-03-01, 2027-03-01 03:00, 2027-03-01T03:00:00Z or now", text)
	}
	if dated != text {
		at, err = z.read("TIME", dated, now)
		if at.After(now) && err == nil {
			at, err = z.read("TIME", day(now, -1)+" "+text, now)
		}
		return at, until, err
	}
	at, err = z.read("TIME", text, now.Truncate(time.Second))
	if schedule.IsDate(text) && err == nil {
		until, err = z.read("TIME", day(at, 1), now)
	}
	return at, until, err
}

// remedyOf returns the command to try next, if there is one. present says that the cause still holds.
func remedyOf(why *client.Why, present bool) (purpose string, command []string) {
	ran := why.Run != nil && !why.Run.StartedAt.IsZero()
	switch cause := why.Cause; {
	case ran && !why.Run.Status.Final():
		return "watch it", []string{"logs", why.Run.Run, "--follow"}
	case ran && cause != client.CauseRan:
		return "see its output", []string{"logs", why.Run.Run}
	case present && cause == client.CauseStandby:
		return "start jobs again", []string{"standby", "--off"}
	case cause == client.CauseRejected:
		return "see the mistakes", []string{"status"}
	case !present && why.Run != nil && (why.Run.Status == client.Missed || cause == client.CauseRestored) && !why.At.IsZero():
		return "run that time now", []string{"backfill", joinTrigger(why.Job, why.Trigger), "--from", why.At.UTC().Format(time.RFC3339Nano), "--until", "+1ms"}
	}
	return "", nil
}
