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
	pools    map[string]*usage
	limits   map[string]*limitTotals
	// holdsSlot is the set of runs that are using a pool's slot.
	holdsSlot map[event.RunID]bool
	// outages are the outages that have not started yet, sorted by start time.
	outages []schedule.Period
	// hasDurations is true if any job's runs have a duration.
	hasDurations bool
}

type jobTotals struct {
	pool                        *usage
	limits                      []*limitTotals
	runs, timedOut, interrupted int64
	retries, replaced           int64
	missed, skipped             byReason
	worstWait                   time.Duration
}

// byReason counts the scheduled times that did not run, for each reason.
type byReason map[event.Reason]int64

// usage has the totals of a pool's slots, or of a limit's holders.
type usage struct {
	size, running, peak int
	// since is when running last changed. The two sums below cover the time up to it.
	since       time.Time
	slotSeconds float64
	full        time.Duration
}

func simulate(ctx context.Context, plan virtual.Forecast, obs observer) (*simulation, error) {
	s := &simulation{plan: plan, observer: obs, jobs: map[string]*jobTotals{}, pools: map[string]*usage{}, holdsSlot: map[event.RunID]bool{}}
	s.outages = slices.SortedFunc(slices.Values(plan.Outages), func(a, b schedule.Period) int { return a.From.Compare(b.From) })
	s.limits = map[string]*limitTotals{}
	for name, def := range plan.Config.Limits {
		s.limits[name] = newLimitTotals(def, plan.From)
	}
	for _, job := range plan.Config.Jobs {
		if s.pools[job.Pool] == nil {
			s.pools[job.Pool] = &usage{size: plan.Config.Pools[job.Pool], since: plan.From}
		}
		s.jobs[job.Key] = &jobTotals{pool: s.pools[job.Pool], missed: byReason{}, skipped: byReason{}}
		for _, name := range job.Limits {
			s.jobs[job.Key].limits = append(s.jobs[job.Key].limits, s.limits[name])
		}
		s.hasDurations = s.hasDurations || plan.Takes(job) > 0
	}
	plan.OnEvents = func(events []event.Event) {
		for i := range events {
			s.add(&events[i])
		}
	}
	if err := plan.Run(ctx); err != nil {
		return nil, err
	}
	s.startOutages(plan.Until)
	s.releaseAll(plan.Until)
	return s, nil
}

// startOutages handles the outages that start by now. The scheduler reports interrupted
// runs only after the outage, but their slots are free from its start.
func (s *simulation) startOutages(now time.Time) {
	for ; len(s.outages) > 0 && !s.outages[0].From.After(now); s.outages = s.outages[1:] {
		s.releaseAll(s.outages[0].From)
		s.observer.outage(s.outages[0])
	}
}

func (s *simulation) releaseAll(at time.Time) {
	clear(s.holdsSlot)
	for _, pool := range s.pools {
		pool.change(at, -pool.running)
	}
	for _, limit := range s.limits {
		limit.change(at, -limit.running)
	}
}

func (s *simulation) add(e *event.Event) {
	s.startOutages(e.Time)
	s.observer.event(e)
	job := s.jobs[e.Job]
	switch e.Kind {
	case event.RunStarted:
		if e.Attempt > 1 {
			job.retries++
		} else {
			job.runs++
			job.worstWait = max(job.worstWait, e.Time.Sub(e.ScheduledAt))
		}
		s.holdsSlot[e.Run] = true
		job.pool.change(e.Time, +1)
		for _, limit := range job.limits {
			limit.start(e.Time)
		}
	case event.RunSucceeded, event.RunRetrying:
		s.release(job, e)
	case event.RunFailed:
		job.timedOut++ // A simulated run can fail only by timing out.
		s.release(job, e)
	case event.RunCancelled:
		job.replaced++
		s.release(job, e)
	case event.RunInterrupted:
		job.interrupted++
	case event.FireMissed:
		job.missed[e.Reason] += e.Count
	case event.FireSkipped:
		job.skipped[e.Reason] += e.Count
	}
}

// release frees a run's slot and limits, unless it was waiting for a retry or an outage has freed them.
func (s *simulation) release(job *jobTotals, e *event.Event) {
	if s.holdsSlot[e.Run] {
		delete(s.holdsSlot, e.Run)
		job.pool.change(e.Time, -1)
		for _, limit := range job.limits {
			limit.change(e.Time, -1)
		}
	}
}

func (u *usage) change(at time.Time, delta int) {
	if at.After(u.since) {
		lasted := at.Sub(u.since)
		u.slotSeconds += float64(u.running) * lasted.Seconds()
		if u.running >= u.size {
			u.full += lasted
		}
		u.since = at
	}
	u.running += delta
	u.peak = max(u.peak, u.running)
}
