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

// Copy copies all of the SQLite store at a path to a scheduler that has never
// run, checks the copy, and retires the source. No engine may be running on
// the source: it would be fenced. progress, if not nil, is called after each page.
//
// After any failure it can be called again. The target cannot run from before
// it is first written to until after the source is retired, so the two never
// both can. If an earlier call got as far as that, the counts are zero.
func Copy(ctx context.Context, from string, to *postgres.Store, progress func(Counts)) (counts Counts, err error) {
	source, err := sqlite.OpenSource(ctx, from)
	if err != nil {
		return Counts{}, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	standing, err := source.Standing(ctx)
	if err != nil {
		return Counts{}, err
	}
	origin := postgres.Origin{Source: standing.Identity, Epoch: standing.Epoch}
	if standing.MovedTo == "" {
		origin.Epoch, err = source.Lead(ctx)
		if err != nil {
			return Counts{}, err
		}
		counts, err = fill(ctx, source, to, origin, progress)
		if err != nil {
			return Counts{}, err
		}
		if err := source.Retire(ctx, origin.Epoch, to.Name()); errors.Is(err, store.ErrFenced) {
			return Counts{}, fmt.Errorf("store %s: an engine ran on it during the copy; stop that, and copy again", from)
		} else if err != nil {
			return Counts{}, err
		}
	}
	switch found, err := to.FinishCopy(ctx, origin); {
	case err != nil:
		return Counts{}, fmt.Errorf("the source is retired, and the copy cannot run until you copy again: %w", err)
	case !found:
		return Counts{}, fmt.Errorf("store %s: %w, and %s does not hold its copy", from, sqlite.ErrRetired, to.Name())
	}
	return counts, nil
}

// fill writes the copy, and reads it back.
func fill(ctx context.Context, source *sqlite.Store, to *postgres.Store, origin postgres.Origin, progress func(Counts)) (Counts, error) {
	target, err := to.BeginCopy(ctx, origin)
	if err != nil {
		return Counts{}, err
	}
	var written, found summary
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
	if err := walk(ctx, to, found.add); err != nil {
		return Counts{}, err
	}
	if found != written {
		return Counts{}, fmt.Errorf("%s differs from what was written to it; the source is as it was, so copy again", to.Name())
	}
	return written.Counts, nil
}
