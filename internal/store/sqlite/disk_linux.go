package sqlite

import "golang.org/x/sys/unix"

// networkFileSystem returns the name of the file system that a folder is on, or "" if it is local.
func networkFileSystem(folder string) (string, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(folder, &stat); err != nil {
		return "", err
	}
	return networkName(uint32(stat.Type)), nil
}

// networkName treats FUSE and 9p as local, because desktop hosts use them to share local folders with containers.
func networkName(magic uint32) string {
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	switch magic {
	case unix.NFS_SUPER_MAGIC:
		return "NFS"
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return "SMB"
	case unix.CEPH_SUPER_MAGIC:
		return "CephFS"
	case unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC:
		return "AFS"
	case lustre:
		return "Lustre"
	case gpfs:
		return "GPFS"
	}
	return ""
}

func availableBytes(stat *unix.Statfs_t) int64 { return int64(stat.Bavail * uint64(stat.Frsize)) }
