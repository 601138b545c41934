package cli

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// jobZone is where a job's times are read and shown.
type jobZone struct {
	*time.Location
	// guessed says that a remote engine goes by its machine's zone, and does not name it.
	guessed bool
}

// zoneOf returns the zone of a job's trigger, or of its first, or else the scheduler's.
func (t *target) zoneOf(ctx context.Context, job, trigger string) (jobZone, error) {
	detail, err := t.client.Job(ctx, job)
	if err != nil && !service.IsNotFound(err) { // The command itself has more to say of that.
		return jobZone{}, err
	}
	var name string
	if i := slices.IndexFunc(detail.Triggers, func(other client.Trigger) bool {
		return other.Timed && (trigger == "" || other.Trigger == trigger)
	}); i >= 0 {
		name = detail.Triggers[i].Timezone
	} else {
		cfg, err := t.client.Config(ctx)
		if err != nil {
			return jobZone{}, err
		}
		name = cfg.Scheduler.Timezone
	}
	if name == time.Local.String() || name == "Local" {
		return jobZone{time.Local, name == "Local" && t.url != ""}, nil
	}
	zone, err := schedule.ZoneNamed(name)
	return jobZone{Location: zone}, err
}

// read reads an instant. A relative one counts from base.
func (z jobZone) read(flag, text string, base time.Time) (time.Time, error) {
	at, err := readTime(flag, text, z.Location, base)
	if err != nil || !z.guessed {
		return at, err
	}
	_, offset := at.In(z.Location).Zone()
	if elsewhere, _ := readTime(flag, text, time.FixedZone("", offset+3600), base); !elsewhere.Equal(at) {
		return at, usagef("%s: the engine does not name its zone, so %q is ambiguous; add an offset, as in 2027-03-01T09:00:00+01:00, or set scheduler.timezone", flag, text)
	}
	return at, nil
}
