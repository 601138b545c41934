package cli

import (
	"context"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// describeFanOut says what a request for all of a job's partitions has done. due is empty, or starts with a space.
func describeFanOut(reply *client.Triggered, name, due string) string {
	switch reply.Result {
	case client.TriggerMoved:
		return fmt.Sprintf("%d runs of %s have that key, and those that had not started are now queued%s", len(reply.Runs), name, due)
	case client.TriggerDuplicate:
		return fmt.Sprintf("%d runs of %s have already used that key, so nothing is queued", len(reply.Runs), reply.Job)
	}
	return fmt.Sprintf("%d runs of %s are queued%s, one for each partition", len(reply.Runs), name, due)
}

// awaitPartitions waits for one run of each partition, and prints their output one run after another. It returns an
// error unless they all count as successes.
func (t *target) awaitPartitions(ctx context.Context, job string, ids []string) error {
	var failed []string
	for _, id := range ids {
		run, err := t.client.Run(ctx, id)
		if err != nil {
			return err
		}
		partition := run.Partition
		run, err = t.follow(ctx, id, func(line client.Line) {
			line.Line = partition + " | " + line.Line
			t.printToStream(line)
		})
		if err == nil && t.asJSON {
			err = t.json(run)
		}
		switch {
		case err != nil:
			return err
		case run.CountsAsSuccess():
			t.noteSuccess(event.Subject(job, partition), run.Reason, run.FinishedAt.Sub(run.StartedAt.Time))
		default:
			t.note("run %s of %s: %s", id, event.Subject(job, partition), describeOutcome(&run))
			failed = append(failed, partition)
		}
	}
	if failed != nil {
		return fmt.Errorf("%d of the %d partitions of %s did not succeed: %s", len(failed), len(ids), job, joinNames(failed, len(failed)))
	}
	return nil
}
