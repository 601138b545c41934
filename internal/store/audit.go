package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// AuditFilter selects entries of the audit log. A field with the zero value matches all entries.
type AuditFilter struct {
	// Job selects the entries for that key, and all entries that have a glob. The caller matches the globs.
	Job string
	// Since leaves out the entries from before it.
	Since time.Time
	// Before selects the entries with a smaller id.
	Before model.AuditID
	// Limit is required.
	Limit int
}

// Matches reports whether the filter selects the entry.
func (f *AuditFilter) Matches(e *model.AuditEntry) bool {
	return (f.Job == "" || e.IsGlob || e.Job == f.Job) && !e.Time.Before(f.Since) && (f.Before == 0 || e.ID < f.Before)
}

// Page sorts the entries that a store has found, removes duplicates, and applies the Limit.
func (f *AuditFilter) Page(found []model.AuditEntry) []model.AuditEntry {
	slices.SortFunc(found, func(a, b model.AuditEntry) int { return cmp.Compare(b.ID, a.ID) })
	found = slices.CompactFunc(found, func(a, b model.AuditEntry) bool { return a.ID == b.ID })
	return found[:min(len(found), f.Limit)]
}
