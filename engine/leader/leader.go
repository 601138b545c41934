// Package leader runs the core's state machine, commits its decisions, and acts on them. It is
// used by a standalone engine, by the leader of a cluster, and by `sidereal simulate`.
//
// The caller adds inputs and requests as they arrive, and calls [Leader.Step].
// Each step does the following, in order:
//
//  1. It reads the stored records that the core needs for these inputs.
//  2. It lets the core decide. The result is a batch.
//  3. It commits the batch's changes in one transaction.
//  4. It publishes the batch's events, and starts and cancels this node's runs.
//  5. It replies to the callers that submitted commands.
//
// A step has no visible effect until its commit has succeeded. So a crash can
// interrupt a run, but cannot lose or repeat a scheduled time.
//
// A commit that returns an error may still have been applied. The leader keeps
// that batch, and the next call to Step first checks whether the store has the
// commit. If the store has it, the leader continues at item 4 above. Otherwise the leader
// rebuilds the core from the store, and gives the core the same inputs again.
//
// While a commit is in progress, the caller may have the next step decided. See [Leader.DecideAhead].
//
// The package has no goroutines and reads no clock.
package leader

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

// Options connect a Leader to the rest of its node.
type Options struct {
	Store store.Store
	// Commit replaces Store.Commit, if it is set. A cluster uses it to send its messages in the same transaction.
	Commit func(context.Context, store.Epoch, *core.Batch) error
	// Committed is called with each batch before the leader acts on it. It may be nil, and must not keep the batch.
	// Of the batch's changes, only the ledger and the outputs are sure to be present.
	Committed func(*core.Batch)

	Events event.Sink
	// Start and Cancel are called only for this node's runs. They must not block.
	Start  func(*model.Start)
	Cancel func(event.RunID, event.Reason)
}

// Leader schedules the jobs of one store. It is not safe for concurrent use.
type Leader struct {
	opts    Options
	epoch   store.Epoch
	state   *core.State
	pending pendingInputs
	// queries wait for AnswerQueries.
	queries []*Request
	// committing is the batch whose commit is in progress.
	committing *core.Batch
	// unconfirmed is a batch whose commit returned an error, so it may or may not have been applied.
	unconfirmed *core.Batch
	// ahead is the batch of a step that was decided during the previous step's commit.
	ahead *core.Batch
}

// Open starts a new epoch of the store, and returns a leader for it.
func Open(ctx context.Context, opts Options, id core.Identity) (*Leader, error) {
	epoch, snapshot, err := Load(ctx, opts.Store)
	if err != nil {
		return nil, err
	}
	return New(opts, epoch, core.New(id, snapshot)), nil
}

// New returns a leader that continues from the result of Load.
func New(opts Options, epoch store.Epoch, state *core.State) *Leader {
	if opts.Commit == nil {
		opts.Commit = func(ctx context.Context, epoch store.Epoch, batch *core.Batch) error {
			return opts.Store.Commit(ctx, epoch, &batch.Changes)
		}
	}
	return &Leader{opts: opts, epoch: epoch, state: state}
}

// Load starts a new epoch and then reads the store. This order ensures that a delayed
// commit from an earlier epoch cannot be applied after the snapshot is read.
func Load(ctx context.Context, db store.Store) (store.Epoch, model.Snapshot, error) {
	epoch, err := db.Lead(ctx)
	if err != nil {
		return 0, model.Snapshot{}, err
	}
	snapshot, err := db.Load(ctx)
	if err != nil {
		return 0, model.Snapshot{}, fmt.Errorf("load: %w", err)
	}
	return epoch, snapshot, nil
}

// State returns the core's state after the last step. The caller must not call its Step method.
func (l *Leader) State() *core.State { return l.state }

// Unconfirmed returns the batch whose commit may or may not have been applied, or nil.
func (l *Leader) Unconfirmed() *core.Batch { return l.unconfirmed }

