package metrics

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// outcomeKinds are the events that end a run.
var outcomeKinds = [...]event.Kind{event.RunSucceeded, event.RunFailed, event.RunCancelled, event.RunInterrupted}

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

func (t *jobCounters) addRun(e *event.Event) {
	t.runs[slices.Index(outcomeKinds[:], e.Kind)]++
	// Such a run may never have started, or its end time may be unknown.
	if e.Took == 0 && (e.Kind == event.RunCancelled || e.Kind == event.RunInterrupted) {
		return
	}
	took := e.Took.Seconds()
	t.durationCount++
	t.durationSum += took
	for i, bound := range durationBounds {
		if took <= bound {
			t.buckets[i]++
		}
	}
}

func (t *jobCounters) addNotRun(cause notRunCause, times int64) {
	if t.notRun == nil {
		t.notRun = make(map[notRunCause]int64)
	}
	t.notRun[cause] += times
}

func (t *jobCounters) add(other *jobCounters) {
	for i, n := range other.runs {
		t.runs[i] += n
	}
	for i, n := range other.buckets {
		t.buckets[i] += n
	}
	for cause, times := range other.notRun {
		t.addNotRun(cause, times)
	}
	t.retries += other.retries
	t.durationCount += other.durationCount
	t.durationSum += other.durationSum
}

func (t *jobCounters) clone() jobCounters {
	c := *t
	c.notRun = maps.Clone(t.notRun)
	return c
}

// copyCounters returns a copy of each job's counters. If there is a snapshot, exactly its jobs get their own counters.
func (m *Metrics) copyCounters(snapshot *service.Snapshot) map[string]jobCounters {
	m.mu.Lock()
	defer m.mu.Unlock()
	if snapshot != nil {
		m.keepOnly(snapshot)
	}
	copies := make(map[string]jobCounters, len(m.jobs)+1)
	for job, t := range m.jobs {
		copies[job] = t.clone()
	}
	o := &m.other
	used := o.runs != [len(outcomeKinds)]uint64{} || o.retries > 0 || o.notRun != nil
	if used || (snapshot != nil && snapshot.MoreJobs) {
		copies[OtherJobs] = o.clone()
	}
	return copies
}

// keepOnly drops the counters of removed jobs, and merges those of jobs past MaxJobs into OtherJobs.
func (m *Metrics) keepOnly(snapshot *service.Snapshot) {
	old := m.jobs
	m.jobs = make(map[string]*jobCounters, len(snapshot.Jobs))
	for i := range snapshot.Jobs {
		key := snapshot.Jobs[i].Key
		if t := old[key]; t != nil {
			m.jobs[key] = t
			delete(old, key)
		}
		m.countersOf(key)
	}
	for key, t := range old {
		if snapshot.MoreJobs && key > snapshot.Jobs[len(snapshot.Jobs)-1].Key {
			m.other.add(t)
		}
	}
}
