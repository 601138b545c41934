package core

import "time"

// BeforeRestore returns a time before the restore that is in progress, or that the first step will begin.
// It reports false if there is none.
func (s *State) BeforeRestore() (time.Time, bool) {
	if s.firstCommit == 0 {
		return s.ledger.LatestTime, s.ledger.Restored
	}
	return justBefore(s.ledger.RestoredAt), s.ledger.Restored
}
