// Package memory is a store that keeps everything in memory, for trials and tests.
package memory

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// Store implements [store.Store]. It copies every mutable value that it takes or returns.
type Store struct {
	mu         sync.RWMutex
	epoch      store.Epoch
	ledger     model.Ledger
	jobs       map[string]*model.JobRecord
	positions  map[model.TriggerID]*model.Position
	rows       rowIndexes
	userStates map[string][]byte
	files      map[string]map[string]string // File stamps, by job and then path.
	records    *records
	keys       *keys
	joins      joinRows
	pruned     map[string][]pruning.Span
	audit      [model.AuditKinds]auditList
	pruner     pruning.Pruner
}

var _ store.Store = (*Store)(nil)

// New returns an empty store.
func New() *Store {
	return &Store{
		jobs:       map[string]*model.JobRecord{},
		positions:  map[model.TriggerID]*model.Position{},
		rows:       newRowIndexes(),
		userStates: map[string][]byte{},
		files:      map[string]map[string]string{},
		records:    newRecords(),
		keys:       newKeys(),
		joins:      newJoinRows(),
		pruned:     map[string][]pruning.Span{},
	}
}

// Lead starts a new epoch.
func (s *Store) Lead(ctx context.Context) (store.Epoch, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch++
	return s.epoch, nil
}

// Load returns the committed state.
func (s *Store) Load(ctx context.Context) (model.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return model.Snapshot{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	snapshot := model.Snapshot{Ledger: s.ledger.Clone()}
	partitions := s.partitionsInSnapshot()
	included := func(key string) bool { return !store.IsPartition(key) || partitions[key] }
	for _, key := range slices.Sorted(maps.Keys(s.jobs)) {
		if included(key) {
			snapshot.Jobs = append(snapshot.Jobs, *s.jobs[key])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.userStates)) {
		if included(key) {
			snapshot.UserStates = append(snapshot.UserStates, model.UserState{Job: key, JSON: bytes.Clone(s.userStates[key])})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.positions)) {
		if position := s.positions[id]; position.InSnapshot() {
			snapshot.Positions = append(snapshot.Positions, position.Clone())
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.records.running)) {
		run := s.records.running[id].run
		if run.Status == model.Retrying {
			run.OmitInputs()
		}
		if included(run.PartitionKey()) {
			snapshot.Running = append(snapshot.Running, run)
		}
	}
	return snapshot, nil
}

// partitionsInSnapshot returns the keys of the partitions that are not paged, or that have a running record.
func (s *Store) partitionsInSnapshot() map[string]bool {
	keys := map[string]bool{}
	for key, record := range s.jobs {
		if record.Paging == nil && store.IsPartition(key) {
			keys[key] = true
		}
	}
	for _, r := range s.records.running {
		if r.run.Status == model.Running && r.run.Partition != "" {
			keys[r.run.PartitionKey()] = true
		}
	}
	return keys
}

// Commit applies all of the changes, or none.
func (s *Store) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch != s.epoch || epoch == 0 {
		return store.ErrFenced
	}
	s.ledger = changes.Ledger.Clone()
	for _, job := range changes.Jobs {
		s.putJobRecord(job)
		if job.RenamedTo != "" {
			for _, span := range s.pruned[job.Key] {
				s.addPruned(job.RenamedTo, span)
			}
		}
	}
	for _, position := range changes.Positions {
		s.putPosition(position.Clone())
	}
	for _, run := range changes.Runs {
		s.records.put(run)
		s.keys.put(&run)
	}
	for _, state := range changes.UserStates {
		delete(s.userStates, state.Job)
		if len(state.JSON) > 0 {
			s.userStates[state.Job] = bytes.Clone(state.JSON)
		}
	}
	for _, file := range changes.Files {
		s.putFile(file)
	}
	for _, output := range changes.Outputs {
		if r := s.records.get(output.Run); r != nil {
			s.records.setOutput(r, cloneOutput(output.Data))
		}
	}
	for _, key := range changes.FreedKeys {
		s.keys.free(key)
	}
	for _, id := range changes.Withdrawn {
		if r := s.records.get(id); r != nil {
			s.records.remove(r)
		}
	}
	for _, key := range changes.ForgottenJobs {
		s.deleteJobRecord(key)
		delete(s.userStates, key)
		delete(s.files, key)
		delete(s.pruned, key)
		s.records.jobRecordDeleted(key)
	}
	for _, id := range changes.ForgottenPositions {
		s.deletePosition(id)
	}
	s.joins.apply(changes)
	for i := range changes.Audit {
		entry := &changes.Audit[i]
		s.audit[entry.Kind].add(entry)
	}
	return nil
}

// Close does nothing. The store stays usable, so that a test can simulate a restart.
func (s *Store) Close() error { return nil }

func (s *Store) putFile(file model.SeenFile) {
	if file.Stamp == "" {
		delete(s.files[file.Job], string(file.Path))
		return
	}
	if s.files[file.Job] == nil {
		s.files[file.Job] = map[string]string{}
	}
	s.files[file.Job][string(file.Path)] = file.Stamp
}

func cloneOutput(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return bytes.Clone(data)
}
