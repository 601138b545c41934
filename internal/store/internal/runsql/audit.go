package runsql

import (
	"cmp"
	"math"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// globJob is the value of audit.job for every entry that has a glob, so that one index finds them all.
const globJob = "*"

// WriteAudit writes the columns kind, id, at, job, size and document of the table audit.
func WriteAudit[W Writer[W]](w W, e *model.AuditEntry) W {
	job := e.Job
	if e.IsGlob {
		job = globJob
	}
	return w.Int(int64(e.Kind)).Int(int64(e.ID)).Int(e.Time.UnixMilli()).Text(job).Int(e.Size()).JSON(e)
}

// AuditSearch returns a query of documents for a filter. Its five parameters are args, numbered from $2. The query
// is the union of two index scans, and from is the start of each, up to the first condition of the filter.
func AuditSearch(filter store.AuditFilter, from string) (query string, args []any) {
	column := "kind"
	args = []any{int64(model.AuditAdministrative), int64(model.AuditRoutine)}
	if filter.Job != "" {
		column = "job"
		args = []any{filter.Job, globJob}
	}
	scan := func(value string) string {
		return `SELECT document FROM (SELECT document ` + from + column + ` = ` + value +
			` AND id < $4 AND at >= $5 ORDER BY id DESC LIMIT $6) found`
	}
	before := cmp.Or(int64(filter.Before), math.MaxInt64)
	return scan("$2") + ` UNION ALL ` + scan("$3"), append(args, before, CeilMillis(filter.Since), int64(filter.Limit))
}
