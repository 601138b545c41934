package memory

import (
	"context"
	"slices"
	"sort"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// auditList holds the audit entries of one kind, in the order of their ids.
type auditList struct {
	entries []model.AuditEntry
	bytes   int64
}

func (l *auditList) add(e *model.AuditEntry) {
	l.entries = append(l.entries, *e)
	l.bytes += e.Size()
}

// countThrough returns the number of entries whose id is at most the given one.
func (l *auditList) countThrough(id model.AuditID) int {
	return sort.Search(len(l.entries), func(i int) bool { return l.entries[i].ID > id })
}

// Audit returns entries of the audit log, newest first.
func (s *Store) Audit(ctx context.Context, filter store.AuditFilter) ([]model.AuditEntry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var found []model.AuditEntry
	for _, list := range s.audit {
		limit := len(found) + filter.Limit
		for i := len(list.entries) - 1; i >= 0 && len(found) < limit; i-- {
			if filter.Matches(&list.entries[i]) {
				found = append(found, list.entries[i])
			}
		}
	}
	return filter.Page(found), ctx.Err()
}

func (s pruningStore) AuditUsage(ctx context.Context) (usages []pruning.AuditUsage, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, list := range s.audit {
		if len(list.entries) > 0 {
			first := &list.entries[0]
			usages = append(usages, pruning.AuditUsage{Kind: first.Kind, Bytes: list.bytes, FirstAt: first.Time.UnixMilli()})
		}
	}
	return usages, ctx.Err()
}

func (s pruningStore) OldestAudit(ctx context.Context, kind model.AuditKind, after model.AuditID, limit int) ([]model.AuditEntry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	list := &s.audit[kind]
	rest := list.entries[list.countThrough(after):]
	return slices.Clone(rest[:min(len(rest), limit)]), ctx.Err()
}

func (s pruningStore) DeleteAudit(ctx context.Context, kind model.AuditKind, through model.AuditID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := &s.audit[kind]
	count := list.countThrough(through)
	for i := range count {
		list.bytes -= list.entries[i].Size()
	}
	clear(list.entries[:count])
	list.entries = list.entries[count:]
	return ctx.Err()
}
