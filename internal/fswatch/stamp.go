package fswatch

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// FileID identifies a file or folder, whatever its path.
type FileID struct{ Device, Inode uint64 }

// IDOf returns the identity of the file that info describes.
func IDOf(info fs.FileInfo) FileID {
	stat := info.Sys().(*syscall.Stat_t)
	return FileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS.
}

// Stamp is a file's metadata at one moment. A write, a chmod or a replacement
// changes it, as far as the resolution of the file system's clock allows.
type Stamp struct {
	Path              string
	Inode             uint64
	Size              int64
	Mode              uint32
	Modified, Changed unix.Timespec
}

// Stat returns the stamp of the file at path, following links. After an error only Path is set.
func Stat(path string) (Stamp, error) {
	// NFS may answer stat from its cache for a minute, but open asks the server.
	if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		return Fstat(path, fd)
	}
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return newStamp(path, &stat), err
}

// Fstat is Stat for a file that was opened at path.
func Fstat(path string, fd int) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	return newStamp(path, &stat), err
}

func newStamp(path string, stat *unix.Stat_t) Stamp {
	//nolint:unconvert // Mode is narrower on macOS.
	return Stamp{path, stat.Ino, stat.Size, uint32(stat.Mode), stat.Mtim, stat.Ctim}
}

// IsUnchanged reports whether path still leads to the file that earlier describes, with
// the same size and modification time. Unlike a Stamp, it ignores a chmod. earlier may be nil.
func IsUnchanged(path string, earlier fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, earlier) && now.Size() == earlier.Size() && now.ModTime().Equal(earlier.ModTime())
}
