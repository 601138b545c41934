package docker

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
)

// volumeLabel has a volume's name in its Compose file.
const volumeLabel = "com.docker.compose.volume"

// addMounts adds the job's volumes. Docker would replace a source that has a wrong name with an
// empty one, and a job such as a backup would then succeed without doing its work.
func (a *attempt) addMounts(ctx context.Context, host *container.HostConfig) error {
	for _, volume := range a.job.Volumes {
		source, rest, _ := strings.Cut(volume, ":")
		target, options, _ := strings.Cut(rest, ":")
		switch {
		case source == "" || !path.IsAbs(target):
			return fmt.Errorf("%q is not a valid volume; write VOLUME:/PATH or /HOST/PATH:/PATH", volume)
		case !path.IsAbs(source):
			if err := a.checkVolumeName(ctx, source); err != nil {
				return err
			}
		case options == "" || options == "ro" || options == "rw":
			// Unlike Binds, Mounts requires the path to exist. It lacks other options, such as z.
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: options == "ro"})
			continue
		}
		host.Binds = append(host.Binds, volume)
	}
	return nil
}

// checkVolumeName refuses to create a volume if Compose has one that its file calls by that name.
func (a *attempt) checkVolumeName(ctx context.Context, name string) error {
	if _, err := a.docker.VolumeInspect(ctx, name, client.VolumeInspectOptions{}); !cerrdefs.IsNotFound(err) {
		return nil // Creating the container reports any other error.
	}
	list, err := a.docker.VolumeList(ctx, client.VolumeListOptions{Filters: make(client.Filters).Add("label", volumeLabel+"="+name)})
	if err != nil {
		return fmt.Errorf("cannot list the volumes: %w", err)
	}
	var names []string
	for _, volume := range list.Items {
		names = append(names, volume.Name)
	}
	if len(names) > 0 {
		slices.Sort(names)
		return fmt.Errorf("there is no volume %q, because Compose adds the project to a volume's name; write %s, or create a separate volume with docker volume create",
			name, strings.Join(names, " or "))
	}
	a.run.Log.Info("creating an empty volume", "name", name)
	return nil
}

// checkWorkingDir is needed because Docker creates a missing working directory. It does
// that when it creates the container, so the check needs a container of its own.
func (a *attempt) checkWorkingDir(ctx context.Context, imageID, dir string, host *container.HostConfig) error {
	neverStarted := &container.Config{Image: imageID, Cmd: []string{"true"}}
	return a.withContainer(ctx, neverStarted, &container.HostConfig{Binds: host.Binds, Mounts: host.Mounts, NetworkMode: "none"}, func(id string) error {
		_, err := a.docker.ContainerStatPath(ctx, id, client.ContainerStatPathOptions{Path: dir})
		if cerrdefs.IsNotFound(err) {
			return a.job.noFolderError(dir)
		} else if err != nil {
			return fmt.Errorf("cannot check the folder %s: %w", dir, err)
		}
		return nil
	})
}
