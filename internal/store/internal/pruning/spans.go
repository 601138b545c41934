package pruning

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// SpanKind names a field of [store.Pruned]. The values are stored.
type SpanKind int

// The kinds of span.
const (
	AnySpan SpanKind = iota
	SucceededSpan
	BackfilledSpan
)

// Span is the stored form of one field of a job's [store.Pruned].
type Span struct {
	// Job is a job's key or a [model.PartitionKey].
	Job         string
	Kind        SpanKind
	First, Last int64
}

// Union returns the smallest span that covers both.
func (s Span) Union(other Span) Span {
	s.First = min(s.First, other.First)
	s.Last = max(s.Last, other.Last)
	return s
}

// Spans returns the scheduled times of the records among items, with one span for each key and kind.
// A record of a named partition counts for its job too.
func Spans(items []Item) []Span {
	var spans []Span
	indexOf := map[Span]int{}
	add := func(span Span) {
		key := Span{Job: span.Job, Kind: span.Kind}
		if i, found := indexOf[key]; found {
			spans[i] = spans[i].Union(span)
			return
		}
		indexOf[key] = len(spans)
		spans = append(spans, span)
	}
	addItem := func(key string, item *Item) {
		// A cancelled request may have been for a time far in the future.
		add(Span{key, AnySpan, min(item.ScheduledAt, item.FinishedAt), min(item.LastAt, item.FinishedAt)})
		switch {
		case item.Kind == Success && item.Backfill:
			add(Span{key, BackfilledSpan, item.ScheduledAt, item.LastAt})
		case item.Kind == Success && item.Scheduled:
			add(Span{key, SucceededSpan, item.ScheduledAt, item.LastAt})
		}
	}
	for _, item := range items {
		if item.Kind.IsOutput() {
			continue
		}
		addItem(item.Job, &item)
		if item.Partition != "" {
			addItem(model.PartitionKey(item.Job, item.Partition), &item)
		}
	}
	return spans
}

// PrunedOf converts one job's stored spans.
func PrunedOf(spans []Span) store.Pruned {
	var pruned store.Pruned
	for _, span := range spans {
		times := store.TimeRange{First: time.UnixMilli(span.First).UTC(), Last: time.UnixMilli(span.Last).UTC()}
		switch span.Kind {
		case AnySpan:
			pruned.Any = times
		case SucceededSpan:
			pruned.Succeeded = times
		case BackfilledSpan:
			pruned.Backfilled = times
		}
	}
	return pruned
}
