package pruning

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// auditDivisor gives each kind of audit entry at most 1/auditDivisor of the size limit.
const auditDivisor = 20

// AuditUsage describes the audit entries of one kind.
type AuditUsage struct {
	Kind  model.AuditKind
	Bytes int64
	// FirstAt is the time of the entry with the smallest id.
	FirstAt int64
}

// ReadAuditUsage reads a row that has the fields of [AuditUsage].
func ReadAuditUsage(row runsql.Row) (AuditUsage, error) {
	return AuditUsage{Kind: model.AuditKind(row.Int(0)), Bytes: row.Int(1), FirstAt: row.Int(2)}, nil
}

// AuditLog is what a [Pruner] needs from a store's audit log. No method may block commits for long.
type AuditLog interface {
	// AuditUsage returns the usage of each kind that has entries. Its cost must not depend on their number.
	AuditUsage(ctx context.Context) ([]AuditUsage, error)
	// OldestAudit returns up to limit entries of a kind, in the order of their ids, starting after the given id.
	OldestAudit(ctx context.Context, kind model.AuditKind, after model.AuditID, limit int) ([]model.AuditEntry, error)
	// DeleteAudit deletes the entries of a kind, up to and including the given id.
	DeleteAudit(ctx context.Context, kind model.AuditKind, through model.AuditID) error
}

func auditBytes(usages []AuditUsage) (total int64) {
	for _, usage := range usages {
		total += usage.Bytes
	}
	return total
}

// pruneAudit deletes the oldest entries of a kind until the rest are within the limits. It updates usage.Bytes.
func (p *Pruner) pruneAudit(ctx context.Context, usage *AuditUsage, before, maxSize int64) error {
	mustDelete := func(at int64) bool {
		expired := usage.Kind == model.AuditRoutine && at < before
		return expired || maxSize > 0 && usage.Bytes > maxSize/auditDivisor
	}
	for more := mustDelete(usage.FirstAt); more; {
		page, err := p.store.OldestAudit(ctx, usage.Kind, 0, pageItems)
		if err != nil {
			return err
		}
		count := 0
		for count < len(page) && usage.Bytes > 0 && mustDelete(page[count].Time.UnixMilli()) {
			usage.Bytes -= page[count].Size()
			count++
		}
		if count == 0 {
			return nil
		}
		if err := p.store.DeleteAudit(ctx, usage.Kind, page[count-1].ID); err != nil {
			return err
		}
		more = count == pageItems
	}
	return nil
}
