package engine_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func TestAnActionIsAuditedOnceWhenItsCommitFails(t *testing.T) {
	for _, applied := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "jobs: [{name: a, command: x}]")
			r.advance(time.Second)
			for _, act := range []func(){
				func() { r.engine.Post(model.Command{Verb: model.DoPause, Job: "a"}) },
				func() { r.engine.Apply(parse(t, "jobs: [{name: a, command: y}]")) },
			} {
				r.store.set(func(s *testStore) { s.down, s.applies = true, applied })
				act()
				r.advance(5 * time.Second)
				r.setStoreDown(false)
				r.advance(time.Minute)
			}
			entries, err := r.store.Audit(t.Context(), store.AuditFilter{Limit: 10})
			var got []string
			for _, e := range entries {
				got = append(got, strings.Join(append([]string{e.Action}, e.Keys...), " "))
			}
			if want := []string{"edit command", "pause", "first-load"}; err != nil || !slices.Equal(got, want) {
				t.Errorf("with applied=%t, the log has %q (%v), want %q", applied, got, err, want)
			}
		})
	}
}
