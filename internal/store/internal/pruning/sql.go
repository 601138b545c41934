package pruning

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// RecordColumns selects the last four fields of a record's [Item] from the table runs. JSON
// escapes the quotes in users' text, so the patterns match only the detail's own fields.
const RecordColumns = `scheduled_at, last_at, trigger_id <> 0, coalesce(detail LIKE '%"backfill":true%' OR detail LIKE '%"rerun":{%', false)`

// ReadItem reads one of the request's items from the columns for Run, FinishedAt and
// Bytes. For a record, the column for OutputBytes and the [RecordColumns] follow.
func (r Request) ReadItem(row runsql.Row) (Item, error) {
	item := Item{Job: r.Job, Kind: r.Kind, Run: event.RunID(row.Int(0)), FinishedAt: row.Int(1), Bytes: row.Int(2)}
	if !r.Kind.IsOutput() {
		item.OutputBytes = row.Int(3)
		item.ScheduledAt = row.Int(4)
		item.LastAt = row.Int(5)
		item.Scheduled = row.Bool(6)
		item.Backfill = row.Bool(7)
	}
	return item, nil
}

// ReadSpan reads the columns job, kind, first_at and last_at of the table pruned.
func ReadSpan(row runsql.Row) (Span, error) {
	return Span{Job: row.Text(0), Kind: SpanKind(row.Int(1)), First: row.Int(2), Last: row.Int(3)}, nil
}
