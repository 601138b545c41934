package storetest

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func joinKey(series string, at int64) model.JoinKey {
	return model.JoinKey{Series: series, At: model.FromMillis(at)}
}

func joinRow(series string, at, wakeAt int64) model.JoinRow {
	return model.JoinRow{JoinKey: joinKey(series, at), WakeAt: model.FromMillis(wakeAt), Parent: &model.JoinParent{Follower: "load"}}
}

func (s *subject) allJoins() (rows []model.JoinRow) {
	s.Helper()
	for after := (model.JoinKey{}); ; after = rows[len(rows)-1].JoinKey {
		page, err := s.store.ListJoins(s.Context(), after, 2)
		s.must(err)
		if len(page) == 0 {
			return rows
		}
		rows = append(rows, page...)
	}
}

func testJoinFields(s *subject) {
	at := model.FromMillis(5)
	success := model.JoinSuccess{
		Inputs: map[string]string{"customer": "é'"}, Results: map[string]string{"file": `a\b`}, Backfill: true, Rerun: true, Restores: -1,
	}
	parent := joinRow(`1/0/é'\`, 1, 2)
	parent.Parent = &model.JoinParent{
		Follower: "load", Join: 1, Index: 2, Partition: "acme", Succeeded: true, JoinSuccess: success,
		Done: []string{"b", "c"}, Failures: map[string]string{"a": "failed"}, NothingToDo: true,
		Range: &model.JoinRange{LastAt: at, Count: 3, Outcome: "was missed", Recorded: true},
		Open:  true, Skipped: true, GroupedAt: at, Used: true, WaitingFor: "b", CheckedAt: at, UpdatedAt: at, Rewinds: 1,
	}
	arrival := model.JoinRow{JoinKey: joinKey("arrival/1", 1), WakeAt: at, Arrival: &model.JoinArrival{
		Job: "extract", Partition: "acme", Status: model.Missed, Reason: event.ReasonDown, LastAt: at, Count: 2, JoinSuccess: success,
	}}
	s.commit(model.Changes{Joins: []model.JoinRow{arrival, parent}})
	s.restart()
	s.equal("the rows", s.allJoins(), []model.JoinRow{parent, arrival})
}

func testJoinReads(s *subject) {
	a10, a20, a30, b15 := joinRow("a", 10, 300), joinRow("a", 20, 100), joinRow("a", 30, 200), joinRow("a/b", 15, 100)
	s.commit(model.Changes{Joins: []model.JoinRow{joinRow("a", 10, 1), a20, joinRow("a", 25, 1)}})
	s.commit(model.Changes{
		Joins:          []model.JoinRow{joinRow("a", 10, 2), a10, a30, b15, joinRow("c", 1, 1)},
		ForgottenJoins: []model.JoinKey{joinKey("a", 25), joinKey("c", 1), joinKey("unknown", 1)},
	})
	s.equal("the rows", s.allJoins(), []model.JoinRow{a10, a20, a30, b15})

	due := func(until int64, limit int) []model.JoinRow {
		rows, err := s.store.DueJoins(s.Context(), model.FromMillis(until), limit)
		s.must(err)
		return rows
	}
	s.equal("nothing is due", due(99, 10), []model.JoinRow{a20})
	s.equal("two are due", due(100, 10), []model.JoinRow{a20, b15, a30})
	s.equal("the limit is reached", due(200, 2), []model.JoinRow{a20, b15})
	s.equal("all are due", due(300, 10), []model.JoinRow{a20, b15, a30, a10})

	nearest := func(keys ...model.JoinKey) []model.JoinRow {
		rows, err := s.store.NearestJoins(s.Context(), keys...)
		s.must(err)
		slices.SortFunc(rows, func(a, b model.JoinRow) int { return a.Compare(b.JoinKey) })
		return rows
	}
	s.equal("at a row", nearest(joinKey("a", 20)), []model.JoinRow{a20, a30})
	s.equal("between rows", nearest(joinKey("a", 19)), []model.JoinRow{a10, a20})
	s.equal("at the ends of series", nearest(joinKey("a", 99), joinKey("a/b", 1), joinKey("b", 1)), []model.JoinRow{a30, b15})
}
