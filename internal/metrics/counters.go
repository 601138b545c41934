package metrics

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// outcomeKinds are the events that end a run.
var outcomeKinds = [...]event.Kind{event.RunSucceeded, event.RunSkipped, event.RunFailed, event.RunCancelled, event.RunInterrupted}

// durationBounds are the histogram's buckets in seconds. They are few, because each adds a series for every job.
var durationBounds = [...]float64{.1, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600}

// jobCounters are the counters of one job.
type jobCounters struct {
	runs    [len(outcomeKinds)]uint64
	retries uint64
	notRun  map[notRunCause]int64

	// These are the histogram of durations. Its buckets are cumulative.
	durationCount uint64
	durationSum   float64
	buckets       [len(durationBounds)]uint64
}

// notRunCause says why a scheduled time was missed or skipped.
type notRunCause struct {
	kind   event.Kind
	reason event.Reason
}

func (c *jobCounters) addRun(e *event.Event) {
	c.runs[slices.Index(outcomeKinds[:], e.Kind)]++
	// Such a run may never have started, or its end time may be unknown.
	if e.Took == 0 && (e.Kind == event.RunCancelled || e.Kind == event.RunInterrupted) {
		return
	}
	took := e.Took.Seconds()
	c.durationCount++
	c.durationSum += took
	for i, bound := range durationBounds {
		if took <= bound {
			c.buckets[i]++
		}
	}
}

func (c *jobCounters) addNotRun(cause notRunCause, times int64) {
	if c.notRun == nil {
		c.notRun = make(map[notRunCause]int64)
	}
	c.notRun[cause] += times
}

func (c *jobCounters) add(other *jobCounters) {
	for i, n := range other.runs {
		c.runs[i] += n
	}
	for i, n := range other.buckets {
		c.buckets[i] += n
	}
	for cause, times := range other.notRun {
		c.addNotRun(cause, times)
	}
	c.retries += other.retries
	c.durationCount += other.durationCount
	c.durationSum += other.durationSum
}

func (c *jobCounters) clone() jobCounters {
	copied := *c
	copied.notRun = maps.Clone(c.notRun)
	return copied
}

// copyCounters returns a copy of each job's counters. If snapshot is not nil, it
// decides which jobs have their own counters.
func (m *Metrics) copyCounters(snapshot *service.Snapshot) map[string]jobCounters {
	m.mu.Lock()
	defer m.mu.Unlock()
	if snapshot != nil {
		m.keepOnly(snapshot)
	}
	copies := make(map[string]jobCounters, len(m.jobs)+1)
	for job, c := range m.jobs {
		copies[job] = c.clone()
	}
	other := &m.other
	used := other.runs != [len(outcomeKinds)]uint64{} || other.retries > 0 || other.notRun != nil
	if used || (snapshot != nil && snapshot.MoreJobs) {
		copies[OtherJobs] = other.clone()
	}
	return copies
}

// keepOnly drops the counters of removed jobs, and merges those of jobs past MaxJobs into OtherJobs.
func (m *Metrics) keepOnly(snapshot *service.Snapshot) {
	old := m.jobs
	m.jobs = make(map[string]*jobCounters, len(snapshot.Jobs))
	for i := range snapshot.Jobs {
		key := snapshot.Jobs[i].Key
		if c := old[key]; c != nil {
			m.jobs[key] = c
			delete(old, key)
		}
		m.countersOf(key) // A job that has not run yet gets counters at zero.
	}
	for key, c := range old {
		if snapshot.MoreJobs && key > snapshot.Jobs[len(snapshot.Jobs)-1].Key {
			m.other.add(c)
		}
	}
}
