package storetest

import (
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// auditEntry returns the nth entry, which was made at n milliseconds.
func auditEntry(n int, kind model.AuditKind, job string) model.AuditEntry {
	return model.AuditEntry{ID: model.AuditID(n), Kind: kind, Time: at(n), Actor: "user alice", Action: "pause", Job: job}
}

func (s *subject) putAudit(entries ...model.AuditEntry) {
	s.Helper()
	s.commit(model.Changes{Audit: entries})
}

func (s *subject) audit(filter store.AuditFilter) []model.AuditEntry {
	s.Helper()
	if filter.Limit == 0 {
		filter.Limit = 10_000
	}
	entries, err := s.store.Audit(s.Context(), filter)
	s.must(err)
	return entries
}

func (s *subject) expectAudit(filter store.AuditFilter, want ...int) {
	s.Helper()
	var got []int
	for _, e := range s.audit(filter) {
		got = append(got, int(e.ID))
	}
	s.equal("audit entries", got, want)
}

func testAuditFields(s *subject) {
	full := filled[model.AuditEntry]()
	full.Kind = model.AuditRoutine
	unusual := auditEntry(1, model.AuditAdministrative, "a\x00'\"\\ $1 日本語")
	s.putAudit(unusual, full)
	s.restart()
	s.equal("entries", s.audit(store.AuditFilter{}), []model.AuditEntry{full, unusual})
	s.equal("a job's entries", s.audit(store.AuditFilter{Job: unusual.Job, Before: full.ID}), []model.AuditEntry{unusual})
}

func testAuditFilters(s *subject) {
	glob := auditEntry(4, model.AuditAdministrative, "x*")
	glob.IsGlob = true
	s.putAudit(auditEntry(1, model.AuditAdministrative, "a"), auditEntry(2, model.AuditRoutine, "a"), auditEntry(3, model.AuditRoutine, "b"))
	s.putAudit(glob, auditEntry(5, model.AuditAdministrative, ""), auditEntry(6, model.AuditRoutine, "a"))
	s.expectAudit(store.AuditFilter{}, 6, 5, 4, 3, 2, 1)
	s.expectAudit(store.AuditFilter{Limit: 2}, 6, 5)
	s.expectAudit(store.AuditFilter{Before: 5, Limit: 3}, 4, 3, 2)
	s.expectAudit(store.AuditFilter{Since: at(3)}, 6, 5, 4, 3)
	s.expectAudit(store.AuditFilter{Job: "a"}, 6, 4, 2, 1)
	s.expectAudit(store.AuditFilter{Job: "a", Before: 6, Since: at(2)}, 4, 2)
	s.expectAudit(store.AuditFilter{Job: "*"}, 4)
}

func testAuditIsFenced(s *subject) {
	old := s.epoch
	s.lead()
	err := s.store.Commit(s.Context(), old, &model.Changes{Audit: []model.AuditEntry{auditEntry(1, model.AuditRoutine, "a")}})
	s.equal("the error", err, store.ErrFenced)
	s.expectAudit(store.AuditFilter{})
}

func testAuditPruning(s *subject) {
	const last = 1300 // More than two pages of pruning.
	s.putAudit(auditEntry(1, model.AuditAdministrative, "a"), auditEntry(2, model.AuditAdministrative, "a"))
	var flood []model.AuditEntry
	for n := 3; n <= last; n++ {
		flood = append(flood, auditEntry(n, model.AuditRoutine, "a"))
	}
	s.putAudit(flood[:100]...)
	s.putAudit(flood[100:]...)
	size := flood[0].Size()

	s.prune(store.Retention{Before: at(10)})
	s.expectAudit(store.AuditFilter{Before: 12}, 11, 10, 2, 1)
	s.restart()
	s.prune(store.Retention{MaxSize: 20 * 3 * size})
	s.expectAudit(store.AuditFilter{}, last, last-1, last-2, 2, 1)
	s.prune(store.Retention{MaxSize: 20 * size, Before: at(last + 1)})
	s.expectAudit(store.AuditFilter{}, 2)

	// The size of a kind that was emptied starts from zero.
	s.putAudit(auditEntry(last+1, model.AuditRoutine, "a"))
	s.prune(store.Retention{MaxSize: 20 * size})
	s.expectAudit(store.AuditFilter{}, last+1, 2)
}

func testAuditCountsTowardsTheSizeLimit(s *subject) {
	const records = 40
	const recordBytes = 301
	var runs []model.Run
	for n := range records {
		runs = append(runs, record(n+1, "a", model.Succeeded, n))
	}
	s.put(runs...)
	keep := store.Retention{MaxSize: records * recordBytes}
	s.prune(keep)
	s.equal("records without an audit log", len(s.runs(store.RunFilter{})), records)
	s.putAudit(auditEntry(1, model.AuditAdministrative, "a"))
	s.prune(keep)
	s.equal("records with one audit entry", len(s.runs(store.RunFilter{})), records-1)
	s.expectAudit(store.AuditFilter{}, 1)
}
