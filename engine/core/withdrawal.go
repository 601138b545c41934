package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// When the clock comes back from a jump, rewind withdraws the few future records
// that each position remembers, and closes the rest of the trigger's future.
// The steps that follow read all the missed and skipped records from the store, a
// page each. They withdraw the other future ones, and reopen their times.

func (s *State) beginWithdrawal() {
	last := s.ledger.LastRun
	s.ledger.Withdrawal = model.Withdrawal{After: s.now, LastRun: last, Status: model.Missed, Before: last + 1}
}

// PendingWithdrawal reports which page the next step needs in Inputs.NotRun, if it needs one.
func (s *State) PendingWithdrawal() (model.Withdrawal, bool) {
	return s.ledger.Withdrawal, s.withdrawing()
}

func (s *State) withdrawing() bool { return s.ledger.Withdrawal.Status != "" }

// continueWithdrawal takes the page that PendingWithdrawal asked for. An empty page ends its status.
func (s *State) continueWithdrawal(page []model.Run) {
	w := &s.ledger.Withdrawal
	for i := range page {
		s.withdrawRecord(&page[i], w.After)
	}
	switch {
	case len(page) > 0:
		w.Before = page[len(page)-1].ID
	case w.Status == model.Missed:
		w.Status = model.Skipped
		w.Before = w.LastRun + 1
	default:
		*w = model.Withdrawal{}
	}
}

// withdrawRecord takes back the times of a record that its trigger has not passed since cameBack.
func (s *State) withdrawRecord(record *model.Run, cameBack time.Time) {
	if !record.LastAt.After(cameBack) || !record.StartedAt.IsZero() {
		return
	}
	t := s.triggerOfRecord(record)
	if t == nil || t.spec == nil || t.spec.Startup() {
		return // It is a request, which would not be scheduled again.
	}
	if t.spec.Relative() && t.LoadedAt.After(cameBack) {
		t.begin(s.now) // Its schedule began and ended in the future.
	}
	passed := later(cameBack, t.After)
	if !record.LastAt.After(passed) {
		return
	}
	gap := model.Gap{
		Run: record.ID, First: record.ScheduledAt, Last: record.LastAt, Count: record.Count,
		Status: record.Status, Reason: record.Reason, Message: record.Error,
	}
	if !s.trim(t, &gap, passed) {
		s.out.Changes.Withdrawn = append(s.out.Changes.Withdrawn, record.ID)
	}
	t.Closed = t.Closed.Without(later(record.ScheduledAt, passed.Add(time.Millisecond)), record.LastAt)
	t.bind()
	s.save(t)
	if !t.removed() {
		s.sleep(t)
	}
}

func (s *State) triggerOfRecord(record *model.Run) *trigger {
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
