package statelock

import "golang.org/x/sys/unix"

// These locks belong to an open file. Closing another descriptor of the folder does not release them.
const (
	setLock = unix.F_OFD_SETLK
	getLock = unix.F_OFD_GETLK
)
