// Package memory is a store that lasts as long as the process.
package memory

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

// Store implements [engine.Store]. It shares no slice or map with its callers.
type Store struct {
	mu        sync.RWMutex
	epoch     engine.Epoch
	ledger    core.Ledger
	jobs      map[string]core.JobState
	positions map[core.TriggerID]core.Position
	records   *records
	// pruned is the retention of the last Prune.
	pruned engine.Retention
}

var _ engine.Store = (*Store)(nil)

// New returns an empty store.
func New() *Store {
	return &Store{
		jobs:      map[string]core.JobState{},
		positions: map[core.TriggerID]core.Position{},
		records:   newRecords(),
	}
}

// Lead starts a new epoch.
func (s *Store) Lead(ctx context.Context) (engine.Epoch, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch++
	return s.epoch, nil
}

// Load returns what the commits so far have left.
func (s *Store) Load(ctx context.Context) (core.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return core.Snapshot{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	snapshot := core.Snapshot{Ledger: s.ledger}
	for _, key := range slices.Sorted(maps.Keys(s.jobs)) {
		snapshot.Jobs = append(snapshot.Jobs, s.jobs[key])
	}
	for _, id := range slices.Sorted(maps.Keys(s.positions)) {
		snapshot.Positions = append(snapshot.Positions, clonePosition(s.positions[id]))
	}
	for _, id := range slices.Sorted(maps.Keys(s.records.running)) {
		snapshot.Running = append(snapshot.Running, cloneRun(s.records.running[id].run))
	}
	return snapshot, nil
}

// Commit applies all of the changes, or none.
func (s *Store) Commit(ctx context.Context, epoch engine.Epoch, changes *core.Changes) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch != s.epoch || epoch == 0 {
		return engine.ErrFenced
	}
	s.ledger = changes.Ledger
	for _, job := range changes.Jobs {
		s.jobs[job.Key] = job
	}
	for _, position := range changes.Positions {
		s.positions[position.ID] = clonePosition(position)
	}
	for _, run := range changes.Runs {
		s.records.put(cloneRun(run))
	}
	for _, output := range changes.Outputs {
		if r := s.records.get(output.Run); r != nil {
			r.output = cloneOutput(output.Data)
		}
	}
	for _, id := range changes.Withdrawn {
		if r := s.records.get(id); r != nil {
			s.records.remove(r)
		}
	}
	for _, key := range changes.ForgottenJobs {
		delete(s.jobs, key)
		if h := s.records.histories[key]; h != nil {
			s.records.touch(h)
		}
	}
	for _, id := range changes.ForgottenPositions {
		delete(s.positions, id)
	}
	return nil
}

// Close does nothing: the store stays usable, as a durable one can be reopened.
func (s *Store) Close() error { return nil }

// clonePosition also copies the moves, which Clone shares as the core never changes them.
func clonePosition(position core.Position) core.Position {
	position = position.Clone()
	position.Moves.Early, position.Moves.Owed = slices.Clone(position.Moves.Early), slices.Clone(position.Moves.Owed)
	return position
}

func cloneRun(run core.Run) core.Run {
	if len(run.Inputs) == 0 {
		run.Inputs = nil
	}
	run.Inputs = maps.Clone(run.Inputs)
	return run
}

func cloneOutput(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return bytes.Clone(data)
}
