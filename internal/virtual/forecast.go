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

// Forecast simulates a config over a period of time.
type Forecast struct {
	Config *config.Config
	// From and Until are the start and end of the period, inclusive. The config is first loaded at the start.
	From, Until time.Time
	// Outages are the periods in which no engine runs. The start of an outage interrupts the runs in progress.
	Outages []schedule.Period
	// Takes says how long a job's runs last. A run that exceeds its timeout fails.
	Takes func(*config.Job) time.Duration
	// OnEvents is called with the events of each step. It must not keep the list.
	OnEvents func([]event.Event)
}

// forecastNode is the name of a forecast's only node.
const forecastNode = "simulated"

// Partitions returns the partitions that run at each of the job's scheduled times.
func (Forecast) Partitions(job *config.Job) []string {
	if job.EachNode {
		return []string{forecastNode}
	}
	return job.ForEach.Values
}

// Run simulates the period.
func (f Forecast) Run(ctx context.Context) error {
	n := &Node{Name: forecastNode, Store: newHistorylessStore(len(f.Outages) > 0), IgnoreRunOn: true, Now: f.From, Work: f.work}
	n.Acted = func(batch *core.Batch) { f.OnEvents(batch.Events) }
	if err := n.Start(ctx, f.Config); err != nil {
		return err
	}
	for _, down := range mergePeriods(f.Outages) {
		if down.From.After(f.Until) {
			break
		}
		if !down.Until.After(n.Now) {
			continue
		}
		if !down.From.After(n.Now) {
			n.Stop() // The outage has already begun, so the engine only loads the config.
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

// mergePeriods sorts the periods, and joins those that touch or overlap.
func mergePeriods(periods []schedule.Period) (merged []schedule.Period) {
	byStart := func(a, b schedule.Period) int { return a.From.Compare(b.From) }
	for _, p := range slices.SortedFunc(slices.Values(periods), byStart) {
		last := len(merged) - 1
		switch {
		case last < 0 || p.From.After(merged[last].Until):
			merged = append(merged, p)
		case p.Until.After(merged[last].Until):
			merged[last].Until = p.Until
		}
	}
	return merged
}
