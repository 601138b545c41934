package forecast

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// observer receives the outages and events of a simulation, in order.
type observer interface {
	outage(schedule.Period)
	event(*event.Event)
}

type noObserver struct{}

func (noObserver) outage(schedule.Period) {}
func (noObserver) event(*event.Event)     {}

// simulation holds the totals of a simulation.
type simulation struct {
	plan     virtual.Forecast
	observer observer
	jobs     map[string]*jobTotals
	pools    map[string]*poolTotals
	// holding are the runs that are using a slot.
	holding map[event.RunID]bool
	// outages are those that have not started yet, in order.
	outages []schedule.Period
	// timed is true if any job's runs have a duration.
	timed bool
}

type jobTotals struct {
	pool                        *poolTotals
	runs, timedOut, interrupted int64
	retries, replaced           int64
	missed, skipped             byReason
	worstWait                   time.Duration
}

// byReason counts times that did not run.
type byReason map[event.Reason]int64

type poolTotals struct {
	size, running, peak int
	// since is when running last changed. The two sums below cover the time up to it.
	since       time.Time
	slotSeconds float64
	full        time.Duration
}

func simulate(ctx context.Context, plan virtual.Forecast, w observer) (*simulation, error) {
	t := &simulation{plan: plan, observer: w, jobs: map[string]*jobTotals{}, pools: map[string]*poolTotals{}, holding: map[event.RunID]bool{}}
	t.outages = slices.SortedFunc(slices.Values(plan.Outages), func(a, b schedule.Period) int { return a.From.Compare(b.From) })
	for _, job := range plan.Config.Jobs {
		if t.pools[job.Pool] == nil {
			t.pools[job.Pool] = &poolTotals{size: plan.Config.Pools[job.Pool], since: plan.From}
		}
		t.jobs[job.Key] = &jobTotals{pool: t.pools[job.Pool], missed: byReason{}, skipped: byReason{}}
		t.timed = t.timed || plan.Takes(job) > 0
	}
	plan.OnEvents = func(events []event.Event) {
		for i := range events {
			t.add(&events[i])
		}
	}
	if err := plan.Run(ctx); err != nil {
		return nil, err
	}
	t.startOutages(plan.Until)
	t.emptyPools(plan.Until)
	return t, nil
}

// startOutages handles the outages that start by now. The scheduler reports interrupted
// runs only after the outage, but their slots are free from its start.
func (t *simulation) startOutages(now time.Time) {
	for ; len(t.outages) > 0 && !t.outages[0].From.After(now); t.outages = t.outages[1:] {
		t.emptyPools(t.outages[0].From)
		t.observer.outage(t.outages[0])
	}
}

func (t *simulation) emptyPools(at time.Time) {
	clear(t.holding)
	for _, pool := range t.pools {
		pool.change(at, -pool.running)
	}
}

func (t *simulation) add(e *event.Event) {
	t.startOutages(e.Time)
	t.observer.event(e)
	job := t.jobs[e.Job]
	switch e.Kind {
	case event.RunStarted:
		if e.Attempt > 1 {
			job.retries++
		} else {
			job.runs++
			job.worstWait = max(job.worstWait, e.Time.Sub(e.ScheduledAt))
		}
		t.holding[e.Run] = true
		job.pool.change(e.Time, +1)
	case event.RunSucceeded, event.RunRetrying:
		t.release(job, e)
	case event.RunFailed:
		job.timedOut++
		t.release(job, e)
	case event.RunCancelled:
		job.replaced++
		t.release(job, e)
	case event.RunInterrupted:
		job.interrupted++
	case event.FireMissed:
		job.missed[e.Reason] += e.Count
	case event.FireSkipped:
		job.skipped[e.Reason] += e.Count
	}
}

// release frees a run's slot, unless it was waiting for a retry or an outage has freed it.
func (t *simulation) release(job *jobTotals, e *event.Event) {
	if t.holding[e.Run] {
		delete(t.holding, e.Run)
		job.pool.change(e.Time, -1)
	}
}

func (p *poolTotals) change(at time.Time, delta int) {
	if at.After(p.since) {
		lasted := at.Sub(p.since)
		p.slotSeconds += float64(p.running) * lasted.Seconds()
		if p.running >= p.size {
			p.full += lasted
		}
		p.since = at
	}
	p.running += delta
	p.peak = max(p.peak, p.running)
}
