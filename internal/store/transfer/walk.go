package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const (
	rowsPerPage    = 2000
	outputsPerPage = 100 // Each may be half a megabyte.
	// A state, and the inputs of an added trigger, may be large too.
	statesPerPage    = 100
	positionsPerPage = 500
)

// database is a store that can list all of its contents.
type database interface {
	store.Store
	Outputs(ctx context.Context, after event.RunID, limit int) ([]model.Output, error)
	Keys(ctx context.Context, after runsql.Key, limit int) ([]runsql.Key, error)
	PrunedSpans(ctx context.Context, after pruning.Span, limit int) ([]pruning.Span, error)
	Positions(ctx context.Context, after model.TriggerID, limit int) ([]model.Position, error)
	PartitionRecords(ctx context.Context, after string, limit int) ([]model.JobRecord, error)
	PartitionStates(ctx context.Context, after string, limit int) ([]model.UserState, error)
	JobsWithFiles(ctx context.Context) ([]string, error)
	OldestAudit(ctx context.Context, kind model.AuditKind, after model.AuditID, limit int) ([]model.AuditEntry, error)
}

// page is a part of a store's contents. Every page has the ledger.
type page struct {
	model.Changes
	keys   []runsql.Key
	pruned []pruning.Span
}

// walk visits all of a store's contents. Records come before their outputs.
func walk(ctx context.Context, s database, visit func(*page) error) error {
	snapshot, err := s.Load(ctx)
	if err != nil {
		return err
	}
	visitPage := func(p page) error {
		p.Ledger = snapshot.Ledger
		return visit(&p)
	}
	visitChanges := func(changes model.Changes) error { return visitPage(page{Changes: changes}) }
	if err := walkState(ctx, s, snapshot, visitChanges); err != nil {
		return err
	}
	err = inPages(func(last model.Run) ([]model.Run, error) {
		return s.Runs(ctx, store.RunFilter{Paged: true, Before: last.ID, Limit: rowsPerPage})
	}, func(runs []model.Run) error { return visitChanges(model.Changes{Runs: runs}) })
	if err != nil {
		return err
	}
	err = inPages(func(last model.Output) ([]model.Output, error) { return s.Outputs(ctx, last.Run, outputsPerPage) },
		func(outputs []model.Output) error { return visitChanges(model.Changes{Outputs: outputs}) })
	if err != nil {
		return err
	}
	err = inPages(func(last runsql.Key) ([]runsql.Key, error) { return s.Keys(ctx, last, rowsPerPage) },
		func(keys []runsql.Key) error { return visitPage(page{keys: keys}) })
	if err != nil {
		return err
	}
	err = inPages(func(last pruning.Span) ([]pruning.Span, error) { return s.PrunedSpans(ctx, last, rowsPerPage) },
		func(spans []pruning.Span) error { return visitPage(page{pruned: spans}) })
	if err != nil {
		return err
	}
	err = inPages(func(last model.JoinRow) ([]model.JoinRow, error) {
		return s.ListJoins(ctx, last.JoinKey, outputsPerPage)
	},
		func(rows []model.JoinRow) error { return visitChanges(model.Changes{Joins: rows}) })
	if err != nil {
		return err
	}
	for kind := range model.AuditKinds {
		err = inPages(func(last model.AuditEntry) ([]model.AuditEntry, error) {
			return s.OldestAudit(ctx, kind, last.ID, rowsPerPage)
		},
			func(entries []model.AuditEntry) error { return visitChanges(model.Changes{Audit: entries}) })
		if err != nil {
			return err
		}
	}
	jobs, err := s.JobsWithFiles(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		files, err := s.Files(ctx, job)
		if err != nil {
			return err
		}
		if err := visitChanges(model.Changes{Files: files}); err != nil {
			return err
		}
	}
	return nil
}

// walkState visits the job records, states and positions. It takes only those of jobs from the snapshot, because that
// leaves out paged rows.
func walkState(ctx context.Context, s database, snapshot model.Snapshot, visit func(model.Changes) error) error {
	jobs := slices.DeleteFunc(snapshot.Jobs, func(job model.JobRecord) bool { return store.IsPartition(job.Key) })
	states := slices.DeleteFunc(snapshot.UserStates, func(state model.UserState) bool { return store.IsPartition(state.Job) })
	if err := visit(model.Changes{Jobs: jobs, UserStates: states}); err != nil {
		return err
	}
	err := inPages(func(last model.Position) ([]model.Position, error) {
		return s.Positions(ctx, last.ID, positionsPerPage)
	},
		func(positions []model.Position) error { return visit(model.Changes{Positions: positions}) })
	if err != nil {
		return err
	}
	err = inPages(func(last model.JobRecord) ([]model.JobRecord, error) {
		return s.PartitionRecords(ctx, last.Key, rowsPerPage)
	},
		func(records []model.JobRecord) error { return visit(model.Changes{Jobs: records}) })
	if err != nil {
		return err
	}
	return inPages(func(last model.UserState) ([]model.UserState, error) {
		return s.PartitionStates(ctx, last.Job, statesPerPage)
	},
		func(states []model.UserState) error { return visit(model.Changes{UserStates: states}) })
}

// inPages visits pages until one is empty. next is given the last item of the previous page, or the zero
// value at first.
func inPages[T any](next func(last T) ([]T, error), visit func([]T) error) error {
	var last T
	for {
		items, err := next(last)
		if err != nil || len(items) == 0 {
			return err
		}
		if err := visit(items); err != nil {
			return err
		}
		last = items[len(items)-1]
	}
}

// summary is equal for stores with equal contents, whatever order they list them in.
type summary struct {
	Counts
	// sum is the sum of the hashes of all items.
	sum uint64
}

func (s *summary) add(p *page) error {
	for i := range p.Jobs {
		if !store.IsPartition(p.Jobs[i].Key) {
			s.Jobs++
		}
	}
	s.Triggers += len(p.Positions)
	s.Records += len(p.Runs)
	s.Outputs += len(p.Outputs)
	s.Keys += len(p.keys)
	s.Files += len(p.Files)
	return errors.Join(hash(s, p.Ledger), hash(s, p.Jobs...), hash(s, p.UserStates...), hash(s, p.Positions...),
		hash(s, p.Runs...), hash(s, p.Outputs...), hash(s, p.keys...), hash(s, p.Files...), hash(s, p.pruned...), hash(s, p.Audit...),
		hash(s, p.Joins...))
}

func hash[T any](s *summary, items ...T) error {
	for i := range items {
		encoded, err := json.Marshal(&items[i])
		if err != nil {
			return err
		}
		digest := sha256.Sum256(encoded)
		s.sum += binary.BigEndian.Uint64(digest[:])
	}
	return nil
}
