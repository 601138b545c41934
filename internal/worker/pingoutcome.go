package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A ping waits up to outcomeTimeout for its attempt's outcome to be recorded.
const (
	outcomeTimeout   = time.Minute
	firstOutcomePoll = 5 * time.Millisecond
	maxOutcomePoll   = 500 * time.Millisecond
)

// recordedSignal waits until the store has the outcome of this attempt, and
// returns the signal for it. It polls, since another node may record it.
func (r *run) recordedSignal(ctx context.Context) (signal, error) {
	ctx, cancel := context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	for delay := firstOutcomePoll; ; delay = min(2*delay, maxOutcomePoll) {
		record, err := r.worker.opts.Outputs.Run(ctx, r.Run)
		if err == nil && (record.Status != model.Running || record.Attempt != r.Attempt) {
			return r.signalFor(&record), nil
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return pingNone, fmt.Errorf("it was not sent, because the run's outcome is not in the store: %w", cmp.Or(err, ctx.Err()))
		}
	}
}

func (r *run) signalFor(record *model.Run) signal {
	switch {
	case record.Attempt != r.Attempt:
		return pingNone
	case record.CountsAsSuccess():
		return r.successSignal()
	case record.Status == model.Failed, record.Status == model.Interrupted:
		return pingFail
	}
	return pingNone
}

// successSignal is the signal for an attempt that succeeded. The monitor has one
// check for the whole job, so it must stay failed while another trigger is failing.
func (r *run) successSignal() signal {
	if r.OthersFailing {
		return pingFail
	}
	return pingSuccess
}
