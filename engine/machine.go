package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Machine steps the core and commits what it decides. The live loop and the
// simulators all turn this one, so what is tested is what ships.
type Machine struct {
	store store.Store
	// lead and commit are the store's, or a cluster's in their place.
	lead   func(context.Context) (store.Epoch, error)
	commit func(context.Context, store.Epoch, *core.Batch) error
	epoch  store.Epoch
	state  *core.State
	// doubtful is a batch whose commit failed, and so may or may not have landed.
	doubtful *core.Batch
}

// NewMachine takes the lead of a store, and loads it.
func NewMachine(ctx context.Context, db store.Store, id core.Identity) (*Machine, error) {
	m := &Machine{store: db, lead: db.Lead, commit: func(ctx context.Context, epoch store.Epoch, batch *core.Batch) error {
		return db.Commit(ctx, epoch, &batch.Changes)
	}}
	snapshot, err := m.load(ctx)
	if err != nil {
		return nil, err
	}
	m.state = core.New(id, snapshot)
	return m, nil
}

// Turn makes one step, and returns its batch once that is safe to act on.
//
// It empties in of what it has dealt with. After an error the caller keeps in,
// may add to it, and turns again; but not after ErrFenced. The batch is valid until the next turn.
func (m *Machine) Turn(ctx context.Context, now time.Time, in *Inbox) (*core.Batch, error) {
	if m.doubtful != nil {
		landed, err := m.settle(ctx)
		if err != nil {
			return nil, err
		}
		if landed != nil {
			in.drop()
			return landed, nil
		}
	}
	inputs := in.offer()
	if err := readInputs(ctx, m.store, m.state, &inputs); err != nil {
		return nil, fmt.Errorf("read requests: %w", err)
	}
	batch := m.state.Step(now, inputs)
	if batch.NeedsCommit {
		if err := m.restoreAndCommit(ctx, batch); err != nil {
			if !errors.Is(err, store.ErrFenced) {
				m.doubtful = batch
			}
			return nil, fmt.Errorf("commit: %w", err)
		}
	}
	in.drop()
	return batch, nil
}

// restoreAndCommit first reads the inputs that the core left in the store, which the batch's records need.
func (m *Machine) restoreAndCommit(ctx context.Context, batch *core.Batch) error {
	err := batch.RestoreInputs(func(id event.RunID) (model.Run, error) { return m.store.Run(ctx, id) })
	if err != nil {
		return fmt.Errorf("read a run's inputs: %w", err)
	}
	return m.commit(ctx, m.epoch, batch)
}

// settle finds out what became of the doubtful batch, and returns it if it
// landed. If not, the core goes back to what the store has. If another engine
// has committed since, there is no telling.
func (m *Machine) settle(ctx context.Context) (*core.Batch, error) {
	snapshot, err := m.load(ctx)
	if err != nil {
		return nil, err
	}
	batch := m.doubtful
	switch stored, own := &snapshot.Ledger, &batch.Changes.Ledger; {
	case stored.Commit == own.Commit && stored.Session == own.Session:
		m.doubtful = nil
		return batch, nil
	case stored.Commit == own.Commit-1:
		m.doubtful, m.state = nil, m.state.Rollback(snapshot)
		return nil, nil
	}
	return nil, store.ErrFenced
}

// load leads first, so that no commit still on its way can land after the snapshot.
func (m *Machine) load(ctx context.Context) (snapshot model.Snapshot, err error) {
	m.epoch, err = m.lead(ctx)
	if err != nil {
		return snapshot, fmt.Errorf("take the lead: %w", err)
	}
	snapshot, err = m.store.Load(ctx)
	if err != nil {
		return snapshot, fmt.Errorf("load: %w", err)
	}
	return snapshot, nil
}

// State is the core as the last turn left it, to be read and not stepped.
func (m *Machine) State() *core.State { return m.state }