// Step gives the pending inputs to the core, commits the resulting batch, acts on the batch, and sends the replies.
//
// After an error the inputs are still pending. The caller may add more and call
// Step again, unless the error is [store.ErrFenced].
func (l *Leader) Step(ctx context.Context, now time.Time) error {
	batch, err := l.resolveCommit(ctx)
	if err != nil {
		return err
	}
	if batch == nil {
		batch, err = l.decideAndCommit(ctx, now)
		if err != nil {
			return err
		}
	}
	l.act(batch)
	l.reply(batch)
	l.pending.dropCommitted()
	if l.ahead != nil {
		l.pending.beginStep()
	}
	return nil
}

func (l *Leader) decideAndCommit(ctx context.Context, now time.Time) (*core.Batch, error) {
	batch, err := l.decide(ctx, now)
	if err != nil || !batch.NeedsCommit {
		return batch, err
	}
	l.committing = batch
	err = l.commit(ctx, batch)
	batch = l.committing // DecideAhead replaces it with a copy.
	l.committing = nil
	if err != nil {
		if !errors.Is(err, store.ErrFenced) {
			l.unconfirmed = batch
		}
		return nil, fmt.Errorf("commit: %w", err)
	}
	return batch, nil
}

func (l *Leader) decide(ctx context.Context, now time.Time) (*core.Batch, error) {
	if batch := l.ahead; batch != nil {
		l.ahead = nil
		return batch, nil
	}
	inputs := l.pending.beginStep()
	if err := readRecords(ctx, l.opts.Store, l.state, &inputs, now); err != nil {
		return nil, fmt.Errorf("read requests: %w", err)
	}
	return l.state.Step(now, inputs), nil
}

// commit writes the batch to the store. The core does not keep a run's input values in memory if they are
// large, but the store writes only complete records. So commit first reads those values from the store.
func (l *Leader) commit(ctx context.Context, batch *core.Batch) error {
	err := batch.LoadRunInputs(func(id event.RunID) (model.Run, error) { return l.opts.Store.Run(ctx, id) })
	if err != nil {
		return fmt.Errorf("read a run's inputs: %w", err)
	}
	return l.opts.Commit(ctx, l.epoch, batch)
}

// resolveCommit finds out whether the unconfirmed batch was committed, and returns the batch if so.
// Otherwise it resets the core to the stored state, and returns nil.
func (l *Leader) resolveCommit(ctx context.Context) (*core.Batch, error) {
	batch := l.unconfirmed
	if batch == nil {
		return nil, nil
	}
	epoch, snapshot, err := Load(ctx, l.opts.Store)
	if err != nil {
		return nil, err
	}
	l.epoch = epoch
	stored := &snapshot.Ledger
	sent := &batch.Changes.Ledger
	switch {
	case stored.Commit == sent.Commit && stored.Session == sent.Session:
		l.unconfirmed = nil
		if l.ahead != nil {
			l.rollBack(snapshot) // The step that was decided ahead is out of date by now.
		}
		return batch, nil
	case stored.Commit == sent.Commit-1:
		l.unconfirmed = nil
		l.rollBack(snapshot)
		return nil, nil
	default:
		// Another engine has committed since, so the outcome cannot be known.
		return nil, store.ErrFenced
	}
}

// rollBack resets the core to the stored state.
func (l *Leader) rollBack(snapshot model.Snapshot) {
	l.state = l.state.Rollback(snapshot)
	l.ahead = nil
}

func (l *Leader) act(batch *core.Batch) {
	if l.opts.Committed != nil {
		l.opts.Committed(batch)
	}
	if len(batch.Events) > 0 {
		l.opts.Events.Publish(batch.Events...)
	}
	for i := range batch.Starts {
		if start := &batch.Starts[i]; start.Session == l.state.Session {
			l.opts.Start(start)
		}
	}
	for _, cancel := range batch.Cancels {
		if cancel.Session == l.state.Session {
			l.opts.Cancel(cancel.Run, cancel.Reason)
		}
	}
}
