// Package transfer moves a scheduler from SQLite to PostgreSQL.
package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

// Counts say how much has been copied.
type Counts struct {
	Jobs, Triggers, Records, Outputs, Keys, Files int
}

// Copy copies the SQLite store at a path to a scheduler that has never run, verifies the copy, and retires
// the source. An engine that is running on the source is fenced. progress, if not nil, is called after each page.
//
// Copy can be called again after any failure. No engine can run on the target until the source
// is retired, so the two are never in use together. If an earlier call had already retired the source, the counts are zero.
func Copy(ctx context.Context, from string, to *postgres.Store, progress func(Counts)) (counts Counts, err error) {
	source, err := sqlite.OpenExisting(ctx, from)
	if err != nil {
		return Counts{}, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	info, err := source.Info(ctx)
	if err != nil {
		return Counts{}, err
	}
	origin := postgres.Origin{Source: info.Identity, Epoch: info.Epoch}
	if info.MovedTo == "" {
		origin.Epoch, err = source.Lead(ctx)
		if err != nil {
			return Counts{}, err
		}
		counts, err = copyAndVerify(ctx, source, to, origin, progress)
		if err != nil {
			return Counts{}, err
		}
		err = source.Retire(ctx, origin.Epoch, to.Name())
		if errors.Is(err, store.ErrFenced) {
			return Counts{}, fmt.Errorf("store %s: an engine ran on it during the copy; stop that engine, and copy again", from)
		}
		if err != nil {
			return Counts{}, err
		}
	}
	found, err := to.FinishCopy(ctx, origin)
	switch {
	case err != nil:
		return Counts{}, fmt.Errorf("the source is retired, and the copy cannot run until you copy again: %w", err)
	case !found:
		return Counts{}, fmt.Errorf("store %s: %w, and %s does not hold its copy", from, sqlite.ErrRetired, to.Name())
	}
	return counts, nil
}

// copyAndVerify writes the copy, and reads it back to compare it.
func copyAndVerify(ctx context.Context, source *sqlite.Store, to *postgres.Store, origin postgres.Origin, progress func(Counts)) (Counts, error) {
	target, err := to.BeginCopy(ctx, origin)
	if err != nil {
		return Counts{}, err
	}
	var written, readBack summary
	err = walk(ctx, source, func(p *page) error {
		if err := errors.Join(written.add(p), target.Put(ctx, &p.Changes, p.keys, p.pruned)); err != nil {
			return err
		}
		if progress != nil {
			progress(written.Counts)
		}
		return nil
	})
	if err != nil {
		return Counts{}, err
	}
	if err := walk(ctx, to, readBack.add); err != nil {
		return Counts{}, err
	}
	if readBack != written {
		return Counts{}, fmt.Errorf("%s differs from what was written to it; the source is unchanged, so copy again", to.Name())
	}
	return written.Counts, nil
}
