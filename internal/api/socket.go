package api

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

const (
	socketName = "sidereal.sock"
	// longestAddress is what every system allows a socket's path.
	longestAddress = 103
)

// SocketPath is where an engine with that state folder listens.
func SocketPath(stateDir string) string { return filepath.Join(stateDir, socketName) }

// WithShortPath calls use with a name for the socket at path that is short
// enough to bind or dial, however deep its folder is. The name lasts for the call.
func WithShortPath[T any](path string, use func(short string) (T, error)) (none T, err error) {
	if len(path) <= longestAddress {
		return use(path)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return none, err
	}
	dir, name := filepath.Split(path)
	if runtime.GOOS == "linux" {
		held, err := os.Open(dir)
		if err != nil {
			return none, err
		}
		defer held.Close()
		return use(fmt.Sprintf("/proc/self/fd/%d/%s", held.Fd(), name))
	}
	links, err := os.MkdirTemp("/tmp", "sidereal-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(links)
	if err := os.Symlink(dir, filepath.Join(links, "d")); err != nil {
		return none, err
	}
	return use(filepath.Join(links, "d", name))
}

func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	return WithShortPath(path, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
}
