package engine

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// withdrawalPage bounds the records that one step checks after the clock has come back.
const withdrawalPage = 250

// readWithdrawalPage reads the page for [core.State.PendingWithdrawal]. It does not filter
// by time, since a store could then scan its whole history to fill one page.
func readWithdrawalPage(ctx context.Context, db store.Store, state *core.State) ([]model.Run, error) {
	w, pending := state.PendingWithdrawal()
	if !pending {
		return nil, nil
	}
	return db.Runs(ctx, store.RunFilter{Status: w.Status, Before: w.Before, Limit: withdrawalPage, Paged: true})
}
