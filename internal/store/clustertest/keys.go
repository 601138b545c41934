package clustertest

import (
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func testKeys(s *subject) {
	s.formCluster()
	changes := model.Changes{
		Runs: []model.Run{
			{ID: 1, Job: "a", Key: "freed", Status: model.Cancelled},
			{ID: 2, Job: "a", Key: "kept", Status: model.Queued},
		},
		FreedKeys: []model.RequestKey{{Job: "a", Key: "freed", Run: 1}, {Job: "a", Key: "kept", Run: 1}},
	}
	s.must(s.Store.Decide(s.Context(), s.epoch, &store.Decision{Changes: s.Store.Encode(&changes)}))
	found, err := s.Store.Keyed(s.Context(), store.JobKey{Job: "a", Key: "freed"}, store.JobKey{Job: "a", Key: "kept"})
	s.must(err)
	s.equal("only the key that was freed for another run is in use", found, changes.Runs[1:])
}
