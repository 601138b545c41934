package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// checkpointTimeout is long enough for a cluster to elect a new leader.
	checkpointTimeout    = 30 * time.Second
	checkpointRetryDelay = 250 * time.Millisecond
)

var errCheckpointTimeout = fmt.Errorf("the state was not committed within %v", checkpointTimeout)

// Checkpoint implements pluginhost.Scheduler.
func (c *call) Checkpoint(ctx context.Context, state []byte) error {
	if c.veto {
		return errors.New("a veto listener has no state")
	}
	if c.containsSecret(state) {
		return errSecret
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkpointTimeout, errCheckpointTimeout)
	defer cancel()
	// The command is safe to repeat, so it is sent again after an outage or a change of leader.
	command := model.Command{Verb: model.DoCheckpoint, Ticket: new(c.Ticket), State: state}
	for {
		replies, err := c.worker.opts.Scheduler.Do(ctx, command)
		switch {
		case err == nil:
			return checkpointError(replies[0].Refusal)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !errors.Is(err, engine.ErrNoLeader) && !errors.Is(err, engine.ErrStoreDown):
			return err
		}
		select {
		case <-time.After(checkpointRetryDelay):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

func checkpointError(refusal *model.Refusal) error {
	switch {
	case refusal == nil:
		return nil
	case refusal.Kind == model.NotFound:
		// A leader that does not know the verb looks for the command's job, which is empty.
		return errors.New("the cluster's leader runs an older release, which does not support checkpoints")
	}
	return refusal
}
