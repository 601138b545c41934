package store

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Joins reads the rows of joins, together with [History.NearestJoins]. The cost of each method follows the size of its
// result.
type Joins interface {
	// DueJoins returns up to limit rows, ordered by WakeAt and then by key. The result ends with the first row whose
	// WakeAt is later than until, so that the caller learns when to ask again.
	DueJoins(ctx context.Context, until time.Time, limit int) ([]model.JoinRow, error)
	// ListJoins returns up to limit rows whose keys are greater than after, ordered by key.
	ListJoins(ctx context.Context, after model.JoinKey, limit int) ([]model.JoinRow, error)
}
