package virtual

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Forecast is a stretch of time to play a config through.
type Forecast struct {
	Config *config.Config
	// The config is first loaded at From. Until is included.
	From, Until time.Time
	// Outages are when no engine runs. One that begins cuts off the runs in progress.
	Outages []schedule.Period
	// Takes says how long a job's runs last. Past its timeout, they fail.
	Takes func(*config.Job) time.Duration
	// Watch sees each batch of decisions, and must not keep it.
	Watch func(*core.Batch)
}

// Run plays the forecast.
func (f Forecast) Run(ctx context.Context) error {
	n := &Node{Name: "simulated", Store: newForgetful(), Now: f.From, Work: f.work, Acted: f.Watch}
	if err := n.Start(ctx, f.Config); err != nil {
		return err
	}
	outages := slices.SortedFunc(slices.Values(f.Outages), func(a, b schedule.Period) int { return a.From.Compare(b.From) })
	for len(outages) > 0 && !outages[0].From.After(f.Until) {
		down := outages[0]
		for outages = outages[1:]; len(outages) > 0 && !outages[0].From.After(down.Until); outages = outages[1:] {
			if outages[0].Until.After(down.Until) {
				down.Until = outages[0].Until
			}
		}
		if !down.Until.After(n.Now) {
			continue
		}
		if !down.From.After(n.Now) {
			n.Stop() // Down from the first instant: the config is loaded, and nothing starts.
		}
		if err := n.RunUntil(ctx, down.From.Add(-time.Millisecond)); err != nil {
			return err
		}
		n.Crash()
		if down.Until.After(f.Until) {
			return nil
		}
		n.Stall(down.Until.Sub(n.Now))
		if err := n.Start(ctx, f.Config); err != nil {
			return err
		}
	}
	return n.RunUntil(ctx, f.Until)
}

func (f Forecast) work(start *model.Start) (time.Duration, model.Result) {
	if len(start.Vetoes) > 0 {
		return 0, model.Result{Status: model.Succeeded}
	}
	takes := f.Takes(start.Job)
	if limit := start.Job.Timeout; limit > 0 && takes > limit {
		return limit, model.Result{
			Status: model.Failed, Reason: event.ReasonTimeout, Error: "timed out after " + schedule.FormatDuration(limit),
		}
	}
	return takes, model.Result{Status: model.Succeeded}
}
