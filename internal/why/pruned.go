package why

import (
	"context"
	"time"
)

// mayBePruned reports whether history can have lost a record for a time in [from, until).
func (in *inquiry) mayBePruned(ctx context.Context, from, until time.Time) (bool, error) {
	pruned, err := in.History.Pruned(ctx, in.job.Key)
	return pruned.Any.Overlaps(from, until), err
}
