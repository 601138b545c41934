package postgres

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

func (t *transaction) putAudit(entries []model.AuditEntry) {
	addBulk(t, entries, `INSERT INTO sidereal.audit SELECT $1, e.*, sum(size) OVER (PARTITION BY kind ORDER BY id) + coalesce(
			(SELECT total FROM sidereal.audit WHERE scheduler = $1 AND kind = e.kind ORDER BY id DESC LIMIT 1), 0)
		FROM unnest($2::integer[], $3::bigint[], $4::bigint[], $5::text[], $6::bigint[], $7::text[]) e (kind, id, at, job, size, document)`,
		func(a *columnArrays, e *model.AuditEntry) { runsql.WriteAudit(a, e) })
}

// Audit returns entries of the audit log, newest first.
func (h *History) Audit(ctx context.Context, filter store.AuditFilter) ([]model.AuditEntry, error) {
	filter.Job = encodeText(filter.Job)
	query, args := runsql.AuditSearch(filter, `FROM sidereal.audit WHERE scheduler = $1 AND `)
	found, err := readAll(ctx, h, runsql.ReadDocument[model.AuditEntry], query, args...)
	return filter.Page(found), err
}

// OldestAudit returns a page of the audit entries of a kind, starting after the given id.
func (h *History) OldestAudit(ctx context.Context, kind model.AuditKind, after model.AuditID, limit int) ([]model.AuditEntry, error) {
	const query = `SELECT document FROM sidereal.audit WHERE scheduler = $1 AND kind = $2 AND id > $3 ORDER BY id LIMIT $4`
	return readAll(ctx, h, runsql.ReadDocument[model.AuditEntry], query, int64(kind), int64(after), limit)
}

func (s pruningStore) AuditUsage(ctx context.Context) (usages []pruning.AuditUsage, err error) {
	const ofKind = ` FROM sidereal.audit WHERE scheduler = $1 AND kind = $2 ORDER BY id`
	const query = `SELECT kind, (SELECT total` + ofKind + ` DESC LIMIT 1) - total + size, at` + ofKind + ` LIMIT 1`
	t := s.begin(beginRead)
	for kind := range model.AuditKinds {
		collect(t.scopedQuery(query, int64(kind)), &usages, pruning.ReadAuditUsage)
	}
	err = t.commit(ctx)
	return usages, err
}

func (s pruningStore) DeleteAudit(ctx context.Context, kind model.AuditKind, through model.AuditID) error {
	t := s.begin(beginWrite)
	t.scopedQuery(`DELETE FROM sidereal.audit WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM sidereal.audit WHERE scheduler = $1 AND kind = $2 AND id <= $3 ORDER BY id))`, int64(kind), int64(through))
	return t.commit(ctx)
}
