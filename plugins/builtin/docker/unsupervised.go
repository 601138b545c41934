package docker

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// execLabel has the id of an exec. An exec cannot have labels, so an empty volume has them in its place.
const execLabel = "sidereal.exec"

// partitionLabel has the partition of an exec, so that a run waits only for the leftover execs of its own partition.
const partitionLabel = "sidereal.partition"

// runUnsupervised runs the command in a container that lacks the programs that the helper needs.
// Nothing can kill the command there. So the run waits for it, and so does the next run after a crash.
func (h *helper) runUnsupervised(ctx context.Context, target *container.InspectResponse, missing string) error {
	if !h.state.IsEmpty() {
		return fmt.Errorf("cannot create the state file: %s has no %s; use image in place of container", h.job.where(), missing)
	}
	options, err := h.execOptions(ctx, target)
	if err != nil {
		return err
	}
	if err := h.waitForLeftoverExecs(ctx); err != nil {
		return fmt.Errorf("cannot tell whether an earlier attempt has ended: %w", err)
	}
	created, err := h.docker.ExecCreate(ctx, target.ID, options)
	if err != nil {
		return fmt.Errorf("cannot start the command in %s: %w", h.job.where(), err)
	}
	uncancelled := context.WithoutCancel(ctx)
	labels := h.labels()
	labels[execLabel] = created.ID
	labels[partitionLabel] = h.run.Partition
	volume := h.newName()
	if _, err := h.docker.VolumeCreate(uncancelled, client.VolumeCreateOptions{Name: volume, Labels: labels}); err != nil {
		return fmt.Errorf("cannot create the volume that records the run: %w", err)
	}
	e, err := h.startExec(ctx, created.ID)
	if err != nil {
		return err
	}
	select {
	case <-e.ended:
	case <-ctx.Done():
		h.run.Log.Warn("waiting for the command, which cannot be killed")
		<-e.ended
		// The error of a timeout quotes the last line of standard error.
		fmt.Fprintf(h.run.Stderr, "\nthe command could not be killed, because %s has no %s\n", h.job.where(), missing)
	}
	if hasEnded(e.err) {
		h.removeVolume(uncancelled, volume)
	}
	return h.execError(ctx, e, target.ID)
}

// hasEnded reports whether an error of waitForExec means that the exec is not running.
func hasEnded(err error) bool {
	return err == nil || errors.Is(err, errExecGone) || errors.Is(err, errNotStarted)
}

func (a *attempt) waitForLeftoverExecs(ctx context.Context) error {
	filters := make(client.Filters).Add("label", jobLabel+"="+a.run.Job)
	volumes, err := a.docker.VolumeList(ctx, client.VolumeListOptions{Filters: filters})
	if err != nil {
		return err
	}
	for _, volume := range volumes.Items {
		if volume.Labels[partitionLabel] != a.run.Partition {
			continue
		}
		ended, err := a.run.AttemptEnded(ctx, volume.Labels[attemptLabel])
		if err != nil {
			return err
		}
		if !ended {
			continue
		}
		a.run.Log.Info("waiting for the command of an earlier attempt, which cannot be killed", "run", volume.Labels[runLabel])
		if _, err := a.docker.waitForExec(ctx, volume.Labels[execLabel]); !hasEnded(err) {
			return err
		}
		a.removeVolume(ctx, volume.Name)
	}
	return nil
}

func (a *attempt) removeVolume(ctx context.Context, name string) {
	_, _ = a.docker.VolumeRemove(ctx, name, client.VolumeRemoveOptions{}) // The job's next run tries again.
}
