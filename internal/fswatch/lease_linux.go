package fswatch

import (
	"errors"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

// isReadLeaseRefused asks for a read lease, which the kernel refuses while a process
// has the file open for writing. Only the file's owner, or a process with
// CAP_LEASE, may ask. For anyone else the result is false.
func isReadLeaseRefused(path string) bool {
	var mount unix.Statfs_t
	if unix.Statfs(path, &mount) != nil {
		return false
	}
	switch uint32(mount.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
	default:
		return false // A network file system refuses leases for other reasons too.
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// Closing would not release the lease while a child that is being started shares the descriptor.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return errors.Is(err, unix.EAGAIN)
}
