package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// jobZone is the time zone in which a job's times are parsed and shown.
type jobZone struct {
	*time.Location
	// guessed is true if a remote scheduler uses its machine's zone, whose name the API does not give.
	guessed bool
}

// zoneOf returns the zone of the given trigger, or of the job's first trigger, or else the scheduler's.
func (t *target) zoneOf(ctx context.Context, job, trigger string) (jobZone, error) {
	return t.zoneFrom(ctx, t.client, job, trigger)
}

func (t *target) zoneFrom(ctx context.Context, source jobSource, job, trigger string) (jobZone, error) {
	detail, jobErr := source.Job(ctx, job)
	if jobErr != nil && !service.IsNotFound(jobErr) { // The command's own request gives a better error for that.
		return jobZone{}, jobErr
	}
	if trigger != "" && detail.MoreTriggers > 0 {
		page, err := source.Triggers(ctx, client.TriggersQuery{Job: job, Trigger: trigger, Limit: 1})
		if err != nil {
			return jobZone{}, err
		}
		detail.Triggers = page.Triggers
	}
	name := detail.Timezone
	if i := slices.IndexFunc(detail.Triggers, func(other client.Trigger) bool {
		return other.Timed && (trigger == "" || other.Trigger == trigger)
	}); i >= 0 {
		name = detail.Triggers[i].Timezone
	} else if offline, ok := source.(*service.Offline); ok {
		return jobZone{Location: offline.Zone}, nil
	} else if name == "" {
		cfg, err := t.client.Config(ctx) // A token that is limited to some jobs cannot read the config.
		if err != nil {
			return jobZone{}, cmp.Or(jobErr, err)
		}
		name = cfg.Scheduler.Timezone
	}
	if name == time.Local.String() || name == "Local" {
		return jobZone{time.Local, name == "Local" && t.url != ""}, nil
	}
	zone, err := schedule.ZoneNamed(name)
	return jobZone{Location: zone}, err
}

// parseSinceUntil parses --since and --until. An empty value gives the zero time. An --until such as +1d counts from --since.
func (z jobZone) parseSinceUntil(sinceText, untilText string, now time.Time) (since, until time.Time, err error) {
	if _, err := schedule.ParseDuration(sinceText); err == nil && !strings.ContainsAny(sinceText, "+-") {
		return since, until, usagef("--since %s needs a sign; write --since -%[1]s", sinceText)
	}
	if sinceText != "" {
		since, err = z.parse("--since", sinceText, now)
	}
	if err != nil || untilText == "" {
		return since, until, err
	}
	base := now
	if sinceText != "" && strings.HasPrefix(strings.TrimSpace(untilText), "+") {
		base = since
	}
	until, err = z.parse("--until", untilText, base)
	if err == nil && !until.After(since) {
		err = usagef("--until %s is not after --since %s; give a later time, or a duration such as +1d", untilText, sinceText)
	}
	return since, until, err
}

// parse parses a time. A relative one counts from base.
func (z jobZone) parse(flag, text string, base time.Time) (time.Time, error) {
	at, err := parseTime(flag, text, z.Location, base)
	if err != nil || !z.guessed {
		return at, err
	}
	// A time that changes with the zone needs an offset.
	_, offset := at.In(z.Location).Zone()
	if elsewhere, _ := parseTime(flag, text, time.FixedZone("", offset+3600), base); !elsewhere.Equal(at) {
		return at, usagef("%s: the scheduler's time zone is not known, so %q is ambiguous; add an offset, as in 2027-03-01T09:00:00+01:00, or set scheduler.timezone", flag, text)
	}
	return at, nil
}
