package storetest

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const largeRecords = 20

// putLarge stores records that together take many pages. JSON takes six bytes for each byte of the later ones.
func (s *subject) putLarge(status model.Status) {
	s.Helper()
	for n := 1; n <= largeRecords; n++ {
		text := strings.Repeat("x", model.PageBytes*3/4)
		if n > largeRecords-5 {
			text = strings.Repeat("<", model.PageBytes/4)
		}
		s.put(model.Run{
			ID: id(n), Job: "a", ScheduledAt: at(n), LastAt: at(n), DueAt: at(n), Count: 1, Status: status,
			Detail: &model.Detail{Inputs: map[string]string{"doc": text}},
		})
	}
}

func testPagesAreLimitedInBytes(s *subject) {
	const limit, maxBytes = 100, 8 * model.PageBytes
	s.putLarge(model.Queued)
	var queued []model.Run
	for after, more := (model.QueueCursor{}), true; more; {
		page := s.queued("a", after, limit)
		s.equal("a page of requests is small", model.SizeOf(page) <= maxBytes, true)
		queued = append(queued, page...)
		more = model.PageIsFull(page, limit)
		if more {
			after = model.QueueCursor{DueAt: page[len(page)-1].DueAt, Run: page[len(page)-1].ID}
		}
	}
	var history []model.Run
	s.must(store.EachPage(s.Context(), s.store, store.RunFilter{Job: "a", Limit: limit}, func(page []model.Run) (bool, error) {
		s.equal("a page of history is small", model.SizeOf(page) <= maxBytes, true)
		history = append(history, page...)
		return true, nil
	}))
	s.equal("the number of requests", len(queued), largeRecords)
	s.equal("the number of records", len(history), largeRecords)
	for i := range min(len(queued), len(history)) {
		s.equal("a request's id", queued[i].ID, id(i+1))
		s.equal("a record's id", history[i].ID, id(largeRecords-i))
	}
}

func testLoadOmitsInputsOfRetries(s *subject) {
	s.putLarge(model.Retrying)
	running := s.load().Running
	s.equal("the number of retries", len(running), largeRecords)
	s.equal("their size", model.SizeOf(running), 0)
	s.equal("they are marked", running[0].InputsOmitted(), true)
}

func testManyKeys(s *subject) {
	const requests = 2500
	detail := &model.Detail{Inputs: map[string]string{"doc": strings.Repeat("x", 2000)}}
	var records []model.Run
	var keys []store.JobKey
	for n := requests; n > 0; n-- {
		key := id(n).String()
		records = append(records, model.Run{ID: id(n), Job: "a", Key: key, DueAt: at(n), Status: model.Queued, Detail: detail})
		keys = append(keys, store.JobKey{Job: "a", Key: key}, store.JobKey{Job: "other", Key: key})
	}
	s.put(records...)

	found := s.allKeyed(keys...)
	s.equal("the number of requests", len(found), requests)
	for i := range found {
		s.equal("a request's id", found[i].ID, records[i].ID)
	}
	s.equal("the first request", found[0], records[0])
	s.equal("the last has its inputs omitted", found[requests-1].InputsOmitted(), true)
	s.equal("their size is bounded", model.SizeOf(found) < 2*model.PageBytes, true)
}
