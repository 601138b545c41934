package sqlite

import (
	"context"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

func (w *writer) putAudit(entry *model.AuditEntry) {
	const insert = `INSERT INTO audit VALUES (?1, ?2, ?3, ?4, ?5, ?6,
		?5 + coalesce((SELECT total FROM audit WHERE kind = ?1 ORDER BY id DESC LIMIT 1), 0))`
	runsql.WriteAudit(w.query(insert), entry).exec()
}

// Audit returns entries of the audit log, newest first.
func (h *History) Audit(ctx context.Context, filter store.AuditFilter) ([]model.AuditEntry, error) {
	query, args := runsql.AuditSearch(filter, `FROM audit WHERE `)
	const unused = "" // The query has no first parameter.
	found, err := readAll(ctx, h, runsql.ReadDocument[model.AuditEntry], strings.ReplaceAll(query, "$", "?"), append([]any{unused}, args...)...)
	return filter.Page(found), err
}

// OldestAudit returns a page of the audit entries of a kind, starting after the given id.
func (h *History) OldestAudit(ctx context.Context, kind model.AuditKind, after model.AuditID, limit int) ([]model.AuditEntry, error) {
	const query = `SELECT document FROM audit WHERE kind = ? AND id > ? ORDER BY id LIMIT ?`
	return readAll(ctx, h, runsql.ReadDocument[model.AuditEntry], query, int64(kind), int64(after), int64(limit))
}

func (s pruningStore) AuditUsage(ctx context.Context) (usages []pruning.AuditUsage, err error) {
	const query = `SELECT kind, (SELECT total FROM audit WHERE kind = ?1 ORDER BY id DESC LIMIT 1) - total + size, at
		FROM audit WHERE kind = ?1 ORDER BY id LIMIT 1`
	err = s.transact(ctx, beginRead, func(w *writer) {
		for kind := range model.AuditKinds {
			usages = append(usages, scanAll(w.query(query).Int(int64(kind)), pruning.ReadAuditUsage)...)
		}
	})
	return usages, err
}

func (s pruningStore) DeleteAudit(ctx context.Context, kind model.AuditKind, through model.AuditID) (err error) {
	const query = `DELETE FROM audit WHERE kind = ?1 AND id IN (SELECT id FROM audit WHERE kind = ?1 AND id <= ?2 ORDER BY id LIMIT ?3)`
	for more := true; more && err == nil; {
		err = s.deletePage(ctx, func(w *writer, limit int) {
			more = w.query(query).Int(int64(kind)).Int(int64(through)).Int(int64(limit)).exec()
		})
	}
	return err
}
