// Package unixsocket opens unix sockets whose paths exceed the system's length limit.
package unixsocket

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// maxPathLength is the longest socket path that every supported system allows.
const maxPathLength = 103

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	short, release, err := shorten(path)
	if err != nil {
		return nil, err
	}
	defer release()
	return new(net.Dialer).DialContext(ctx, "unix", short)
}

// Listen creates a socket at path. Closing the listener does not delete the file.
func Listen(ctx context.Context, config net.ListenConfig, path string) (net.Listener, error) {
	short, release, err := shorten(path)
	if err != nil {
		return nil, err
	}
	defer release()
	listener, err := config.Listen(ctx, "unix", short)
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // The short path is no longer valid by then.
	return listener, nil
}

// shorten returns a short alias for path, which is valid until release is called.
func shorten(path string) (short string, release func(), err error) {
	if len(path) <= maxPathLength {
		return path, func() {}, nil
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", nil, err
	}
	dir, name := filepath.Split(path)
	if runtime.GOOS == "linux" {
		folder, err := os.Open(dir)
		if err != nil {
			return "", nil, err
		}
		return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name), func() { folder.Close() }, nil
	}
	temp, err := os.MkdirTemp("/tmp", "sidereal-")
	if err != nil {
		return "", nil, err
	}
	release = func() { os.RemoveAll(temp) }
	link := filepath.Join(temp, "d")
	if err := os.Symlink(dir, link); err != nil {
		release()
		return "", nil, err
	}
	return filepath.Join(link, name), release, nil
}
