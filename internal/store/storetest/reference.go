package storetest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// reference is the simplest possible [store.Store]. It scans everything, and supports only one caller,
// which is always the leader.
type reference struct {
	// Store is nil. It stands for Audit, which Compare does not call.
	store.Store

	ledger     model.Ledger
	jobs       map[string]model.JobRecord
	positions  map[model.TriggerID]model.Position
	runs       map[event.RunID]model.Run
	outputs    map[event.RunID][]byte
	userStates map[string]model.UserState
	files      map[string]model.SeenFile // By job and path.
	keys       map[[2]string]model.Run
	pruned     map[string]store.Pruned
}

func newReference() *reference {
	return &reference{
		jobs:       map[string]model.JobRecord{},
		positions:  map[model.TriggerID]model.Position{},
		runs:       map[event.RunID]model.Run{},
		outputs:    map[event.RunID][]byte{},
		userStates: map[string]model.UserState{},
		files:      map[string]model.SeenFile{},
		keys:       map[[2]string]model.Run{},
		pruned:     map[string]store.Pruned{},
	}
}

func sortedValues[K cmp.Ordered, V any](m map[K]V) []V {
	var values []V
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

// filtered returns the values that keep accepts, in the order of their keys.
func filtered[K cmp.Ordered, V any](m map[K]V, keep func(V) bool) []V {
	return nilIfEmpty(slices.DeleteFunc(sortedValues(m), func(value V) bool { return !keep(value) }))
}

func (m *reference) where(keep func(model.Run) bool) []model.Run { return filtered(m.runs, keep) }

func (m *reference) remove(id event.RunID) {
	delete(m.runs, id)
	delete(m.outputs, id)
}

func (m *reference) Lead(context.Context) (store.Epoch, error) { return 1, nil }

func (m *reference) Close() error { return nil }

func (m *reference) Load(context.Context) (model.Snapshot, error) {
	isLeftOut := func(key string) bool {
		record, hasRecord := m.jobs[key]
		running := m.where(func(r model.Run) bool { return r.Status == model.Running && r.PartitionKey() == key })
		return store.IsPartition(key) && (!hasRecord || record.Paging != nil) && len(running) == 0
	}
	return model.Snapshot{
		Ledger:     m.ledger,
		Jobs:       filtered(m.jobs, func(job model.JobRecord) bool { return !isLeftOut(job.Key) }),
		UserStates: filtered(m.userStates, func(state model.UserState) bool { return !isLeftOut(state.Job) }),
		Positions:  filtered(m.positions, func(p model.Position) bool { return p.InSnapshot() }),
		Running: m.where(func(r model.Run) bool {
			return r.Status == model.Running || r.Status == model.Retrying && !isLeftOut(r.PartitionKey())
		}),
	}, nil
}

func (m *reference) Commit(_ context.Context, _ store.Epoch, changes *model.Changes) error {
	m.ledger = changes.Ledger
	for _, job := range changes.Jobs {
		m.jobs[job.Key] = job
		if job.RenamedTo != "" {
			m.addPruned(job.RenamedTo, m.pruned[job.Key])
		}
	}
	for _, position := range changes.Positions {
		m.positions[position.ID] = position
	}
	for _, run := range changes.Runs {
		m.runs[run.ID] = run
		name := [2]string{run.Job, run.Key}
		if run.Key != "" && m.keys[name].ID <= run.ID {
			m.keys[name] = run
		}
	}
	maps.DeleteFunc(m.keys, func(_ [2]string, r model.Run) bool {
		return slices.Contains(changes.FreedKeys, keyOf(r))
	})
	for _, state := range changes.UserStates {
		m.userStates[state.Job] = state
	}
	for _, file := range changes.Files {
		m.files[file.Job+" "+string(file.Path)] = file
	}
	maps.DeleteFunc(m.userStates, func(job string, state model.UserState) bool {
		return state.JSON == nil || slices.Contains(changes.ForgottenJobs, job)
	})
	maps.DeleteFunc(m.files, func(_ string, f model.SeenFile) bool {
		return f.Stamp == "" || slices.Contains(changes.ForgottenJobs, f.Job)
	})
	for _, output := range changes.Outputs {
		if _, ok := m.runs[output.Run]; ok {
			m.outputs[output.Run] = append([]byte(nil), output.Data...)
		}
	}
	for _, id := range changes.Withdrawn {
		m.remove(id)
	}
	for _, key := range changes.ForgottenJobs {
		delete(m.jobs, key)
		delete(m.pruned, key)
	}
	for _, id := range changes.ForgottenPositions {
		delete(m.positions, id)
	}
	return nil
}

func (m *reference) Queued(_ context.Context, key string, after model.QueueCursor, limit int) ([]model.Run, error) {
	runs := m.where(func(r model.Run) bool {
		return r.Status == model.Queued && r.PartitionKey() == key && cmp.Or(r.DueAt.Compare(after.DueAt), cmp.Compare(r.ID, after.Run)) > 0
	})
	slices.SortStableFunc(runs, func(a, b model.Run) int { return a.DueAt.Compare(b.DueAt) })
	return runs[:min(limit, len(runs))], nil
}

func (m *reference) Keyed(_ context.Context, keys ...store.JobKey) (runs []model.Run, _ error) {
	for _, k := range keys {
		if owner, ok := m.keys[[2]string{k.Job, k.Key}]; ok {
			runs = append(runs, cmp.Or(m.runs[owner.ID], model.Run{ID: owner.ID, Job: k.Job, Key: k.Key}))
		}
	}
	return runs, nil
}

func (m *reference) Files(_ context.Context, job string) (files []model.SeenFile, _ error) {
	for _, file := range sortedValues(m.files) {
		if file.Job == job {
			files = append(files, file)
		}
	}
	return files, nil
}

func (m *reference) Runs(_ context.Context, f store.RunFilter) ([]model.Run, error) {
	runs := m.where(func(r model.Run) bool {
		return (f.Job == "" || r.Job == f.Job) && (f.Before == 0 || r.ID < f.Before) && (!f.Started || !r.StartedAt.IsZero()) &&
			(f.Status == "" || r.Status == f.Status) && !r.LastAt.Before(f.From) && (f.Until.IsZero() || r.ScheduledAt.Before(f.Until)) &&
			(!r.Status.Final() || !r.FinishedAt.Before(f.Since)) && (f.Trigger == "" || r.Trigger == f.Trigger) &&
			(f.Partition == nil || r.Partition == *f.Partition)
	})
	slices.Reverse(runs)
	return runs[:min(cmp.Or(f.Limit, len(runs)), len(runs))], nil
}

func (m *reference) Run(_ context.Context, id event.RunID) (model.Run, error) {
	if run, ok := m.runs[id]; ok {
		return run, nil
	}
	return model.Run{}, store.ErrNoRun
}

func (m *reference) Output(_ context.Context, id event.RunID) ([]byte, error) {
	return m.outputs[id], nil
}
