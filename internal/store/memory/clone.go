package memory

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Clone returns an independent copy of the store, to simulate a backup or a replica.
func (s *Store) Clone() *Store {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c := New()
	c.epoch = s.epoch
	c.ledger = s.ledger
	for _, record := range s.jobs {
		c.putJobRecord(*record)
	}
	for _, position := range s.positions {
		c.putPosition(*position)
	}
	maps.Copy(c.userStates, s.userStates)
	for job, stamps := range s.files {
		c.files[job] = maps.Clone(stamps)
	}
	s.records.all.Ascend(func(e entry) bool {
		c.records.put(e.record.run)
		c.records.setOutput(c.records.get(e.id), e.record.output)
		return true
	})
	for job, spans := range s.pruned {
		c.pruned[job] = slices.Clone(spans)
	}
	for kind, list := range s.audit {
		c.audit[kind] = auditList{entries: slices.Clone(list.entries), bytes: list.bytes}
	}
	s.joins.byKey.Ascend(func(row model.JoinRow) bool {
		c.joins.put(row)
		return true
	})
	maps.Copy(c.keys.entries, s.keys.entries)
	s.keys.ended.Ascend(func(current keyEntry) bool {
		c.keys.ended.ReplaceOrInsert(current)
		return true
	})
	return c
}

// Ledger returns the ledger of the latest commit.
func (s *Store) Ledger() model.Ledger {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.ledger
}
