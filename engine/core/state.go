// Package core decides what runs and what goes on record. It has no clock,
// goroutine or I/O: time and results come in through Step, and a Batch goes
// out, which the caller commits and only then acts on.
package core

import (
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Inputs is what has happened since the last step.
type Inputs struct {
	// Elapsed is the time since the last step by a clock that cannot be set.
	Elapsed time.Duration
	// Config replaces the one in force. The first step needs one.
	Config   *config.Config
	Results  []Result
	Progress []Output
	// Stop means that nothing more may start.
	Stop bool
}

// Batch is what a step decided. It is valid until the next step.
type Batch struct {
	// Changes must be committed, if Dirty, before the rest is acted on.
	Changes Changes
	Dirty   bool
	Starts  []Start
	Events  []event.Event
}

// Identity says which engine a State belongs to.
type Identity struct {
	Node    string
	Session Session
}

// State is the scheduler's memory between steps.
type State struct {
	Identity
	ledger Ledger
	cfg    *config.Config
	// next is a config to apply at the next step, with no announcement.
	next     *config.Config
	stopping bool

	jobs  map[string]*job
	pools []*pool // By name, so that a step is repeatable.
	runs  map[event.RunID]*run
	// timers holds each trigger that has something to do at a known time.
	timers queue
	// lingering are the jobs that are removed or have a removed trigger.
	lingering map[string]*job
	sweepAt   time.Time

	// up is when this engine started, and now the time of the present step.
	up, now time.Time
	out     Batch
	touched []*trigger
	// queued are the triggers that joined a queue in this step.
	queued []*trigger
}

type job struct {
	JobState
	def      *config.Job // Nil while it is removed.
	pool     *pool
	triggers []*trigger // Removed ones too.
	running  int
	// waiting holds its due triggers while it runs.
	waiting queue
	// seen marks the jobs of a config while it is applied.
	seen *config.Config
}

type pool struct {
	name          string
	size, running int
	waiting       queue
}

// New returns the state that a store's snapshot describes.
func New(id Identity, from Snapshot) *State {
	s := &State{
		Identity:  id,
		ledger:    from.Ledger,
		jobs:      make(map[string]*job, len(from.Jobs)),
		runs:      make(map[event.RunID]*run),
		lingering: make(map[string]*job),
	}
	for _, state := range from.Jobs {
		s.jobs[state.Key] = &job{JobState: state}
	}
	for _, p := range from.Positions {
		newTrigger(p, s.job(p.Job))
	}
	for _, record := range from.Running {
		s.track(&run{record: record, job: s.job(record.Job)})
	}
	return s
}

// Reload returns the state that the store has after the last step's commit
// failed and did not land. That step's inputs must be given again.
func (s *State) Reload(from Snapshot) *State {
	fresh := New(s.Identity, from)
	fresh.next, fresh.stopping = s.cfg, s.stopping
	if from.Ledger.Session == s.Session {
		fresh.up, fresh.now = s.up, s.now
		fresh.ledger.Trusted, fresh.ledger.Doubted = s.ledger.Trusted, s.ledger.Doubted
	}
	for id, r := range fresh.runs {
		if old := s.runs[id]; old != nil && old.pool != nil {
			r.pool = fresh.pool(old.pool.name)
			r.pool.running++
		}
	}
	return fresh
}

// Step brings the state up to now.
func (s *State) Step(now time.Time, in Inputs) *Batch {
	last := s.now
	s.now = instant(now.UnixMilli())
	s.stopping = s.stopping || in.Stop
	s.reset()

	booting := s.ledger.Session != s.Session
	if booting {
		s.boot()
	}
	s.out.Changes.Outputs = append(s.out.Changes.Outputs, in.Progress...)
	for i := range in.Results {
		s.finish(&in.Results[i])
	}
	if in.Config != nil {
		s.apply(in.Config, booting)
		s.announce(booting)
	} else if s.next != nil {
		s.apply(s.next, booting)
	}
	s.watchClock(last, in.Elapsed, booting)
	if !s.stopping {
		s.wake()
		s.dispatch()
		s.sweep()
	}
	s.seal(booting || in.Stop)
	return &s.out
}

// NextWake returns when a step next has something to do, if nothing happens before.
func (s *State) NextWake() (time.Time, bool) {
	wake, ok := s.sweepAt, len(s.lingering) > 0
	if s.timers.Len() > 0 {
		if first := instant(s.timers.entries[0].at); !ok || first.Before(wake) {
			wake, ok = first, true
		}
	}
	return wake, ok && !s.stopping
}

// Running returns how many runs have no result yet.
func (s *State) Running() int { return len(s.runs) }

// reset empties the batch. Its lists are reused, unless a large load has left them large.
func (s *State) reset() {
	c := &s.out.Changes
	*c = Changes{Positions: emptied(c.Positions), Runs: emptied(c.Runs)}
	s.out.Starts, s.out.Events = emptied(s.out.Starts), emptied(s.out.Events)
	s.touched = emptied(s.touched)
}

func emptied[T any](list []T) []T {
	const worthKeeping = 4096
	if cap(list) > worthKeeping {
		return nil
	}
	return list[:0]
}

// seal completes the batch.
func (s *State) seal(force bool) {
	c := &s.out.Changes
	c.Positions = slices.Grow(c.Positions, len(s.touched))
	for _, t := range s.touched {
		t.dirty = false
		c.Positions = append(c.Positions, t.Position)
	}
	s.out.Dirty = force || len(c.Jobs)+len(c.Positions)+len(c.Runs)+len(c.Outputs)+
		len(c.ForgottenJobs)+len(c.ForgottenPositions) > 0
	if s.out.Dirty {
		s.ledger.Commit++
	}
	c.Ledger = s.ledger
}

// save has the trigger's position written with this step.
func (s *State) save(t *trigger) {
	if !t.dirty {
		t.dirty = true
		s.touched = append(s.touched, t)
	}
}

func (s *State) saveJob(j *job) {
	s.out.Changes.Jobs = append(s.out.Changes.Jobs, j.JobState)
}

// emit adds an event, and returns it for the caller to fill in.
func (s *State) emit(kind event.Kind, job, trigger string) *event.Event {
	s.out.Events = append(s.out.Events, event.Event{Time: s.now, Kind: kind, Job: job, Trigger: trigger})
	return &s.out.Events[len(s.out.Events)-1]
}

func (s *State) job(key string) *job {
	j := s.jobs[key]
	if j == nil {
		j = &job{JobState: JobState{Key: key}}
		s.jobs[key] = j
	}
	return j
}

func (s *State) pool(name string) *pool {
	i, found := slices.BinarySearchFunc(s.pools, name, func(p *pool, name string) int {
		return strings.Compare(p.name, name)
	})
	if !found {
		s.pools = slices.Insert(s.pools, i, &pool{name: name})
	}
	return s.pools[i]
}
