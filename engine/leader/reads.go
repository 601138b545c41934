package leader

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// withdrawalPage limits the records that one step checks during a withdrawal. A withdrawal is the
// search for records dated in the future, which are deleted after the clock has jumped back.
const withdrawalPage = 250

// moveBatch bounds the records that one step moves to a renamed job, since all other jobs wait for that step.
const moveBatch = 250

// readRecords reads the stored records that the next step needs. No commit is in progress,
// and none follows before the step, so the records are still current when the core gets them.
func readRecords(ctx context.Context, db store.Store, state *core.State, in *core.Inputs, now time.Time) error {
	r := reader{store: db, in: in}
	for _, id := range state.NeededRuns(in) {
		if err := r.addFound(db.Run(ctx, id)); err != nil {
			return err
		}
	}
	if err := r.readWithdrawalPage(ctx, state); err != nil {
		return err
	}
	in.Pages = state.PendingReads()
	for i := range in.Pages {
		if err := r.readPage(ctx, &in.Pages[i]); err != nil {
			return err
		}
	}
	if err := r.readMoves(ctx, state.PendingMoves()); err != nil {
		return err
	}
	var keys []store.JobKey
	for _, key := range state.NeededKeys(in) {
		keys = append(keys, store.JobKey{Job: key.Job, Key: key.Key})
	}
	if err := r.readKeyed(ctx, keys); err != nil {
		return err
	}
	if err := r.readJoins(ctx, state); err != nil {
		return err
	}
	return readRows(ctx, db, state, in, now)
}

// needsReads reports whether readRecords would read anything.
func needsReads(state *core.State, in *core.Inputs, now time.Time) bool {
	_, withdrawing := state.PendingWithdrawal()
	_, joinsDue := state.JoinsDue(in.Elapsed)
	pages := len(state.PendingReads()) + len(state.PendingMoves()) + len(state.PendingRowPages(now))
	lookups := len(state.NeededRuns(in)) + len(state.NeededKeys(in)) + len(state.NeededTriggers(in)) + len(state.NeededPartitions(in))
	return withdrawing || joinsDue || pages+lookups > 0
}

type reader struct {
	store store.Store
	in    *core.Inputs
	// bytes is the approximate memory size of the queue pages and the looked-up records that have been read so far.
	bytes int
}

// readWithdrawalPage reads the page of records that [core.State.PendingWithdrawal] asks for. It does not
// filter by time, because with that filter a store might scan its whole history to fill one page.
func (r *reader) readWithdrawalPage(ctx context.Context, state *core.State) (err error) {
	if w, pending := state.PendingWithdrawal(); pending {
		r.in.WithdrawalPage, err = r.store.Runs(ctx, store.RunFilter{Status: w.Status, Before: w.Before, Limit: withdrawalPage, Paged: true})
	}
	return err
}

// readPage reads a page of a job's queued requests. Once the step has read core.StepBytes,
// it reads only the first request, which the job needs in order to compete for a slot.
func (r *reader) readPage(ctx context.Context, page *core.Page) (err error) {
	if r.bytes >= core.StepBytes {
		page.Limit = 1
	}
	page.Runs, err = r.store.Queued(ctx, page.Job, page.After, page.Limit)
	if err != nil {
		return err
	}
	page.More = model.PageIsFull(page.Runs, page.Limit)
	for i := range page.Runs {
		r.count(&page.Runs[i])
	}
	return nil
}

// count adds a record's size to r.bytes. Once r.bytes has reached core.StepBytes, it first removes the record's input values.
func (r *reader) count(record *model.Run) {
	if r.bytes >= core.StepBytes {
		record.OmitInputs()
	}
	r.bytes += model.RecordOverhead + record.Size()
}

// addFound appends a looked-up record to r.in.Found. It ignores store.ErrNoRun.
func (r *reader) addFound(record model.Run, err error) error {
	if errors.Is(err, store.ErrNoRun) {
		return nil
	}
	if err != nil {
		return err
	}
	r.count(&record)
	r.in.Found = append(r.in.Found, record)
	return nil
}

// readKeyed reads the records with the given request keys, and appends them to r.in.Found.
func (r *reader) readKeyed(ctx context.Context, keys []store.JobKey) error {
	if len(keys) == 0 {
		return nil
	}
	records, err := r.store.Keyed(ctx, keys...)
	if err != nil {
		return err
	}
	for i := range records {
		r.count(&records[i])
	}
	r.in.Found = append(r.in.Found, records...)
	return nil
}

func (r *reader) readMoves(ctx context.Context, moves []core.Move) error {
	room := moveBatch
	bytes := 0
	for _, move := range moves {
		if room <= 0 || bytes >= core.StepBytes {
			break
		}
		if err := r.readMove(ctx, &move, room); err != nil {
			return err
		}
		r.in.Moves = append(r.in.Moves, move)
		room -= len(move.Runs)
		bytes += model.SizeOf(move.Runs)
	}
	return nil
}

// readMove reads the next records to move to a renamed job. Queued requests come first,
// so that they start in order while the history is moved.
func (r *reader) readMove(ctx context.Context, move *core.Move, limit int) (err error) {
	move.Runs, err = r.store.Queued(ctx, move.From, model.QueueCursor{}, limit)
	if err != nil {
		return err
	}
	if len(move.Runs) > 0 {
		var keys []store.JobKey
		job, _ := model.SplitPartitionKey(move.To)
		for _, record := range move.Runs {
			if record.Key != "" {
				keys = append(keys, store.JobKey{Job: job, Key: record.Key})
			}
		}
		return r.readKeyed(ctx, keys)
	}
	if move.QueuedOnly {
		_, partition := model.SplitPartitionKey(move.From)
		move.Done = partition != ""
		return nil
	}
	move.Runs, err = r.store.Runs(ctx, store.RunFilter{Job: move.From, Limit: limit, Paged: true})
	if err != nil {
		return err
	}
	move.Done = !model.PageIsFull(move.Runs, limit)
	if move.Done {
		move.Files, err = r.filesToMove(ctx, move)
	}
	return err
}

// filesToMove returns the seen files that are stored under a renamed job's old key.
// It omits the files that the job has already seen under its new key.
func (r *reader) filesToMove(ctx context.Context, move *core.Move) ([]model.SeenFile, error) {
	files, err := r.store.Files(ctx, move.From)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	newer, err := r.store.Files(ctx, move.To)
	seen := make(map[string]bool, len(newer))
	for _, file := range newer {
		seen[string(file.Path)] = true
	}
	return slices.DeleteFunc(files, func(file model.SeenFile) bool { return seen[string(file.Path)] }), err
}
