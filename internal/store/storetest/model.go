package storetest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// model is the plainest reading of [engine.Store]: it scans everything, for one
// caller that always leads.
type model struct {
	ledger    core.Ledger
	jobs      map[string]core.JobState
	positions map[core.TriggerID]core.Position
	runs      map[event.RunID]core.Run
	outputs   map[event.RunID][]byte
	data      map[string]core.JobData
	files     map[string]core.SeenFile // By job and path.
	keys      map[[2]string]core.Run
	pruned    map[string]engine.Pruned
}

func newModel() *model {
	return &model{
		jobs:      map[string]core.JobState{},
		positions: map[core.TriggerID]core.Position{},
		runs:      map[event.RunID]core.Run{},
		outputs:   map[event.RunID][]byte{},
		data:      map[string]core.JobData{},
		files:     map[string]core.SeenFile{},
		keys:      map[[2]string]core.Run{},
		pruned:    map[string]engine.Pruned{},
	}
}

func inOrder[K cmp.Ordered, V any](m map[K]V) []V {
	var values []V
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (m *model) where(keep func(core.Run) bool) []core.Run {
	return nilIfEmpty(slices.DeleteFunc(inOrder(m.runs), func(r core.Run) bool { return !keep(r) }))
}

func (m *model) remove(id event.RunID) {
	delete(m.runs, id)
	delete(m.outputs, id)
}

func (m *model) Lead(context.Context) (engine.Epoch, error) { return 1, nil }

func (m *model) Close() error { return nil }

func (m *model) Load(context.Context) (core.Snapshot, error) {
	running := m.where(func(r core.Run) bool { return r.Status == core.Running || r.Status == core.Retrying })
	return core.Snapshot{Ledger: m.ledger, Jobs: inOrder(m.jobs), Data: inOrder(m.data), Positions: inOrder(m.positions), Running: running}, nil
}

func (m *model) Commit(_ context.Context, _ engine.Epoch, changes *core.Changes) error {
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
	maps.DeleteFunc(m.keys, func(_ [2]string, r core.Run) bool {
		return slices.Contains(changes.FreedKeys, core.RequestKey{Job: r.Job, Key: r.Key, Run: r.ID})
	})
	for _, data := range changes.Data {
		m.data[data.Job] = data
	}
	for _, file := range changes.Files {
		m.files[file.Job+" "+string(file.Path)] = file
	}
	maps.DeleteFunc(m.data, func(job string, d core.JobData) bool {
		return d.JSON == nil || slices.Contains(changes.ForgottenJobs, job)
	})
	maps.DeleteFunc(m.files, func(_ string, f core.SeenFile) bool {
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

func (m *model) Queued(_ context.Context, job string, after core.Cursor, limit int) ([]core.Run, error) {
	runs := m.where(func(r core.Run) bool {
		return r.Status == core.Queued && r.Job == job && cmp.Or(r.DueAt.Compare(after.DueAt), cmp.Compare(r.ID, after.Run)) > 0
	})
	slices.SortStableFunc(runs, func(a, b core.Run) int { return a.DueAt.Compare(b.DueAt) })
	return runs[:min(limit, len(runs))], nil
}

func (m *model) Keyed(_ context.Context, job, key string) (core.Run, error) {
	use, ok := m.keys[[2]string{job, key}]
	if !ok {
		return core.Run{}, engine.ErrNoRun
	}
	return cmp.Or(m.runs[use.ID], core.Run{ID: use.ID, Job: job, Key: key}), nil
}

func (m *model) Files(_ context.Context, job string) (files []core.SeenFile, _ error) {
	for _, file := range inOrder(m.files) {
		if file.Job == job {
			files = append(files, file)
		}
	}
	return files, nil
}

func (m *model) Runs(_ context.Context, f engine.RunFilter) ([]core.Run, error) {
	runs := m.where(func(r core.Run) bool {
		return (f.Job == "" || r.Job == f.Job) && (f.Before == 0 || r.ID < f.Before) && (!f.Started || !r.StartedAt.IsZero()) &&
			(f.Status == "" || r.Status == f.Status) && !r.LastAt.Before(f.From) && (f.Until.IsZero() || r.ScheduledAt.Before(f.Until)) &&
			(!r.Status.Final() || !r.FinishedAt.Before(f.Since)) && (f.Trigger == "" || r.Trigger == f.Trigger)
	})
	slices.Reverse(runs)
	return runs[:min(cmp.Or(f.Limit, len(runs)), len(runs))], nil
}

func (m *model) Run(_ context.Context, id event.RunID) (core.Run, error) {
	if run, ok := m.runs[id]; ok {
		return run, nil
	}
	return core.Run{}, engine.ErrNoRun
}

func (m *model) Output(_ context.Context, id event.RunID) ([]byte, error) { return m.outputs[id], nil }
