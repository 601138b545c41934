package sqlite

import "golang.org/x/sys/unix"

// networkFileSystem returns the name of the file system that a folder is on, or "" if it is local.
func networkFileSystem(folder string) (string, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(folder, &stat); err != nil || stat.Flags&unix.MNT_LOCAL != 0 {
		return "", err
	}
	return unix.ByteSliceToString(stat.Fstypename[:]), nil
}

func availableBytes(stat *unix.Statfs_t) int64 { return int64(stat.Bavail * uint64(stat.Bsize)) }
