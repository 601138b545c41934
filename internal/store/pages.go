package store

import (
	"context"
	"iter"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// EachPage reads the records that match the filter, newest first, until visit returns false. A page has up
// to filter.Limit records, and is bounded in bytes.
func EachPage(ctx context.Context, history History, filter RunFilter, visit func([]model.Run) (more bool, err error)) error {
	filter.Paged = true
	for {
		page, err := history.Runs(ctx, filter)
		if err != nil || len(page) == 0 {
			return err
		}
		full := model.PageIsFull(page, filter.Limit)
		filter.Before = page[len(page)-1].ID
		more, err := visit(page)
		if err != nil || !more || !full {
			return err
		}
	}
}

// CollectPage returns the records up to and including the one that brings their size to [model.PageBytes].
func CollectPage(records iter.Seq[model.Run]) []model.Run {
	var page []model.Run
	size := 0
	for record := range records {
		page = append(page, record)
		size += record.Size()
		if size >= model.PageBytes {
			break
		}
	}
	return page
}

// BoundedHistory limits the memory of one API request that reads many records. Once it has returned
// [model.PageBytes] of them, it omits the inputs of the rest. It is safe for concurrent use.
type BoundedHistory struct {
	History

	mu     sync.Mutex
	budget InputBudget
}

// Runs implements History. The filter must have a Limit.
func (h *BoundedHistory) Runs(ctx context.Context, filter RunFilter) ([]model.Run, error) {
	var records []model.Run
	err := EachPage(ctx, h.History, filter, func(page []model.Run) (bool, error) {
		wanted := filter.Limit - len(records)
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, record := range page[:min(len(page), wanted)] {
			records = append(records, h.budget.Fit(record))
		}
		return len(page) < wanted, nil
	})
	return records, err
}

// RecordList collects records in bounded memory. Once it holds [model.PageBytes]
// of them, it omits the inputs of the rest.
type RecordList struct {
	Records []model.Run
	budget  InputBudget
}

// Add appends a record.
func (l *RecordList) Add(record model.Run) { l.Records = append(l.Records, l.budget.Fit(record)) }

// InputBudget counts the size of the records of one read. The zero value has counted none.
type InputBudget struct{ size int }

// Fit counts a record and returns it. It omits the inputs if the earlier records have reached [model.PageBytes].
func (b *InputBudget) Fit(record model.Run) model.Run {
	if b.size >= model.PageBytes {
		record.OmitInputs()
	}
	b.size += record.Size()
	return record
}
