package engine

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/core"
)

// withdrawalPage bounds the records that one step checks after the clock has come back.
const withdrawalPage = 250

// readWithdrawalPage reads the page for [core.State.PendingWithdrawal]. It does not filter
// by time, since a store could then scan its whole history to fill one page.
func readWithdrawalPage(ctx context.Context, store Store, state *core.State) ([]core.Run, error) {
	w, pending := state.PendingWithdrawal()
	if !pending {
		return nil, nil
	}
	return store.Runs(ctx, RunFilter{Status: w.Status, Before: w.Before, Limit: withdrawalPage, Paged: true})
}
