package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
)

// A new container has the state and result files in its own file system, because a tmpfs cannot be read after the container exits.
const (
	stateDir  = "/.sidereal"
	statePath = stateDir + "/" + command.StateFile
)

// copyStateIn lets every user write the file, because only the container can resolve its user's name.
func (a *attempt) copyStateIn(ctx context.Context, id string) error {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	dirErr := writer.WriteHeader(&tar.Header{Name: stateDir[1:] + "/", Mode: 0o777})
	fileErr := writer.WriteHeader(&tar.Header{Name: statePath[1:], Mode: 0o666, Size: int64(len(a.state))})
	_, err := writer.Write(a.state)
	if err := errors.Join(dirErr, fileErr, err, writer.Close()); err != nil {
		return err
	}
	_, err = a.docker.CopyToContainer(ctx, id, client.CopyToContainerOptions{DestinationPath: "/", Content: &archive})
	return err
}

func (a *attempt) copyFileOut(ctx context.Context, id, name string) ([]byte, error) {
	file, err := a.docker.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: stateDir + "/" + name})
	if cerrdefs.IsNotFound(err) && a.exists(ctx, id) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, fmt.Errorf("it cannot be read: %s", err.Error()) // A missing socket must not count as a missing file.
	}
	defer file.Content.Close()
	switch {
	case !file.Stat.Mode.IsRegular():
		return nil, command.ErrNotRegular
	case file.Stat.Size > command.MaxFile:
		return nil, command.ErrTooLarge
	}
	archive := tar.NewReader(file.Content)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(archive)
}
