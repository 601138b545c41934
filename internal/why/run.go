package why

import (
	"context"
	"errors"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// explainRun explains the record that the query names. A time cannot identify it, because a backfill
// shares its scheduled time with other records.
func (e *explainer) explainRun(ctx context.Context, q client.WhyQuery) (client.Why, error) {
	id, ok := event.ParseRunID(q.Run)
	if !ok || !q.At.IsZero() || q.Trigger != "" {
		return client.Why{}, model.Refuse(model.Invalid, "run must be a run id, and cannot be combined with at or trigger")
	}
	if err := e.loadJob(ctx, q.Job); err != nil {
		return client.Why{}, err
	}
	e.chooseZone()
	record, err := e.History.Run(ctx, id)
	if errors.Is(err, store.ErrNoRun) || err == nil && (record.Job != q.Job || q.Partition != "" && record.Partition != q.Partition) {
		return client.Why{}, model.Refuse(model.NotFound, "history has no run %s of %s", id, q.Job)
	}
	if err != nil {
		return client.Why{}, err
	}
	why, err := e.explainRecord(ctx, &record, record.ScheduledAt)
	if err != nil {
		return why, err
	}
	return e.addUnkillable(ctx, why)
}
