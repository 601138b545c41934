package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// rig is a live engine on synctest's virtual clock.
type rig struct {
	*testing.T
	engine *engine.Engine
	store  *testStore
	runner *testRunner
	wait   func() error

	mu     sync.Mutex
	events map[event.Kind]int
}

func parse(t *testing.T, yaml string) *config.Config {
	t.Helper()
	cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func start(t *testing.T, yaml string) *rig {
	r := &rig{
		T: t, store: &testStore{Store: memory.New()}, events: map[event.Kind]int{},
		runner: &testRunner{began: time.Now(), cancels: map[event.RunID]chan event.Reason{}},
	}
	r.engine = engine.New(engine.Options{Events: r})
	cfg, done := parse(t, yaml), make(chan error)
	go func() { done <- r.engine.Run(t.Context(), r.store, r.runner, cfg) }()
	r.wait = sync.OnceValue(func() error { return <-done })
	t.Cleanup(func() { _ = r.wait() })
	synctest.Wait()
	return r
}

func (r *rig) advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) Publish(events ...event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range events {
		r.events[e.Kind]++
	}
}

func (r *rig) wantEvents(kind event.Kind, want int) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.events[kind]; got != want {
		r.Errorf("%d of %s, want %d", got, kind, want)
	}
}

func (r *rig) wantStarts(want ...string) {
	r.Helper()
	r.runner.mu.Lock()
	defer r.runner.mu.Unlock()
	if !slices.Equal(r.runner.starts, want) {
		r.Errorf("starts = %q, want %q", r.runner.starts, want)
	}
}

func (r *rig) history() []model.Run {
	records, err := r.store.Runs(r.Context(), store.RunFilter{})
	if err != nil {
		r.Fatal(err)
	}
	slices.Reverse(records)
	return records
}

func (r *rig) wantHistory(want ...string) {
	r.Helper()
	var got []string
	for _, record := range r.history() {
		got = append(got, record.Job+" "+string(record.Status))
	}
	if !slices.Equal(got, want) {
		r.Errorf("history = %q, want %q", got, want)
	}
}

type testRunner struct {
	began time.Time

	mu      sync.Mutex
	takes   map[string]time.Duration
	starts  []string
	cancels map[event.RunID]chan event.Reason
	to      engine.Reporter
}

func (r *testRunner) setDurations(takes map[string]time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.takes = takes
}

func (r *testRunner) Start(start model.Start, to engine.Reporter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to, r.starts = to, append(r.starts, fmt.Sprint(start.Job.Key, " ", time.Since(r.began)))
	ends, cancelled := time.After(r.takes[start.Job.Key]), make(chan event.Reason, 1)
	r.cancels[start.Run] = cancelled
	go func() {
		result := model.Result{Ticket: start.Ticket, Status: model.Succeeded}
		select {
		case <-ends:
		case result.Reason = <-cancelled:
			result.Status = model.Cancelled
			if result.Reason == event.ReasonShutdown {
				result.Status = model.Interrupted
			}
		}
		result.FinishedAt = time.Now().UTC()
		to.Done(result)
	}()
}

func (r *testRunner) Cancel(run event.RunID, reason event.Reason) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.cancels[run] <- reason:
	default:
	}
}

var errDown = errors.New("the disk is full")

type testStore struct {
	store.Store
	mu sync.Mutex
	// down makes every write return an error. With applies, a commit that returns an error is still applied.
	down, applies bool
	takes         time.Duration
	records       []int
}

func (s *testStore) set(change func(*testStore)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
}

func (s *testStore) Lead(ctx context.Context) (store.Epoch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return 0, errDown
	}
	return s.Store.Lead(ctx)
}

func (s *testStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) (err error) {
	s.mu.Lock()
	down, applies, takes := s.down, s.applies, s.takes
	s.records = append(s.records, len(changes.Runs))
	s.mu.Unlock()
	time.Sleep(takes)
	if !down || applies {
		err = s.Store.Commit(ctx, epoch, changes)
	}
	if down {
		return errDown
	}
	return err
}
