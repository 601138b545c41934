package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrNetworkDisk refuses a file system on which SQLite's locks and shared memory do not hold.
var ErrNetworkDisk = errors.New("SQLite is not safe on a network file system")

const (
	fileMode        = 0o600
	localDiskRemedy = "keep the state folder on a local disk or a block volume"
)

// createFile makes the file if it is missing, as SQLite would let anyone read it.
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

// checkReadable gives the reason that SQLite's "unable to open" leaves out.
func checkReadable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// resolve follows links, as SQLite does to name the files beside a database.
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

// protectSideFiles gives the log and its index the mode and owner of a store.
// A reader makes them too, and those that root left would lock the engine out.
func (c *conn) protectSideFiles(path string) {
	c.query(`PRAGMA schema_version`).scanInt() // The first read makes them.
	info, err := os.Stat(path)
	c.check(err)
	if c.err != nil {
		return
	}
	for _, suffix := range []string{"-wal", "-shm"} {
		// Either fails only for someone who may not, and so did not make the file.
		side := resolve(path) + suffix
		_ = os.Chmod(side, info.Mode().Perm())
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = os.Lchown(side, int(owner.Uid), int(owner.Gid))
		}
	}
}
