package clustertest

import (
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

func testKeys(s *subject) {
	s.form()
	changes := core.Changes{
		Runs: []core.Run{
			{ID: 1, Job: "a", Key: "freed", Status: core.Cancelled},
			{ID: 2, Job: "a", Key: "kept", Status: core.Queued},
		},
		FreedKeys: []core.RequestKey{{Job: "a", Key: "freed", Run: 1}, {Job: "a", Key: "kept", Run: 1}},
	}
	s.must(s.Store.Decide(s.Context(), s.epoch, &engine.Decision{Changes: &changes}))
	_, err := s.Store.Keyed(s.Context(), "a", "freed")
	s.fails("a freed key", err, engine.ErrNoRun)
	kept, err := s.Store.Keyed(s.Context(), "a", "kept")
	s.must(err)
	s.equal("a key that was freed for another run", kept, changes.Runs[1])
}
