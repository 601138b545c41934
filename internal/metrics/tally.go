package metrics

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	outcomeCount = 4
	bucketCount  = 9
)

func outcomes() [outcomeCount]event.Kind {
	return [...]event.Kind{event.RunSucceeded, event.RunFailed, event.RunCancelled, event.RunInterrupted}
}

// durationBounds are few, since each is a series for every job.
func durationBounds() [bucketCount]float64 {
	return [...]float64{.1, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600}
}

// tally is what one job's events add up to.
type tally struct {
	runs    [outcomeCount]uint64
	retries uint64
	lost    map[loss]int64

	// timed runs took seconds in all. Each bucket includes those before it.
	timed   uint64
	seconds float64
	buckets [bucketCount]uint64
}

// loss is a way for a time not to run.
type loss struct {
	kind   event.Kind
	reason event.Reason
}

func (t *tally) ended(e *event.Event) {
	kinds := outcomes()
	t.runs[slices.Index(kinds[:], e.Kind)]++
	// These may never have started, or have no known end.
	if e.Took == 0 && (e.Kind == event.RunCancelled || e.Kind == event.RunInterrupted) {
		return
	}
	took := e.Took.Seconds()
	t.timed++
	t.seconds += took
	for i, bound := range durationBounds() {
		if took <= bound {
			t.buckets[i]++
		}
	}
}

func (t *tally) lose(how loss, times int64) {
	if t.lost == nil {
		t.lost = make(map[loss]int64)
	}
	t.lost[how] += times
}

func (t *tally) add(other *tally) {
	for i, n := range other.runs {
		t.runs[i] += n
	}
	for i, n := range other.buckets {
		t.buckets[i] += n
	}
	for how, times := range other.lost {
		t.lose(how, times)
	}
	t.retries += other.retries
	t.timed += other.timed
	t.seconds += other.seconds
}

func (t *tally) clone() tally {
	c := *t
	c.lost = maps.Clone(t.lost)
	return c
}

// tallies returns a copy of each job's tally. If the scheduler has listed its
// jobs, those get one each, and no others.
func (m *Metrics) tallies(list *model.Answer) map[string]tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	if list != nil {
		m.keepOnly(list)
	}
	copies := make(map[string]tally, len(m.jobs)+1)
	for job, t := range m.jobs {
		copies[job] = t.clone()
	}
	if o := &m.other; list != nil && list.More || o.runs != [outcomeCount]uint64{} || o.retries > 0 || o.lost != nil {
		copies[OtherJobs] = o.clone()
	}
	return copies
}

func (m *Metrics) keepOnly(list *model.Answer) {
	old := m.jobs
	m.jobs = make(map[string]*tally, len(list.Jobs))
	for i := range list.Jobs {
		key := list.Jobs[i].Key
		if t := old[key]; t != nil {
			m.jobs[key] = t
			delete(old, key)
		}
		m.tallyOf(key)
	}
	for key, t := range old {
		if list.More && key > list.Jobs[len(list.Jobs)-1].Key {
			m.other.add(t)
		}
	}
}
