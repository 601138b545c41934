package engine_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

func TestHistoryHasNoDefaultCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "jobs: [{name: a, command: x, every: 1s, start: +300ms}]")
		r.advance(1500 * time.Second)
		if got := len(r.history()); got != 1500 {
			t.Errorf("%d records are left, want 1500", got)
		}
	})
}

func TestALowerLimitAppliesWhileCommitsFail(t *testing.T) {
	for history, want := range map[string]int{"{max_runs: 3}": 3, "{keep: 1s}": 10} {
		synctest.Test(t, func(t *testing.T) {
			const jobs = "jobs: [{name: a, command: x, every: 1s, start: +300ms}]"
			r := start(t, jobs)
			r.advance(time.Minute)
			r.store.set(func(s *testStore) { s.down = true })
			r.advance(5 * time.Second)
			r.engine.Apply(parse(t, "history: "+history+"\n"+jobs))
			r.advance(5 * time.Second)
			if got := len(r.history()); got != want {
				t.Errorf("with history %s, %d records are left, want %d", history, got, want)
			}
		})
	}
}

type unprunableStore struct {
	store.Store
	failing atomic.Bool
}

func (s *unprunableStore) Prune(context.Context, store.Retention) error {
	if s.failing.Load() {
		return errDown
	}
	return nil
}

func TestPruneErrorReportsRepeatedFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, events: map[event.Kind]int{}}
		store := &unprunableStore{Store: memory.New()}
		store.failing.Store(true)
		e := engine.New(engine.Options{Events: r})
		cfg := parse(t, "jobs: [{name: a, command: x}]")
		go func() { _ = e.Run(t.Context(), store, &testRunner{}, cfg) }()
		expect := func(after time.Duration, want error) {
			t.Helper()
			r.advance(after)
			if err := e.PruneError(); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		expect(3*time.Second, nil)
		expect(4*time.Second, errDown)
		store.failing.Store(false)
		expect(2*time.Second, nil)
	})
}
