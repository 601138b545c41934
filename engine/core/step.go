package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Inputs is what has happened since the last step.
type Inputs struct {
	// Elapsed is the time since the last step by a clock that cannot be set.
	Elapsed time.Duration
	// Config replaces the one in force. The first step needs one.
	Config *config.Config
	// Members replaces the engines that can take runs, if it is not nil. At first
	// there is only this one.
	Members []model.Member
	// Claims are the offered runs that other nodes have begun.
	Claims   []model.Ticket
	Results  []model.Result
	Progress []model.Output
	Commands []model.Command
	// ExternalEvents are events from outside the core, for the listeners. They are not published again.
	ExternalEvents []event.Event
	// ReportedRuns are the runs that nodes tell of after a failover. Behind says that
	// the cluster's inbox has more than these inputs, so a restore cannot end yet.
	ReportedRuns []ReportedRun
	MoreReports  bool
	// Stop means that nothing more may start, but for listeners. Halt stops those too.
	Stop, Halt bool
	// ForceCommit makes the batch Dirty, for a caller that has more to put in its transaction.
	ForceCommit bool

	// Pages and Moves are what the store has just said to Wants and PendingMoves.
	// Found are the records that those moves and the commands name by id or key.
	Pages []Page
	Moves []Move
	Found []model.Run
	// WithdrawalPage is the page that PendingWithdrawal asked for.
	WithdrawalPage []model.Run
}

// Batch is what a step decided. It is valid until the next step.
type Batch struct {
	// Changes must be committed, if Dirty, before the rest is acted on.
	Changes     model.Changes
	NeedsCommit bool
	Starts      []model.Start
	Cancels     []model.Cancel
	Audits      []Audit
	Events      []event.Event
	// Replies answer the Commands, in order.
	Replies []model.Reply
}

// step is what lasts only for one step.
type step struct {
	out Batch
	// touched and touchedJobs have to be written.
	touched     []*trigger
	touchedJobs []*job
	// queued have joined a queue.
	queued []*waiter
	// witnessedBefore is witnessedTimes as the last commit left it.
	witnessedBefore map[model.TriggerID][]time.Time
	// heard is how many of the events the listeners have had.
	heard int
	// rewrittenBytes is the size of the records that mayRewrite has allowed.
	rewrittenBytes int
}

// Step brings the state up to now.
func (s *State) Step(now time.Time, in Inputs) *Batch {
	last := s.now
	s.now = model.FromMillis(now.UnixMilli())
	s.stopping, s.halted = s.stopping || in.Stop || in.Halt, s.halted || in.Halt
	s.reset()
	s.witnessedBefore = maps.Clone(s.witnessedTimes)
	if in.Members != nil {
		s.members = in.Members
	}

	booting := s.firstCommit == 0
	if booting {
		s.boot()
	}
	s.fill(in.Pages)
	known := newKnownRequests(in.Found)
	for i := range in.Moves {
		s.applyMove(&in.Moves[i], known)
	}
	if in.Config != nil {
		s.apply(in.Config, booting)
		s.announce(booting)
	} else if s.next != nil {
		s.apply(s.next, booting)
	}
	if s.withdrawing() {
		s.continueWithdrawal(in.WithdrawalPage)
	}
	s.watchClock(last, in.Elapsed, booting)
	if booting && s.ledger.Restored {
		s.beginRestore()
	}
	if s.ledger.Restored {
		s.adoptWitnessed(in.ReportedRuns, known)
	}
	// Commands come before anything else can change what the store said of their requests.
	s.obey(in.Commands, known)

	s.out.Changes.Outputs = append(s.out.Changes.Outputs, in.Progress...)
	for _, ticket := range in.Claims {
		s.claimed(ticket)
	}
	for i := range in.Results {
		s.finish(&in.Results[i])
	}
	if in.Members != nil || booting {
		s.regroup()
	}
	if booting {
		s.repeatCancels()
		s.requestAudits()
	}
	for i := range in.ExternalEvents {
		s.tell(&in.ExternalEvents[i])
	}
	s.sweep()
	restoring := s.ledger.Restored
	if restoring && !in.MoreReports {
		s.finishRestore()
	}
	for again := true; again; again = s.hear() {
		if !s.ledger.Restored {
			s.wake()
			s.dispatch()
		}
	}
	s.seal(booting || restoring || in.Stop || in.ForceCommit || len(in.Commands) > 0)
	s.limitMemory()
	return &s.out
}

// boot takes the store over.
func (s *State) boot() {
	s.noteFailover()
	s.up, s.ledger.Session, s.firstCommit = s.now, s.Session, s.ledger.Commit+1
	s.ledger.Standby = s.ledger.Standby && s.Takeover
	// Ids leave as idempotency keys, so neither another store nor a restored
	// backup of this one may hand out the same ones.
	if s.ledger.LastRun == 0 {
		s.ledger.LastRun = event.FirstRunID + event.RunID(s.Session>>4)
	} else {
		s.ledger.LastRun += event.RunID(uint32(s.Session))
	}
}

func (s *State) newRunID() event.RunID {
	s.ledger.LastRun++
	return s.ledger.LastRun
}

// reset empties the batch. Its lists are reused, unless a large load has left them large.
func (s *State) reset() {
	c := &s.out.Changes
	*c = model.Changes{Jobs: emptied(c.Jobs), Positions: emptied(c.Positions), Runs: emptied(c.Runs)}
	s.out.Starts, s.out.Events = emptied(s.out.Starts), emptied(s.out.Events)
	s.out.Cancels, s.out.Replies = nil, nil
	s.out.Audits = nil
	s.rewrittenBytes = 0
	s.touched, s.touchedJobs, s.heard = emptied(s.touched), emptied(s.touchedJobs), 0
}

func emptied[T any](list []T) []T {
	const worthKeeping = 4096
	if cap(list) > worthKeeping {
		return nil
	}
	clear(list) // The items may point to large inputs or output.
	return list[:0]
}

// seal completes the batch.
func (s *State) seal(force bool) {
	c := &s.out.Changes
	c.Jobs = slices.Grow(c.Jobs, len(s.touchedJobs))
	for _, j := range s.touchedJobs {
		j.dirty = false
		c.Jobs = append(c.Jobs, j.JobRecord)
	}
	c.Positions = slices.Grow(c.Positions, len(s.touched))
	for _, t := range s.touched {
		t.dirty = false
		c.Positions = append(c.Positions, t.Position)
	}
	s.out.NeedsCommit = force || !c.Empty()
	if s.out.NeedsCommit {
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
	if !j.dirty {
		j.dirty = true
		s.touchedJobs = append(s.touchedJobs, j)
	}
}

func (s *State) write(record *model.Run) {
	s.out.Changes.Runs = append(s.out.Changes.Runs, *record)
}

// emit adds an event, and returns it for the caller to fill in.
func (s *State) emit(kind event.Kind, job, trigger string) *event.Event {
	s.out.Events = append(s.out.Events, event.Event{Time: s.now, Kind: kind, Job: job, Trigger: trigger})
	return &s.out.Events[len(s.out.Events)-1]
}

func (s *State) emitRun(kind event.Kind, record *model.Run) *event.Event {
	e := s.emit(kind, record.Job, record.Trigger)
	e.Run, e.ScheduledAt, e.Attempt, e.Node = record.ID, record.ScheduledAt, record.Attempt, record.Node
	e.Reason, e.Error = record.Reason, record.Error
	return e
}
