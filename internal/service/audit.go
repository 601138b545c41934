package service

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// recordTimeout is how long a reload or a stop waits for its audit entry.
const recordTimeout = 2 * time.Second

// RecordAction adds an audit entry for an action that the node carries out itself. It returns no error, because an
// operator must be able to reload or stop a node whose store is down.
func (s *Service) RecordAction(ctx context.Context, verb model.Verb) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	_, _ = s.scheduler.Do(ctx, model.Command{Verb: verb})
}

// Audit returns a page of the audit log. The query must have a Limit.
func (h *History) Audit(ctx context.Context, q client.AuditQuery) (client.AuditPage, error) {
	const idBase = 32
	// The extra entry shows whether there is another page.
	filter := store.AuditFilter{Job: q.Job, Since: q.Since, Limit: q.Limit + 1}
	if q.After != "" {
		id, err := strconv.ParseInt(q.After, idBase, 64)
		if err != nil || id <= 0 {
			return client.AuditPage{}, Invalidf("after must be the value of next in the previous page")
		}
		filter.Before = model.AuditID(id)
	}
	entries, err := searchAudit(ctx, h.store, filter, func(e *model.AuditEntry) bool {
		return q.Job == "" || config.MatchGlob(e.Job, q.Job)
	})
	namesJob := slices.ContainsFunc(entries, func(e model.AuditEntry) bool { return e.Job == q.Job })
	if err == nil && q.Job != "" && q.After == "" && !namesJob {
		err = h.checkKnown(ctx, q.Job, "")
	}
	if err != nil {
		return client.AuditPage{}, err
	}
	var page client.AuditPage
	if len(entries) > q.Limit {
		entries = entries[:q.Limit]
		page.Next = strconv.FormatInt(int64(entries[q.Limit-1].ID), idBase)
	}
	page.Entries = convert.AuditEntries(entries)
	return page, nil
}

// searchAudit returns up to filter.Limit of the entries that match both the filter and the test.
func searchAudit(ctx context.Context, history store.History, filter store.AuditFilter, test func(*model.AuditEntry) bool) ([]model.AuditEntry, error) {
	const laterPageSize = 1000
	var found []model.AuditEntry
	limit := filter.Limit
	for {
		page, err := history.Audit(ctx, filter)
		if err != nil {
			return nil, err
		}
		for i := range page {
			if len(found) < limit && test(&page[i]) {
				found = append(found, page[i])
			}
		}
		if len(found) == limit || len(page) < filter.Limit {
			return found, nil
		}
		filter.Before = page[len(page)-1].ID
		filter.Limit = laterPageSize
	}
}
