package forecast

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// witness is told what happens, in order.
type witness interface {
	outage(schedule.Period)
	event(*event.Event)
}

type silence struct{}

func (silence) outage(schedule.Period) {}
func (silence) event(*event.Event)     {}

// tally adds up a simulation.
type tally struct {
	plan    virtual.Forecast
	witness witness
	jobs    map[string]*jobTally
	pools   map[string]*poolTally
	// holding are the runs that have a slot.
	holding map[event.RunID]bool
	// outages are those yet to begin, in order.
	outages []schedule.Period
	// timed says that some job's runs take time.
	timed bool
}

type jobTally struct {
	pool                        *poolTally
	runs, timedOut, interrupted int64
	retries, replaced           int64
	missed, skipped             byReason
	worstWait                   time.Duration
}

// byReason counts times that did not run.
type byReason map[event.Reason]int64

type poolTally struct {
	size, running, peak int
	// since is when running last changed, and the time that the sums reach to.
	since       time.Time
	slotSeconds float64
	full        time.Duration
}

func play(ctx context.Context, plan virtual.Forecast, w witness) (*tally, error) {
	t := &tally{plan: plan, witness: w, jobs: map[string]*jobTally{}, pools: map[string]*poolTally{}, holding: map[event.RunID]bool{}}
	t.outages = slices.SortedFunc(slices.Values(plan.Outages), func(a, b schedule.Period) int { return a.From.Compare(b.From) })
	for _, job := range plan.Config.Jobs {
		if t.pools[job.Pool] == nil {
			t.pools[job.Pool] = &poolTally{size: plan.Config.Pools[job.Pool], since: plan.From}
		}
		t.jobs[job.Key] = &jobTally{pool: t.pools[job.Pool], missed: byReason{}, skipped: byReason{}}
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
	t.reach(plan.Until)
	t.emptyPools(plan.Until)
	return t, nil
}

// reach deals with the outages that begin by now. The engine tells of the runs
// that one cut off only when it is back, but their slots are free at once.
func (t *tally) reach(now time.Time) {
	for ; len(t.outages) > 0 && !t.outages[0].From.After(now); t.outages = t.outages[1:] {
		t.emptyPools(t.outages[0].From)
		t.witness.outage(t.outages[0])
	}
}

func (t *tally) emptyPools(at time.Time) {
	clear(t.holding)
	for _, pool := range t.pools {
		pool.change(at, -pool.running)
	}
}

func (t *tally) add(e *event.Event) {
	t.reach(e.Time)
	t.witness.event(e)
	switch job := t.jobs[e.Job]; e.Kind {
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
func (t *tally) release(job *jobTally, e *event.Event) {
	if t.holding[e.Run] {
		delete(t.holding, e.Run)
		job.pool.change(e.Time, -1)
	}
}

func (p *poolTally) change(at time.Time, by int) {
	if at.After(p.since) {
		lasted := at.Sub(p.since)
		p.slotSeconds += float64(p.running) * lasted.Seconds()
		if p.running >= p.size {
			p.full += lasted
		}
		p.since = at
	}
	p.running += by
	p.peak = max(p.peak, p.running)
}
