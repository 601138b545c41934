// Package core decides what runs and what goes on record. It has no clock,
// goroutine or I/O: time and results come in through Step, and a Batch goes
// out, which the caller commits and only then acts on.
package core

import (
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Identity says which engine a State belongs to.
type Identity struct {
	Node    string
	Session model.Session
	// Takeover says that it takes over from a scheduler that never stopped, so
	// `at: startup` does not fire, and a standby goes on.
	Takeover bool
	// Epoch tells this spell as a cluster's leader from every other. It is zero outside a cluster.
	Epoch int64
	// Server tells one start of a cluster's database server from another.
	Server string
	// LostThrough is not zero if the store may have lost commits that no node can
	// repeat. It is the number of the latest that any node has seen.
	LostThrough int64
	// ReportedSessions is not nil after a failover. It lists the nodes that have told what they know.
	ReportedSessions []model.Session
}

// State is the scheduler's memory between steps.
type State struct {
	Identity
	ledger model.Ledger
	cfg    *config.Config
	// next is a config to apply at the next step, with no announcement.
	next             *config.Config
	stopping, halted bool

	jobs    map[string]*job
	keys    []string // Of jobs, sorted; nil when that has to be done again.
	pools   []*pool  // By name, so that a step is repeatable.
	members []model.Member
	runs    map[event.RunID]*run
	// timers holds each waiter that has something to do at a known time.
	timers queue
	// hungry are the backlogs that need a page from the store.
	hungry []*backlog
	waitingMemory
	audience
	// lingering are the jobs that are removed or have a removed trigger.
	lingering map[string]*job
	sweepAt   time.Time
	// moving are the former keys under which the store still has data.
	moving map[string]*job

	// witnessedTimes are the times that nodes have reported during a restore, by trigger.
	witnessedTimes map[model.TriggerID][]time.Time

	// up is when this engine started, and now the time of the present step.
	up, now time.Time
	// firstCommit is the number of the commit with which it took the store over.
	firstCommit int64
	step
}

type job struct {
	model.JobRecord
	def      *config.Job // Nil while it is removed.
	data     json.RawMessage
	pool     *pool
	triggers []*trigger // Removed ones too.
	// runs are its unfinished runs, of which executing are with a node.
	runs      []*run
	executing int
	// waiting holds what is due while it runs.
	waiting queue
	// backlog and deadline are made when first needed.
	backlog  *backlog
	deadline *waiter
	// returning counts its triggers that could yet come back as merely late.
	returning int
	// rewound says that one of its triggers has closed stretches, and extended
	// that one was added at run time.
	rewound, extended bool
	listener          bool
	// formerKeys are the keys that it had before renames, while those are remembered.
	formerKeys []string
	// buildError is why the config does not allow it, if it was added at run time.
	buildError string
	// seen marks the jobs of a config while it is applied.
	seen  *config.Config
	dirty bool
}

// New returns the state that a store's snapshot describes.
func New(id Identity, from model.Snapshot) *State {
	s := &State{
		Identity:  id,
		ledger:    from.Ledger,
		jobs:      make(map[string]*job, len(from.Jobs)),
		members:   []model.Member{{Session: id.Session, Node: id.Node, Ready: true}},
		runs:      make(map[event.RunID]*run),
		lingering: make(map[string]*job),
		moving:    make(map[string]*job),
	}
	s.windowLimit = maxWindowBytes
	for _, state := range from.Jobs {
		j := &job{JobRecord: state}
		s.jobs[state.Key] = j
		if j.Queued > 0 {
			s.backlogOf(j).more = true
			s.feed(j.backlog)
		}
	}
	for _, state := range from.Jobs {
		if to := s.jobs[state.RenamedTo]; to != nil {
			to.formerKeys = append(to.formerKeys, state.Key)
		}
		if state.Moving {
			s.moving[state.Key] = s.jobs[state.Key]
		}
	}
	for _, data := range from.UserStates {
		s.job(data.Job).data = data.JSON
	}
	for _, p := range from.Positions {
		newTrigger(p, s.job(p.Job))
	}
	for _, record := range from.Running {
		r := s.track(s.job(record.Job), record)
		r.began = record.StartedAt
		if record.Session != 0 {
			r.job.executing++
		}
	}
	return s
}

// Rollback returns the state that the store has after the last step's commit
// failed and did not land. That step's inputs must be given again.
func (s *State) Rollback(from model.Snapshot) *State {
	fresh := New(s.Identity, from)
	fresh.next, fresh.stopping, fresh.halted, fresh.members = s.cfg, s.stopping, s.halted, s.members
	if from.Ledger.Commit >= s.firstCommit {
		fresh.up, fresh.now, fresh.firstCommit = s.up, s.now, s.firstCommit
		fresh.witnessedTimes = s.witnessedBefore
		fresh.ledger.TrustedTime, fresh.ledger.SinceClockJump = s.ledger.TrustedTime, s.ledger.SinceClockJump
	}
	for id, r := range fresh.runs {
		if old := s.runs[id]; old != nil && old.pool != nil && r.record.Session != 0 {
			r.occupy(fresh.pool(old.pool.name))
		}
	}
	return fresh
}

// NextWake returns when a step next has something to do, if nothing happens before.
func (s *State) NextWake() (time.Time, bool) {
	if len(s.hungry)+len(s.moving) > 0 || s.rewrittenBytes >= StepBytes || s.withdrawing() {
		return s.now, true
	}
	wake, ok := s.sweepAt, len(s.lingering) > 0 && !s.stopping
	if s.timers.Len() > 0 {
		if first := model.FromMillis(s.timers.entries[0].at); !ok || first.Before(wake) {
			wake, ok = first, true
		}
	}
	return wake, ok
}

func (s *State) job(key string) *job {
	j := s.jobs[key]
	if j == nil {
		j = &job{JobRecord: model.JobRecord{Key: key}}
		s.jobs[key], s.keys = j, nil
	}
	return j
}
