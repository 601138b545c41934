package pruning

import (
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// RecordColumns selects the last four fields of a record's [Item] from the table runs. JSON
// escapes the quotes in users' text, so the patterns match only the detail's own fields.
const RecordColumns = `scheduled_at, last_at, trigger_id <> 0, coalesce(detail LIKE '%"backfill":true%' OR detail LIKE '%"rerun":{%', false)`

// ReadItem reads one of the request's items from the columns for Run, FinishedAt, Bytes and
// Partition. For a record, the column for OutputBytes and the [RecordColumns] follow.
func (r Request) ReadItem(row runsql.Row) (Item, error) {
	job, _ := model.SplitPartitionKey(r.History)
	item := Item{Job: job, Kind: r.Kind, Run: event.RunID(row.Int(0)), FinishedAt: row.Int(1), Bytes: row.Int(2), Partition: row.Text(3)}
	if !r.Kind.IsOutput() {
		item.OutputBytes = row.Int(4)
		item.ScheduledAt = row.Int(5)
		item.LastAt = row.Int(6)
		item.Scheduled = row.Bool(7)
		item.Backfill = row.Bool(8)
	}
	return item, nil
}

// PartitionColumns are the columns of the table partition_usage, and PartitionColumnCount is their number.
const (
	PartitionColumns     = `job, name, review_at, version, items_0, bytes_0, items_1, bytes_1, items_2, bytes_2, items_3, bytes_3`
	PartitionColumnCount = 12
)

// ReadPartitionUsage reads the [PartitionColumns], and then HasJobRecord. It does not set OldestEnd.
func ReadPartitionUsage(row runsql.Row) (PartitionUsage, error) {
	usage := PartitionUsage{Review: Review{Key: model.PartitionKey(row.Text(0), row.Text(1)), At: row.Int(2), Version: row.Int(3)}}
	for kind := range usage.Tallies {
		usage.Tallies[kind] = Tally{Count: row.Int(4 + 2*kind), Bytes: row.Int(5 + 2*kind)}
	}
	usage.HasJobRecord = row.Bool(PartitionColumnCount)
	return usage, nil
}

// ReadShare reads a partition's job and name, and then its items and bytes of one kind.
func ReadShare(row runsql.Row) (Share, error) {
	return Share{History: model.PartitionKey(row.Text(0), row.Text(1)), Tally: Tally{Count: row.Int(2), Bytes: row.Int(3)}}, nil
}

// ReadSpan reads the columns job, kind, first_at and last_at of the table pruned.
func ReadSpan(row runsql.Row) (Span, error) {
	return Span{Job: row.Text(0), Kind: SpanKind(row.Int(1)), First: row.Int(2), Last: row.Int(3)}, nil
}
