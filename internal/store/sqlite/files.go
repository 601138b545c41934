package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrNetworkDisk is returned for a file system on which SQLite's locks and shared memory are unreliable.
var ErrNetworkDisk = errors.New("SQLite is not safe on a network file system")

const (
	fileMode        = 0o600
	localDiskRemedy = "keep the state folder on a local disk or a block volume"
)

// createFile creates the file if it is missing. SQLite would make it readable by everyone.
func createFile(path string) error {
	folder := filepath.Dir(resolve(path))
	name, err := networkFileSystem(folder)
	if err != nil {
		return &fs.PathError{Op: "statfs", Path: folder, Err: err}
	}
	if name != "" {
		return fmt.Errorf("%w (%s); %s", ErrNetworkDisk, name, localDiskRemedy)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	return file.Close()
}

// checkReadable reports why a file cannot be opened. SQLite's own error, "unable to open", does not say why.
func checkReadable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// resolve follows symbolic links, as SQLite does when it names a database's side files.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func hasLog(path string) bool {
	_, err := os.Stat(resolve(path) + "-wal")
	return err == nil
}

// protectSideFiles gives the log and its index the mode and owner of the database. A reader can create
// them too, and the engine could not open ones that belonged to root.
func (c *conn) protectSideFiles(path string) {
	c.query(`PRAGMA schema_version`).scanInt() // The first read creates them.
	info, err := os.Stat(path)
	c.setErr(err)
	if c.err != nil {
		return
	}
	for _, suffix := range []string{"-wal", "-shm"} {
		// These fail only for a user who does not own the file, and so did not create it.
		side := resolve(path) + suffix
		_ = os.Chmod(side, info.Mode().Perm())
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = os.Lchown(side, int(owner.Uid), int(owner.Gid))
		}
	}
}
