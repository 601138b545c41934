package docker

import (
	"context"
	"fmt"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/moby/moby/client"
)

// findImage returns the job's image. It pulls the image as the pull key says.
func (a *attempt) findImage(ctx context.Context) (*client.ImageInspectResult, error) {
	name := *a.job.Image
	// The name becomes part of a URL. The parser's error is left out, because it may quote a part of a secret.
	if _, err := reference.ParseAnyReference(name); err != nil {
		return nil, fmt.Errorf("%q is not a valid image name; write [REGISTRY/]NAME[:TAG], with NAME in lower case", name)
	}
	image, err := a.docker.ImageInspect(ctx, name)
	isMissing := cerrdefs.IsNotFound(err)
	if isMissing && a.job.Pull == "never" {
		return nil, fmt.Errorf("%s is not on the Docker host, and pull is never; build it or pull it", a.job.where())
	}
	if isMissing || a.job.Pull == "always" {
		if err := a.pull(ctx, name); err != nil {
			return nil, fmt.Errorf("cannot pull %s: %w", a.job.where(), err)
		}
		image, err = a.docker.ImageInspect(ctx, name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot inspect %s: %w", a.job.where(), err)
	}
	return &image, nil
}

func (a *attempt) pull(ctx context.Context, name string) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return err
	}
	registry := reference.Domain(named)
	// A public image needs no login. A config file from another machine often names a credential helper that is missing here.
	login, loginErr := findLogin(ctx, registry)
	a.run.Log.Info("pulling", "image", name)
	err = a.docker.pull(ctx, name, login)
	switch {
	case err == nil || login != "":
		return err
	case loginErr != nil:
		return fmt.Errorf("%w (no login was used: %w)", err, loginErr)
	}
	return fmt.Errorf("%w (%s has no login for %s)", err, configPath(), registry)
}

func (e *engine) pull(ctx context.Context, name, login string) error {
	progress, err := e.ImagePull(ctx, name, client.ImagePullOptions{RegistryAuth: login})
	if err != nil {
		return err
	}
	defer progress.Close()
	for message, err := range progress.JSONMessages(ctx) {
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
	}
	return nil
}
