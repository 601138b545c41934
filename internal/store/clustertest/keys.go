package clustertest

import (
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func testKeys(s *subject) {
	s.form()
	changes := model.Changes{
		Runs: []model.Run{
			{ID: 1, Job: "a", Key: "freed", Status: model.Cancelled},
			{ID: 2, Job: "a", Key: "kept", Status: model.Queued},
		},
		FreedKeys: []model.RequestKey{{Job: "a", Key: "freed", Run: 1}, {Job: "a", Key: "kept", Run: 1}},
	}
	s.must(s.Store.Decide(s.Context(), s.epoch, &store.Decision{Changes: &changes}))
	_, err := s.Store.Keyed(s.Context(), "a", "freed")
	s.fails("a freed key", err, store.ErrNoRun)
	kept, err := s.Store.Keyed(s.Context(), "a", "kept")
	s.must(err)
	s.equal("a key that was freed for another run", kept, changes.Runs[1])
}
