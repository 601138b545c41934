package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// When the clock comes back from a jump, rewind withdraws the few future records
// that each position remembers, and closes the rest of the trigger's future.
// The steps that follow read all the missed and skipped records from the store, a
// page each. They withdraw the other future ones, and reopen their times.

// Withdrawal is the progress of that search. It is in the Ledger, so a restart continues it.
type Withdrawal struct {
	// After is the time that the clock came back to.
	After time.Time `json:"after"`
	// LastRun is the last id that had been given by then.
	LastRun event.RunID `json:"last_run,string"`
	// The next page has the newest records with this Status and an id below Before.
	Status Status      `json:"status"`
	Before event.RunID `json:"before,string"`
}

func (s *State) beginWithdrawal() {
	last := s.ledger.LastRun
	s.ledger.Withdrawal = Withdrawal{After: s.now, LastRun: last, Status: Missed, Before: last + 1}
}

// PendingWithdrawal reports which page the next step needs in Inputs.NotRun, if it needs one.
func (s *State) PendingWithdrawal() (Withdrawal, bool) {
	return s.ledger.Withdrawal, s.withdrawing()
}

func (s *State) withdrawing() bool { return s.ledger.Withdrawal.Status != "" }

// continueWithdrawal takes the page that PendingWithdrawal asked for. An empty page ends its status.
func (s *State) continueWithdrawal(page []Run) {
	w := &s.ledger.Withdrawal
	for i := range page {
		s.withdrawRecord(&page[i], w.After)
	}
	switch {
	case len(page) > 0:
		w.Before = page[len(page)-1].ID
	case w.Status == Missed:
		w.Status = Skipped
		w.Before = w.LastRun + 1
	default:
		*w = Withdrawal{}
	}
}

// withdrawRecord takes back the times of a record that its trigger has not passed since cameBack.
func (s *State) withdrawRecord(record *Run, cameBack time.Time) {
	if !record.LastAt.After(cameBack) || !record.StartedAt.IsZero() {
		return
	}
	t := s.triggerOfRecord(record)
	if t == nil || t.spec == nil || t.spec.Startup() {
		return // It is a request, which would not be scheduled again.
	}
	if t.spec.Relative() && t.Loaded.After(cameBack) {
		t.begin(s.now) // Its schedule began and ended in the future.
	}
	passed := later(cameBack, t.After)
	if !record.LastAt.After(passed) {
		return
	}
	gap := Gap{
		Run: record.ID, First: record.ScheduledAt, Last: record.LastAt, Count: record.Count,
		Status: record.Status, Reason: record.Reason, Why: record.Error,
	}
	if !s.trim(t, &gap, passed) {
		s.out.Changes.Withdrawn = append(s.out.Changes.Withdrawn, record.ID)
	}
	t.Closed = t.Closed.without(later(record.ScheduledAt, passed.Add(time.Millisecond)), record.LastAt)
	t.bind()
	s.save(t)
	if !t.removed() {
		s.sleep(t)
	}
}

func (s *State) triggerOfRecord(record *Run) *trigger {
	j := s.jobs[s.currentKey(record.Job)]
	if j == nil {
		return nil
	}
	i := slices.IndexFunc(j.triggers, func(t *trigger) bool { return t.ID == record.TriggerID })
	if i < 0 {
		return nil
	}
	return j.triggers[i]
}
