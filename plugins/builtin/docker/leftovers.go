package docker

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// The labels of what a run creates. They never have a job's data, which may be secret.
const (
	jobLabel     = "sidereal.job"
	runLabel     = "sidereal.run"
	attemptLabel = "sidereal.attempt"
)

func (a *attempt) labels() map[string]string {
	return map[string]string{jobLabel: a.run.Job, runLabel: a.run.ID, attemptLabel: a.run.AttemptID}
}

// newName has a random end, because veto listeners and a recovery share the run's id and attempt.
func (a *attempt) newName() string {
	return fmt.Sprintf("sidereal-%s-%d-%s", a.run.ID, a.run.Attempt, strings.ToLower(rand.Text()[:6]))
}

// removeLeftoverContainers removes the containers of this scheduler's attempts that have ended. It
// covers every job, because a job may have been renamed or removed. Only the job's own can fail the run.
func (a *attempt) removeLeftoverContainers(ctx context.Context) error {
	list, err := a.docker.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: make(client.Filters).Add("label", attemptLabel)})
	if err != nil {
		return fmt.Errorf("cannot list the containers: %w", err)
	}
	for _, c := range list.Items {
		// A container inherits the labels of an image that was committed from one of ours, but not its name.
		if !strings.HasPrefix(nameOf(c), "sidereal-"+c.Labels[runLabel]+"-") {
			continue
		}
		ended, err := a.run.AttemptEnded(ctx, c.Labels[attemptLabel])
		if ended {
			err = a.docker.remove(ctx, c.ID)
		}
		switch {
		case c.Labels[jobLabel] != a.run.Job:
		case err != nil:
			return fmt.Errorf("cannot remove %s, the container of an earlier attempt: %w", nameOf(c), err)
		case ended:
			a.run.Log.Info("removed the container of an earlier attempt", "container", nameOf(c))
		}
	}
	return nil
}

// remove kills a container, and returns when it is gone. Its anonymous volumes are removed too.
func (e *engine) remove(ctx context.Context, id string) error {
	for {
		_, err := e.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		if !cerrdefs.IsConflict(err) { // A conflict means that another run is removing it.
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}
